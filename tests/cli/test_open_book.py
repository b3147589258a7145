"""`collab eval` with documents."""

import json
from pathlib import Path

import pytest

from collab_cli import Collab, Method, Trace, load_run
from collab_cli.data.question import Question
from collab_cli.documents import Passage, Quote
from collab_cli.evaluation.folder import read_manifest
from collab_cli.evaluation.grading import blank_record, graded
from collab_cli.methods.calibration import find_calibration
from collab_cli.methods.trace import Output

SCRIPT = {":": {" Oslo": 0.9, " Bergen": 0.1}}
NORWAY, ITALY = "The capital of Norway is Oslo.", "The largest town of Italy is Rome."
ROWS = [
    {"question": "Capital of Norway?", "answer": "Oslo"},
    {"question": "Largest town in Italy?", "answer": "Rome"},
]
HOTPOT = {
    "context": [["Norway", [NORWAY]], ["Italy", [ITALY]]],
    "supporting_facts": [["Norway", 0], ["Sweden", 0]],
}
SHY = """
from collab_cli import Method, Trace

def shy(problem):
    [answers] = yield [problem.request(problem.text)]
    return Trace(outputs=[], abstained=True) if "Norway" in problem.text else Trace.of(answers)

SHY = Method("shy", shy)
"""


