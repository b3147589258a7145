"""From `eval` through `calibrate` to `ask`."""

import json
import re
from pathlib import Path

import pytest

from collab_cli import Collab

SCRIPT = {
    ":": {" Oslo": 0.9, " Bergen": 0.1},
    "!": {" Oslo": 0.91234567, " Bergen": 0.08765433},
    "?": {" Rome": 0.55, " Bari": 0.45},
}
SURE, UNSURE = "Capital of Norway!", "Capital of Italy?"
# A scripted model sees only the last token, so it takes this method to make it surer of one question.
PLUGIN = """
from collab_cli import Method, Trace

def echo(problem):
    prompt = problem.prompt(problem.text).extended(problem.prompter.template.encode(problem.text[-1]))
    [answers] = yield [problem.short_request([prompt])]
    return Trace.of(answers)

ECHO = Method("echo", echo)
"""


@pytest.fixture
def model(collab, scripted):
    rows = [{"question": f"{i}: {SURE}", "answer": "Oslo" if i else "Bergen"} for i in range(30)]
    rows += [{"question": f"{i}: {UNSURE}", "answer": "Bari" if i % 3 else "Rome"} for i in range(30)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ("-m", scripted(SCRIPT), "--method", "origin")


def test_a_run_calibrates_ask_and_lets_it_abstain(collab, model):
    Path("echo.py").write_text(PLUGIN)
    model = (*model[:2], "--plugin", "echo.py", "--method", "echo")

    def ask(question, *flags, **status):
        return collab("ask", question, *model, "--json", *flags, **status)

    assert ask(SURE)["p_correct"] is None
    assert "no calibration" in ask(SURE, "--min-p-correct", 0.5, status=2).stderr
    collab("eval", "data.jsonl", *model, "--out", "run")
    collab("calibrate", "run")
    assert "no threshold" in ask(SURE, "--abstain", status=2).stderr
    shown = collab("calibrate", "run", "--precision", 0.7).stdout
    assert "ask --abstain" in shown
    assert [ask(text)["p_correct"] for text in (SURE, UNSURE)] == pytest.approx([29 / 30, 1 / 3], abs=0.07)

    threshold = re.search(r"confidence (\S+) or more", shown)[1]
    assert float(threshold) == ask(SURE)["confidence"]
    for flags in (["--abstain"], ["--min-p-correct", 0.7], ["--min-confidence", threshold]):
        assert [ask(text, *flags)["answer"] for text in (SURE, UNSURE)] == ["Oslo", "not sure"]

    collab("prompts", "--write", "mine")
    Path("mine/chain.toml").write_text('instruction = "Think."')
    assert ask(SURE, "--prompts", "mine", "--seed", 3)["p_correct"] > 0.9
    Path("mine/answer.toml").write_text('instruction = "Guess."\nexamples = [["Sky?", "blue"]]')
    for flags, named in ((["--prompts", "mine"], "answer prompt"), (["--temperature", 0.1], "--temperature")):
        assert ask(SURE, *flags)["p_correct"] is None
        assert named in ask(SURE, "--abstain", *flags, status=2).stderr


def test_a_calibration_belongs_to_the_prompts_of_its_run(collab, model):
    Path("mine").mkdir()
    Path("mine/answer.toml").write_text('instruction = "Guess."\nexamples = [["Sky?", "blue"]]')
    collab("eval", "data.jsonl", *model, "--out", "run", "--prompts", "mine")
    collab("calibrate", "run")
    fitted = collab("ask", SURE, *model, "--json", "--prompts", "mine")
    assert fitted["p_correct"] == pytest.approx(29 / 60, abs=0.01)
    assert collab("ask", SURE, *model, "--json")["p_correct"] is None


def test_a_run_with_shots_warns_that_ask_will_not_use_it(collab, model):
    collab("eval", "data.jsonl", *model, "--out", "run", "--shots", 2)
    assert "--shots 2" in collab("calibrate", "run").stderr
    assert "No p_correct: the calibration was made with --shots 2" in collab("ask", SURE, *model).stderr


def test_a_calibration_keeps_the_revision_of_its_run(collab, model):
    collab("eval", "data.jsonl", *model, "--out", "run")
    file = Path("run/run.json")
    manifest = json.loads(file.read_text())
    manifest["definitions"]["origin"]["revision"] = "0"
    file.write_text(json.dumps(manifest))
    collab("calibrate", "run")
    assert "another version of origin" in collab("ask", SURE, *model).stderr


def test_a_calibration_does_not_hold_in_a_conversation(collab, model):
    collab("eval", "data.jsonl", *model, "--out", "run")
    collab("calibrate", "run")
    with Collab(model[1], threads=1) as loaded:
        assert loaded.ask(SURE, method="origin").p_correct is not None
        assert loaded.ask(SURE, method="origin", history=[(UNSURE, "Rome")]).p_correct is None
