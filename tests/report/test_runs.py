import pytest
from report.made_up import record, result, write_run

from collab_cli.analysis.runs import load_runs
from collab_cli.analysis.summary import summarise
from collab_cli.errors import InputError

RECORDS = [record(n, {"origin": result(n % 3 // 2, n / 11), "collab": n % 2}) for n in range(10)]


def shard(folder, index, count=3, **changes):
    path = folder / f"{index}-of-{count}"
    return write_run(path, RECORDS[index - 1 :: count], shard=(index, count), questions=10, **changes)


def test_shards_merge_to_the_figures_of_the_whole_run(tmp_path):
    shards = [shard(tmp_path / "parts", index, device=f"gpu{index}") for index in (3, 1, 2)]
    whole = summarise(*load_runs([write_run(tmp_path / "whole", RECORDS)]))
    for paths in (shards, [tmp_path / "parts"], [*shards, shards[0] / "records.jsonl"]):
        merged = summarise(*load_runs(paths))
        assert merged.complete
        assert merged.model_dump(exclude={"folders"}) == whole.model_dump(exclude={"folders"})


def test_missing_and_unfinished_shards_are_named(tmp_path):
    (run,) = load_runs([write_run(tmp_path, RECORDS[:9:3], shard=(1, 3), questions=10)])
    assert "missing shards 2/3, 3/3" in run.gaps[0]
    assert "unfinished, with 3 of 4 questions" in run.gaps[1]
    assert not summarise(run).complete


def test_mismatched_shards_are_refused(tmp_path):
    with pytest.raises(InputError, match="setting seed was 0, now 1"):
        load_runs([shard(tmp_path, 1), shard(tmp_path, 2, settings={"shots": 5, "seed": 1})])
    with pytest.raises(InputError, match="number of shards was 3, now 2"):
        load_runs([tmp_path / "1-of-3", shard(tmp_path, 1, 2)])


def test_a_repeated_shard_or_question_is_refused(tmp_path):
    with pytest.raises(InputError, match="both shard 1/3"):
        load_runs([shard(tmp_path, 1), shard(tmp_path / "copy", 1)])
    with pytest.raises(InputError, match='"q0" is already in'):
        load_runs([write_run(tmp_path / "twice", [record(0), record(0)])])


def test_two_sharded_runs_stay_apart(tmp_path):
    paths = [shard(tmp_path / str(n), index, settings={"shots": n}) for index in (1, 2, 3) for n in (0, 5)]
    assert [(len(run.folders), run.gaps) for run in load_runs(paths)] == [(3, []), (3, [])]


def test_what_is_not_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no run\.json"):
        load_runs([tmp_path])
    with pytest.raises(InputError, match="no such folder"):
        load_runs([tmp_path / "typo"])


def test_rescoring_changes_the_figures_and_not_the_folder(tmp_path):
    write_run(tmp_path, [record(0)])
    rescored = load_runs([tmp_path], lambda old, manifest: record(0, {"origin": 1, "collab": 1}))
    assert summarise(*rescored).methods["origin"].accuracy == 1
    assert summarise(*load_runs([tmp_path])).methods["origin"].accuracy == 0
