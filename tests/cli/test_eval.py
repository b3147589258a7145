import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from collab_cli import Collab, InputError
from collab_cli.evaluation.folder import read_manifest

SCRIPT = {
    ":": {" Oslo": 0.9, " Bergen": 0.1},
    ".": {"The answer is Oslo.": 0.6, "The answer is Bergen.": 0.4},
}


def write(count, name="data.jsonl", **columns):
    """Oslo is right for one question in four."""
    rows = [
        {"question": f"City {i}?", "answer": "Rome" if i % 4 else "Oslo", **columns} for i in range(count)
    ]
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def records(folder="run"):
    return [json.loads(line) for line in Path(folder, "records.jsonl").read_text().splitlines()]


def test_one_paired_run_shares_its_work_and_can_be_scored_again(collab, scripted):
    methods = ("--method", "origin,paraavg,collab,direct,cot,sc", "-n", "5,3", "--paraphrases-from", "data")
    data = write(8, paraphrases=["Town?", "Place?"])
    summary = collab("eval", data, "-m", scripted(SCRIPT), *methods, "--out", "run", "--json")
    assert list(summary["methods"]) == ["origin", "paraavg", "collab", "direct", "cot", "sc@3", "sc@5"]
    assert [summary["methods"][name]["accuracy"] for name in ("origin", "paraavg", "collab")] == [0.25] * 3
    assert (summary["n"], summary["methods"]["sc@5"]["versus"]["baseline"]) == (8, "cot")
    for record in records():
        work, results = record["work"], record["results"]
        assert work["paraavg"]["wordings"] == work["collab"]["wordings"]
        assert [results[name]["used"] for name in ("cot", "sc@3", "sc@5")] == [1, 3, 5]
        assert len(work["chains"]["outputs"]) == sum(results["sc@5"]["votes"].values()) == 5
        assert results["cot"]["prediction"] in work["chains"]["outputs"][0]["text"]
    # Two tokens each: three wordings alone, one fused answer, one direct, five chains.
    assert summary["usage"]["generated_tokens"] == 8 * 2 * 10
    assert collab("report", "run", "--rescore", "--json")["methods"] == summary["methods"]


def test_a_methods_tokens_are_what_it_computes_alone(collab, scripted):
    command = ("eval", write(3), "-m", scripted(SCRIPT), "--json", "--method")
    together = collab(*command, "origin,collab,sc")["methods"]
    for name in together:
        assert together[name]["tokens"] == collab(*command, name, "--out", name)["methods"][name]["tokens"]


def test_a_preset_switches_off_our_additions_and_flags_override_it(collab, scripted):
    collab(
        "eval", write(2), "-m", scripted(SCRIPT), "--preset", "self-collab", "--attempts", 3, "--out", "run"
    )
    manifest = read_manifest(Path("run"))
    expected = {"paraphrases": 2, "paraphrase_temperature": 1.5, "filters": False, "attempts": 3, "shots": 0}
    assert expected.items() <= manifest.settings.items()
    assert manifest.methods == ["origin", "paraavg", "collab"]


def test_a_question_that_fails_is_recorded_and_the_run_goes_on(collab, scripted):
    with Path(write(3)).open("a") as file:
        file.write(json.dumps({"id": "long", "question": "word " * 1500, "answer": "Oslo"}))
    result = collab("eval", "data.jsonl", "-m", scripted(SCRIPT), "--out", "run", status=1)
    assert "Question long: The prompt has" in result.stderr
    assert "3 scored, 1 failed" in result.stdout
    assert sorted(bool(record["results"]) for record in records()) == [False, True, True, True]


def test_a_change_is_refused_by_name(collab, scripted):
    command = ("eval", write(4), "-m", scripted(SCRIPT), "--method", "origin", "--out", "run")
    collab(*command)
    assert "seed" in collab(*command, "--seed", 1, status=2).stderr
    Path("mine").mkdir()
    Path("mine/answer.toml").write_text('instruction = "Guess."')
    assert "prompt" in collab(*command, "--prompts", "mine", status=2).stderr
    assert "4 done already" in collab(*command).stderr
    write(5)
    assert "data was" in collab(*command, status=2).stderr


