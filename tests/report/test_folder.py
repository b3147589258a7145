import json
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from report.made_up import manifest, record, result, write_run

from collab_cli.errors import CollabError, InputError
from collab_cli.evaluation.folder import open_run, read_manifest, read_records
from collab_cli.evaluation.records import Fingerprint


def ids(path):
    return [each.id for each in read_records(path)]


def finish(path, count=4):
    with open_run(path, manifest()) as run:
        for number in range(count):
            if f"q{number}" not in run.done:
                run.write(record(number))


@contextmanager
def disk_of(size):
    """A file-size limit gives the short write and then the error that a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_cut_anywhere_resumes_to_the_same_bytes(tmp_path):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    whole = file.read_bytes()
    line = whole.index(b"\n")
    for cut in [0, 1, line - 1, line, line + 1, line + 2, len(whole) - 2, len(whole) - 1]:
        file.write_bytes(whole[:cut])
        assert len(ids(tmp_path)) == (cut + 1) // (line + 1)
        finish(tmp_path)
        assert file.read_bytes() == whole


@pytest.mark.parametrize("tail", [b'{"id": "q2", "quest\n', b"\0" * 50, b'{"id": "caf\xc3', b'{"id\n\n'])
def test_a_damaged_last_line_is_dropped(tmp_path, tail):
    finish(tmp_path, 2)
    with (tmp_path / "records.jsonl").open("ab") as file:
        file.write(tail)
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


def test_damage_in_the_middle_is_named_and_nothing_is_cut(tmp_path):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    damaged = file.read_bytes().replace(b'{"id":"q1"', b"oops")
    file.write_bytes(damaged)
    with pytest.raises(InputError, match=r"records\.jsonl line 2: not valid JSON"):
        finish(tmp_path)
    assert file.read_bytes() == damaged


@pytest.mark.parametrize("separator", [b"\r", b""])
def test_records_on_one_line_are_not_taken_for_a_torn_line(tmp_path, separator):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    joined = file.read_bytes().replace(b"\n", separator)
    file.write_bytes(joined)
    with pytest.raises(InputError, match="line 1: text follows the record"):
        finish(tmp_path)
    assert file.read_bytes() == joined


def test_files_saved_by_a_windows_editor_resume(tmp_path):
    finish(tmp_path, 2)
    for file in (tmp_path / "run.json", tmp_path / "records.jsonl"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


@pytest.mark.parametrize(("lines", "kept"), [(0.1, 0), (2.5, 2)])
def test_a_full_disk_loses_and_repeats_nothing(tmp_path, lines, kept):
    size = int(lines * len(record(0).model_dump_json()))
    with disk_of(size), pytest.raises(CollabError, match="run the same command"):
        finish(tmp_path)
    assert len(ids(tmp_path)) == kept
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": [Fingerprint(name="big", sha256="b" * 64)]}, r"model was tiny \(a+\), now big \(b+\)"),
        ({"data": Fingerprint(name="facts.csv", sha256="e" * 64)}, "data was facts.csv"),
        ({"prompts": {"answer": "q" * 64}}, "prompt answer was"),
        ({"shard": (2, 3)}, "shard was 1/1, now 2/3"),
        ({"settings": {"shots": 0, "seed": 0}}, "setting shots was 5, now 0"),
        ({"settings": {"shots": 5, "seed": 0, "limit": 9}}, "setting limit was unset, now 9"),
        ({"experiment": "quality"}, 'experiment was "eval", now "quality"'),
        ({"questions": 5}, "questions was 4, now 5"),
    ],
)
def test_a_change_is_refused_by_name(tmp_path, change, message):
    finish(tmp_path)
    with pytest.raises(InputError, match=message), open_run(tmp_path, manifest(**change)):
        pass


def test_names_versions_device_and_method_order_may_change(tmp_path):
    finish(tmp_path, 1)
    moved = manifest(
        models=[Fingerprint(name="renamed", sha256="a" * 64)],
        versions={},
        device="cuda",
        methods=["collab", "origin"],
    )
    with open_run(tmp_path, moved) as run:
        assert set(run.done) == {"q0"}


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not empty"):
        finish(tmp_path)
    assert [entry.name for entry in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_newer_format_is_refused_whatever_its_fields(tmp_path):
    write_run(tmp_path, [])
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99 .* upgrade"):
        read_manifest(tmp_path)


def test_a_second_process_is_refused_until_the_first_is_killed(tmp_path):
    finish(tmp_path, 1)
    script = """if True:
        import pathlib, sys
        from collab_cli.evaluation.folder import open_run, read_manifest
        path = pathlib.Path(sys.argv[1])
        with open_run(path, read_manifest(path)):
            print(flush=True)
            input()
    """
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="in use by another"):
            finish(tmp_path)
        first.send_signal(signal.SIGKILL)
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


def add_direct(path, numbers=(1, 2)):
    with open_run(path, manifest(methods=["direct"])) as run:
        for number in numbers:
            if "direct" not in run.done[f"q{number}"]:
                run.write(record(number, {"origin": 0, "collab": 1, "direct": 1}))


def with_direct(path):
    return [each.id for each in read_records(path) if "direct" in each.results]


def test_a_new_line_takes_the_old_ones_place_and_no_other_byte_changes(tmp_path):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    file.write_bytes(file.read_bytes().replace(b"}\n", b', "mine": 1}\r\n'))
    before = file.read_bytes().splitlines(keepends=True)
    add_direct(tmp_path)
    after = file.read_bytes().splitlines(keepends=True)
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, False, True]
    assert (with_direct(tmp_path), (tmp_path / "updates.jsonl").exists()) == (["q1", "q2"], False)


def test_updates_survive_a_stop_at_any_moment(tmp_path):
    finish(tmp_path)
    records, updates = tmp_path / "records.jsonl", tmp_path / "updates.jsonl"
    old = records.read_bytes()
    add_direct(tmp_path)
    new = records.read_bytes()
    first, second = new.splitlines(keepends=True)[1:3]
    moments = [(old, b"", 0), (old, first[:50], 0), (old, first + second[:50], 1), (old, first + second, 2)]
    for on_disk, waiting, seen in [*moments, (new, first + second, 2)]:
        records.write_bytes(on_disk)
        updates.write_bytes(waiting)
        (tmp_path / ".records.jsonl.0123abcd.part").write_bytes(new[:70])
        assert (len(with_direct(tmp_path)), len(ids(tmp_path))) == (seen, 4)
        add_direct(tmp_path)
        assert records.read_bytes() == new
        assert {file.name for file in tmp_path.iterdir()} - {".lock"} == {"run.json", "records.jsonl"}


def test_a_disk_too_full_to_apply_the_updates_keeps_them(tmp_path):
    finish(tmp_path)
    with disk_of((tmp_path / "records.jsonl").stat().st_size), pytest.raises(CollabError, match="records"):
        add_direct(tmp_path)
    assert with_direct(tmp_path) == ["q1", "q2"]
    add_direct(tmp_path, ())
    assert (with_direct(tmp_path), (tmp_path / "updates.jsonl").exists()) == (["q1", "q2"], False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shard": [1, 0]}, r"line \d+: shard"),
        ({"shard": [0, 2]}, r"line \d+: shard"),
        ({"shard": [1, 1_000_000_000]}, r"line \d+: shard"),
        ({"questions": -1}, r"line \d+: questions"),
        ({"questions": 10**30}, r"line \d+: questions"),
        ({"models": []}, r"line \d+: models"),
        ({"methods": ["origin", "collab", "origin"]}, "once"),
        ({"methods": ["origin", "collab", "mine"]}, "once"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_refused(tmp_path, change, message):
    finish(tmp_path)
    file = tmp_path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change, indent=2))
    with pytest.raises(InputError, match=rf"run\.json.*{message}"):
        read_manifest(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"correct":1.0', '"correct":100'),
        ('"correct":1.0', '"correct":0.5'),
        ('"correct":1.0', '"correct":NaN'),
        ('"f1":1.0', '"f1":-1'),
        ('"confidence":0.5', '"confidence":7'),
        ('"used":1', '"used":2'),
        ('"used":1', '"used":0'),
        ('"work":"main"', '"work":"other"'),
        ('"tokens":10', '"tokens":-10'),
        ('"tokens":10', '"tokens":' + "9" * 400),
        ('"unparsed":0', '"unparsed":' + "9" * 400),
        ('"prompt_tokens":8', '"prompt_tokens":' + "9" * 400),
        ('"trial":null', '"trial":{"wordings":["a"]}'),
        ('"trial":null', '"trial":{"wordings":["a"],"results":{"0":RESULT},"sets":[[0,7]]}'),
        ('"trial":null', '"trial":{"wordings":["a"],"results":{"0":RESULT},"orders":[[-1]]}'),
        ('"trial":null', '"trial":{"wordings":["a"],"results":{"0":RESULT},"diversity":{"lexical":[1]}}'),
    ],
    ids=lambda text: text[:70],
)
def test_a_record_that_makes_no_sense_is_refused_by_line(tmp_path, old, new):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    *lines, last = file.read_text().splitlines()
    damaged = last.replace(old, new.replace("RESULT", result(1).model_dump_json()))
    file.write_text("\n".join([*lines, damaged]))
    for opened in (ids, finish):
        with pytest.raises(InputError, match=r"records\.jsonl line 4: "):
            opened(tmp_path)


def test_a_new_run_is_private_and_a_shared_one_stays_shared(tmp_path):
    def modes():
        return {file.name: file.stat().st_mode & 0o777 for file in path.glob("*.json*")}

    path = tmp_path / "runs" / "new"
    with open_run(path, manifest()) as run:
        run.write(record(0))
        run.write(record(0))
        assert modes() == dict.fromkeys(["run.json", "records.jsonl", "updates.jsonl"], 0o600)
    assert (path.stat().st_mode & 0o777, set(modes().values())) == (0o700, {0o600})
    for name in modes():
        (path / name).chmod(0o640)
    with open_run(path, manifest()) as run:
        run.write(record(0))
    assert set(modes().values()) == {0o640}
