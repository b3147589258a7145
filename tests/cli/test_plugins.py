import json
import re
from pathlib import Path

import pytest

from collab_cli import Collab, Method, Trace, load_run
from collab_cli.evaluation.folder import read_records

SAMPLE = Path(__file__).parents[2] / "samples" / "own_method.py"
SCRIPT = {":": {" Oslo": 0.9, " Bergen": 0.1}}
ANSWER = "[answers] = yield [problem.request(problem.text)]; return Trace.of(answers)"


def plugin(body=ANSWER, method='Method("mine", mine)', file="mine.py"):
    """The body is line 4."""
    imports = "from dataclasses import replace\nfrom collab_cli import Method, Request, Sampling, Trace"
    Path(file).write_text(f"{imports}\ndef mine(problem):\n    {body}\nMINE = {method}\n")
    return ("--plugin", file)


def changed(fields):
    return f"[answers] = yield [replace(problem.request('x'), {fields})]; return Trace.of(answers)"


@pytest.fixture
def model(scripted):
    return ("-m", scripted(SCRIPT))


@pytest.fixture
def evaluate(collab, model):
    rows = [{"question": f"City {i}?", "answer": "Oslo"} for i in range(3)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return lambda *more, methods="origin,mine", **status: collab(
        "eval", "data.jsonl", *model, "--out", "run", "--method", methods, *more, **status
    )


def test_the_sample_works_in_eval_and_ask(collab, model, evaluate):
    methods = evaluate("--plugin", SAMPLE, "--json", methods="origin,reread")["methods"]
    assert (methods["reread"]["accuracy"], methods["reread"]["versus"]["baseline"]) == (1, "origin")
    assert methods["reread"]["tokens"] > 2 * methods["origin"]["tokens"]
    assert collab("report", "run", "--rescore", "--json")["methods"] == methods
    answer = collab("ask", "City?", *model, "--plugin", SAMPLE, "--method", "reread", "--json")
    assert (answer["answer"], answer["method"]) == ("Oslo", "reread")


def test_an_installed_method_is_found_and_a_broken_one_harms_no_other(collab, model, evaluate, monkeypatch):
    plugin(file="installed_method.py")
    Path("pack-1.dist-info").mkdir()
    Path("pack-1.dist-info/METADATA").write_text("Name: pack\nVersion: 1\n")
    entries = "mine = installed_method:MINE\nbroken = absent:X\nother = installed_method:MINE\n"
    Path("pack-1.dist-info/entry_points.txt").write_text(f"[collab.methods]\n{entries}")
    monkeypatch.syspath_prepend(Path.cwd())
    assert evaluate("--json")["methods"]["mine"]["accuracy"] == 1
    assert collab("ask", "City?", *model, "--method", "mine", "--json")["answer"] == "Oslo"
    assert "absent:X: ModuleNotFoundError" in evaluate(methods="broken", status=2).stderr
    assert 'not a Method named "other"' in evaluate(methods="other", status=2).stderr


def test_a_method_that_raises_fails_only_its_own_results_until_a_retry_works(collab, model, evaluate):
    flags = plugin(f"'1' in problem.text and open('needed').close(); {ANSWER}")
    failed = evaluate(*flags, status=1)
    assert "Failed: 2: mine: mine.py line 4: FileNotFoundError" in " ".join(failed.stdout.split())
    errors = [(row["id"], row["method"]) for row in load_run("run").rows() if row["error"]]
    assert (errors, len(load_run("run").rows())) == ([("2", "mine")], 6)
    figures = load_run("run").summary()["methods"]
    assert [(m["scored"], m["failed"]) for m in figures.values()] == [(3, 0), (2, 1)]
    assert "FileNotFoundError" in collab("report", "run", "--html", "-").stdout
    assert "mine.py line 4" in collab("ask", "City 1?", *model, *flags, "--method", "mine", status=1).stderr

    before = Path("run/records.jsonl").read_bytes()
    evaluate(*flags, status=1)
    assert Path("run/records.jsonl").read_bytes() == before
    Path("needed").touch()
    assert evaluate(*flags, "--json")["failed"] == 0
    assert len(set(Path("run/records.jsonl").read_bytes().splitlines()) - set(before.splitlines())) == 1


def test_an_edited_method_is_not_mixed_with_its_old_results(evaluate):
    evaluate(*plugin("yield 1 / 0"), status=1)
    assert evaluate(*plugin(), "--json")["methods"]["mine"]["scored"] == 3, "it had no results to keep"
    file = Path("run/records.jsonl")
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:2]))
    assert "mine has changed" in evaluate(*plugin(changed("max_tokens=3"))).stderr
    assert [m["scored"] for m in load_run("run").summary()["methods"].values()] == [3, 2]
    assert evaluate(*plugin(), "--json")["methods"]["mine"]["scored"] == 3