def test_shards_merge_into_the_whole_run(collab, scripted):
    command = ("eval", write(9), "-m", scripted(SCRIPT), "--method", "origin,sc", "--shots", 2, "--json")
    whole = collab(*command, "--out", "whole")
    for shard in ("1/2", "2/2"):
        collab(*command, "--shard", shard)
    merged = collab("report", *Path("runs").iterdir(), "--json")
    assert merged["n"] == whole["n"] == 7
    for figure in ("accuracy", "ci95", "tokens", "versus"):
        assert [m[figure] for m in merged["methods"].values()] == [
            m[figure] for m in whole["methods"].values()
        ]


def test_the_file_is_checked_before_the_model(collab):
    Path("data.jsonl").write_text('{"question": "a", "answer": "b"}\n{"question": \n')
    assert "line 2" in collab("eval", "data.jsonl", "-m", "missing.gguf", status=2).stderr


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes_with_nothing_lost_or_repeated(collab, scripted, stop, status):
    command = [
        "eval",
        write(600),
        "-m",
        scripted(SCRIPT),
        "--method",
        "origin,sc",
        "--out",
        "run",
        "--threads",
        "1",
    ]
    file = Path("run/records.jsonl")
    with subprocess.Popen([sys.executable, "-m", "collab_cli", *command], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 5000):
            time.sleep(0.005)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    before = file.read_bytes().rpartition(b"\n")[0]
    with file.open("ab") as torn:
        torn.write(b'{"id": "torn')
    assert collab(*command, "--json")["n"] == 600
    assert file.read_bytes().startswith(before)
    assert sorted(int(record["id"]) for record in records()) == list(range(1, 601))


def lines(folder="run"):
    return Path(folder, "records.jsonl").read_bytes().splitlines()


def test_an_added_method_alone_is_computed_and_one_left_out_is_kept(collab, scripted):
    command = ("eval", write(6), "-m", scripted(SCRIPT), "--json", "--method")
    first = collab(*command, "origin,cot")
    both = collab(*command, "origin,direct")
    assert both["folders"] == first["folders"]
    assert list(both["methods"]) == ["origin", "cot", "direct"]
    assert both["usage"]["generated_tokens"] - first["usage"]["generated_tokens"] == 6 * 2
    assert both["methods"]["origin"] == first["methods"]["origin"]
    before = lines(*both["folders"])
    assert collab(*command, "origin,cot") == both
    assert (lines(*both["folders"]), len(before)) == (before, 6)
    assert collab(*command, "origin,cot", "--seed", 1)["folders"] != first["folders"]


def test_votes_added_later_share_the_chains_and_equal_those_of_one_run(collab, scripted):
    command = ("eval", write(6), "-m", scripted(SCRIPT), "--json", "--method")
    whole = collab(*command, "cot,sc", "-n", "3,5,7", "--out", "whole")["methods"]
    collab(*command, "sc", "-n", "3,5", "--out", "run")
    collab(*command, "cot", "--out", "run")
    assert collab(*command, "sc", "-n", "5,7", "--out", "run")["methods"] == whole
    assert collab("report", "run", "--rescore", "--json")["methods"] == whole
    assert {(*record["work"], len(record["work"]["chains"]["outputs"])) for record in records()} == {
        ("chains", 7)
    }


def test_chains_that_come_out_differently_are_stored_apart(collab, scripted):
    command = ("eval", write(1), "-m", scripted(SCRIPT), "--out", "run", "--method")
    collab(*command, "cot")
    file = Path("run/records.jsonl")
    file.write_text(file.read_text().replace("The answer is", "So the answer is"))
    collab(*command, "cot,sc")
    [record] = records()
    assert [result["work"] for result in record["results"].values()] == ["chains", "chains-2"]
    assert collab("report", "run", "--rescore", "--json") == collab("report", "run", "--json")


