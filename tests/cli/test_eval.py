import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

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
        assert together[name]["tokens"] == collab(*command, name)["methods"][name]["tokens"]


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
    result = collab("eval", "data.jsonl", "-m", scripted(SCRIPT), "--out", "run")
    assert "Question long: The prompt has" in result.stderr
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