@pytest.mark.parametrize(
    "body",
    [
        "return 1",
        "yield",
        "yield problem.request('x')",
        "yield ['x']",
        "yield [problem.request()]",
        "yield [Request(['text'], 5)]",
        "yield [Request(problem.prompt('x'), 5)]",
        "yield [problem.request('x')]",
        "yield []; return Trace.of([])",
        "return Trace.of((yield [problem.request('x')]))",
        "yield []; raise SystemExit(0)",
        "yield []; raise ValueError('\\ud800')",
        f"{ANSWER}.replace(reading='other')",
        f"{ANSWER}.replace(outputs=['Oslo'])",
        f"{ANSWER}.replace(route=5)",
        f"{ANSWER}.replace(candidates=['\\ud800'])",
        *map(changed, ["samples=5", "samples=range(0)", "max_tokens=0", "max_tokens=None", "stop='\\n'"]),
        *map(
            changed,
            [
                "continuation=(10**9,)",
                "continuation=(-1,)",
                "sampling=0.7",
                "sampling=Sampling(-1)",
                "fusion='x'",
            ],
        ),
        *map(changed, ["check=lambda text: 1 / 0", "on_text=lambda text: 1 / 0"]),
        changed("prompts=[problem.prompt('x').extended((10**9,))]"),
    ],
)
def test_a_slip_is_blamed_on_the_plugin_and_costs_no_other_method(evaluate, body):
    evaluate(*plugin(body), status=1)
    rows = load_run("run").rows()
    assert [row["correct"] for row in rows] == [1, None] * 3
    assert all("mine.py" in row["error"] for row in rows[1::2])


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ('Method("origin", mine)', '"origin" already'),
        ('Method("mine", mine); TWIN = Method("mine", mine, "chain")', '"mine" already'),
        ('Method("sc@5", mine)', "cannot name a method"),
        ("Method(mine, mine)", "name"),
        ('Method("mine", mine, reading="essay")', "reading"),
        ('Method("mine", mine, baselines="origin")', "baselines"),
        ('Method("mine", mine, revision=2)', "revision"),
        ('Method("mine", mine, settings=("speed",))', 'no setting "speed"'),
        ('Method("mine", mine, prompts=("essay",))', 'no prompt "essay"'),
        ("mine", "defines no method"),
        ("Method(", "SyntaxError"),
        ("1 / 0", "line 5: ZeroDivisionError"),
    ],
)
def test_a_bad_definition_is_refused_before_the_model_is_loaded(collab, method, said):
    for command in (("eval", "absent.jsonl"), ("ask", "City?")):
        refused = collab(*command, "-m", "absent.gguf", *plugin(method=method), "--method", "mine", status=2)
        assert said in refused.stderr
        assert "mine.py" in refused.stderr


def test_a_method_can_be_given_as_a_value(collab, model, evaluate):
    def twice(problem):
        [first, second] = yield [problem.request(problem.text), problem.request(f"Again: {problem.text}")]
        return Trace.of(second, also=first)

    method = Method("twice", twice)
    with Collab(model[1], threads=1) as loaded:
        assert loaded.ask("City?", method=method).answer == "Oslo"
        assert [row["correct"] for row in loaded.evaluate("data.jsonl", [method]).rows()] == [1] * 3


def test_ask_many_keeps_the_order_and_gives_what_ask_gives(random_gguf):
    questions = [f"{'Very ' * (9 - n)}odd {n}?" for n in range(9)]
    flags = {"method": "origin", "max_tokens": 4}
    with Collab(random_gguf, threads=1) as model:
        together = model.ask_many(iter(questions), **flags)
        alone = [model.ask(question, **flags) for question in questions]
    assert [(one.question, one.answer) for one in together] == [(one.question, one.answer) for one in alone]
    assert len({one.answer for one in together}) > 1
    assert sum(one.usage.decode_calls for one in together) < sum(one.usage.decode_calls for one in alone)


def test_prompts_are_shown_and_copied_without_overwriting_an_edit(collab, evaluate):
    assert "# chain: " in collab("prompts").stdout
    assert "# chain: " not in collab("prompts", "answer").stdout
    assert "the names are" in collab("prompts", "essay", status=2).stderr
    collab("prompts", "--write", "mine")
    evaluate(methods="origin")
    assert "3 done already" in evaluate("--prompts", "mine", methods="origin").stderr
    Path("mine/answer.toml").write_text('instruction = "Guess."')
    assert "Kept" in collab("prompts", "--write", "mine").stderr
    assert "Guess." in collab("prompts", "answer", "--prompts", "mine").stdout


def test_the_tutorials_code_runs(evaluate):
    page = (SAMPLE.parents[1] / "docs" / "plugins.md").read_text(encoding="utf-8")
    Path("tutorial.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    methods = evaluate("--plugin", "tutorial.py", "--json", methods="reread,poll")["methods"]
    assert [method["scored"] for method in methods.values()] == [3, 3]
    assert {sum(record.results["poll"].votes.values()) for record in read_records(Path("run"))} == {5}