def test_only_what_a_runs_methods_use_is_its_identity(collab, scripted):
    command = ("eval", write(2), "-m", scripted(SCRIPT), "--out", "run", "--method")
    collab(*command, "origin")
    Path("mine").mkdir()
    Path("mine/chain.toml").write_text('instruction = "Think."')
    assert "2 done already" in collab(*command, "origin", "--prompts", "mine", "-k", 1, "-n", 9).stderr
    assert "setting ctx was unset, now 900" in collab(*command, "origin", "--ctx", 900, status=2).stderr
    assert "max_tokens was unset" in collab(*command, "cot", "--max-tokens", 9, status=2).stderr
    assert collab(*command, "sc", "--prompts", "mine", "-n", 3, "--json")["settings"]["samples"] == [3]
    assert "samples was [3], now [5]" in collab(*command, "sc", "--prompts", "mine", status=2).stderr
    assert "prompt chain was" in collab(*command, "cot", status=2).stderr


def test_the_examples_do_not_depend_on_the_methods(collab, scripted):
    rows = [
        {"question": f"City {i}?", "answer": "Oslo", "rationale": "So." * (i % 3 == 0)} for i in range(12)
    ]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = (
        "eval",
        "data.jsonl",
        "-m",
        scripted(SCRIPT),
        "--shots",
        3,
        "--out",
        "run",
        "--json",
        "--method",
    )
    collab(*command, "origin")
    assert [method["scored"] for method in collab(*command, "origin,cot")["methods"].values()] == [9, 9]


def test_evaluate_from_python(collab, scripted):
    Path("data.csv").write_text("prompt,truth\nCity?,Oslo\nTown?,Rome\nPlace?,Oslo\n")
    columns = {"question_column": "prompt", "answer_column": "truth"}
    with Collab(scripted(SCRIPT), threads=1) as model:
        run = model.evaluate(Path("data.csv"), methods=["origin", "sc"], out="run", samples=3, **columns)
        part = model.evaluate("data.csv", "origin", limit=2, shard="2/2", **columns)
    assert [row["correct"] for row in run.rows() if row["method"] == "origin"] == [1, 0, 1]
    assert run.summary() == collab("report", "run", "--json")
    assert (len(part.rows()), part.folder.name) == (1, "shard-2-of-2")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"limit": 0}, "--limit"),
        ({"shard": (3, 2)}, "--shard"),
        ({"subset": "half"}, "--subset"),
        ({"kind": "essay"}, "--kind"),
        ({"limt": 5}, "limt"),
        ({"methods": ["orign"]}, "orign"),
        ({"study": "quality", "sets": 0}, "--sets"),
        ({"study": "size"}, "quantity"),
    ],
)
def test_python_flags_are_checked_before_the_model(collab, flags, named):
    with pytest.raises(InputError, match=named):
        Collab("missing.gguf", lazy=True).evaluate(write(2), **flags)


def test_a_kill_while_a_method_is_added_loses_nothing(collab, scripted):
    command = ["eval", write(400), "-m", scripted(SCRIPT), "--out", "run", "--threads", "1", "--method"]
    collab(*command, "origin")
    before, updates = lines(), Path("run/updates.jsonl")
    with subprocess.Popen([sys.executable, "-m", "collab_cli", *command, "sc"]) as process:
        while process.poll() is None and not (updates.exists() and updates.stat().st_size > 5000):
            time.sleep(0.005)
        process.kill()
    kept = updates.read_bytes().split(b"\n")[:-1]
    assert lines() == before
    assert collab("report", "run", "--json")["methods"]["sc"]["answered"] == len(kept) < 400
    assert [m["answered"] for m in collab(*command, "sc", "--json")["methods"].values()] == [400, 400]
    assert (len(lines()), set(kept) <= set(lines())) == (400, True)