def write(rows, name="data.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def evaluate(collab, scripted):
    write(ROWS)
    write([{"title": "Norway", "text": NORWAY}, {"title": "Italy", "text": ITALY}], "passages.jsonl")
    model = scripted(SCRIPT)
    return lambda *more, **status: collab("eval", "data.jsonl", "-m", model, *more, **status)


def test_every_question_reads_the_files_and_the_report_says_how_well(collab, evaluate):
    shown = evaluate("-f", "passages.jsonl", "--passages", 1, "--out", "run").stdout
    assert "search recall" in shown
    summary = load_run("run").summary()
    assert list(summary["methods"]) == ["origin", "auto"]
    origin = summary["methods"]["origin"]
    assert [origin[name] for name in ("accuracy", "search_recall", "quote_support")] == [0.5, 1, 1]
    assert load_run("run").rows()[0]["sources"] == f"passages.jsonl line 1: {NORWAY}"
    assert f"line 1: {NORWAY}" in collab("report", "run", "--html", "-").stdout
    assert collab("report", "run", "--rescore", "--json") == summary


def test_every_method_can_read_and_an_abstention_is_not_right(collab, evaluate):
    Path("shy.py").write_text(SHY)
    methods = ("--method", "origin,paraavg,collab,auto,direct,cot,sc,shy", "--plugin", "shy.py")
    summary = evaluate("-f", "passages.jsonl", *methods, "--max-tokens", 4, "--out", "run", "--json")
    assert {method["search_recall"] for method in summary["methods"].values()} == {1}
    assert [summary["methods"]["shy"][name] for name in ("scored", "accuracy", "abstained")] == [2, 0, 0.5]
    assert collab("report", "run", "--rescore", "--json") == summary


def test_the_documents_are_part_of_the_runs_identity(evaluate):
    evaluate("-f", "passages.jsonl", "--out", "run")
    Path("passages.jsonl").rename("moved.jsonl")
    assert "2 done already" in evaluate("-f", "moved.jsonl", "--out", "run").stderr
    assert (
        "passages was unset"
        in evaluate("-f", "moved.jsonl", "--passages", 2, "--out", "run", status=2).stderr
    )
    assert "documents was" in evaluate("--out", "run", status=2).stderr
    write([{"title": "Norway", "text": "Bergen."}], "moved.jsonl")
    assert "documents was" in evaluate("-f", "moved.jsonl", "--out", "run", status=2).stderr


@pytest.mark.parametrize(
    ("columns", "flags", "notice"),
    [
        ({"context": NORWAY}, [], "Open book: 2 of 2"),
        ({"context": NORWAY}, ["--closed-book"], "Closed book"),
        ({"context": NORWAY}, ["--preset", "self-collab"], "Closed book"),
        ({"context": NORWAY}, ["--preset", "self-collab", "--open-book"], "Open book"),
        (HOTPOT, [], "Closed book"),
        (HOTPOT, ["--open-book"], "Open book"),
        ({}, ["-f", "passages.jsonl", "--closed-book"], "Closed book"),
    ],
)
def test_when_a_rows_own_passages_are_read(evaluate, columns, flags, notice):
    write([row | columns for row in ROWS])
    assert notice in evaluate(*flags, "--method", "origin", "--out", "run").stderr
    assert (NORWAY in (load_run("run").rows()[0]["sources"] or "")) == notice.startswith("Open")


def test_open_and_closed_runs_get_their_own_folders_and_an_edited_passage_is_noticed(evaluate):
    write([row | {"context": NORWAY} for row in ROWS])
    closed, opened = (evaluate("--json", *flags)["folders"][0] for flags in (["--closed-book"], []))
    assert closed != opened
    write([row | {"context": ITALY} for row in ROWS])
    assert "documents was" in evaluate("--out", opened, status=2).stderr
    assert "2 done already" in evaluate("--out", closed, "--closed-book").stderr


@pytest.mark.parametrize("flags", [["--open-book"], ["--passages", 2], ["-f", "absent.md"]])
def test_having_nothing_to_read_is_refused_before_the_model(collab, flags):
    write(ROWS)
    assert "absent.gguf" not in collab("eval", "data.jsonl", "-m", "absent.gguf", *flags, status=2).stderr


def test_no_method_sees_the_gold_titles(collab, scripted):
    def spy(problem):
        seen.extend([problem.question, *problem.shots])
        [answers] = yield [problem.request(problem.text)]
        return Trace.of(answers)

    seen = []
    write([{"question": f"Capital {n} of Norway?", "answer": "Oslo"} | HOTPOT for n in range(2)])
    with Collab(scripted(SCRIPT), threads=1) as model:
        [row] = model.evaluate("data.jsonl", [Method("spy", spy)], open_book=True, shots=1).rows()
    assert (len(seen), "Sweden" in repr(seen), row["retrieved"], row["supported"]) == (2, False, False, True)


@pytest.mark.parametrize(
    ("question", "answer", "quotes", "retrieved", "supported"),
    [
        ({"answers": ("Oslo",)}, "Oslo", ["It is OSLO.", "No."], True, True),
        ({"answers": ("Oslo",)}, "Oslo", ["The Oslofjord.", "Oslo."], True, False),
        ({"answers": ("Oslo",)}, "Oslo", [], True, False),
        ({"answers": ("Osl",)}, "Rome", ["Rome."], False, None),
        ({"answers": ("Yes",)}, "yes", [NORWAY], None, None),
        ({"answers": ("yes",), "gold_titles": ("norway",)}, "yes", [NORWAY], True, None),
        ({"answers": ("Oslo",), "gold_titles": ("Norway", "Italy")}, "Oslo", [NORWAY], False, True),
        ({"answers": ("B",), "kind": "choice", "choices": ("Rome", "Oslo")}, "B", [NORWAY], True, True),
        ({}, "Oslo", [NORWAY], None, None),
    ],
)
def test_search_recall_and_quote_support(question, answer, quotes, retrieved, supported):
    trace = Trace(
        outputs=[Output(text=answer, finish="stop", tokens=1)],
        passages=[Passage("a.md", "Europe > Norway", NORWAY)],
        sources=[Quote(path="a.md", quote=quote) for quote in quotes],
    )
    result = graded(blank_record(Question("1", "?", **question), True), {"m": trace}, True).results["m"]
    assert (result.retrieved, result.supported) == (retrieved, supported)


def test_calibrations_with_and_without_documents_are_kept_apart(collab, evaluate):
    write([{"question": f"Capital {n} of Norway?", "answer": "Oslo" if n % 2 else "Rome"} for n in range(30)])
    for out, flags in (("closed", []), ("open", ["-f", "passages.jsonl"])):
        evaluate("--method", "origin", "--out", out, *flags)
        collab("calibrate", out)
    models = [read_manifest(Path("open")).models[0].sha256]
    for documents, own, other in ((False, "closed", "open"), (True, "open", "closed")):
        stored = find_calibration(models, "origin", "text", documents)
        assert stored.change(read_manifest(Path(own)).definitions["origin"]) is None
        assert "documents" in stored.change(read_manifest(Path(other)).definitions["origin"])
