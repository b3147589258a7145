"""`collab ask -f` about source code, where the model may answer in a sentence of its own."""

from pathlib import Path

import numpy as np
import pytest
from cli.test_documents import deciding, judging, returning

from collab_cli.methods.decide import Outcome

CODE = "def find(name, usecwd=False):\n    if usecwd:\n        return here(name)\n    return beside(name)\n"
HOW = "How do I find a name in the working folder?"
SAID = "Pass `usecwd` to look here."


@pytest.fixture
def ask(collab, scripted, monkeypatch):
    """`own` is the model's trust in its sentence, and `verdict` that on the passage alone."""

    def run(
        said=SAID,
        *flags,
        own=0.9,
        verdict=0.9,
        file="find.py",
        wants="steps",
        yes=0.01,
        script=None,
        code=CODE,
    ):
        Path(file).write_text(code)
        judging(monkeypatch, "explaining", verdict)
        monkeypatch.setattr("collab_cli.methods.reading.judge._leaning", returning(0))
        thoughts = returning(Outcome(np.array([[own, 1 - own]]), []))
        monkeypatch.setattr("collab_cli.methods.reading.explaining._second_thoughts", thoughts)
        model = scripted(deciding(script or {":": f" {said}"}, wants, yes))
        return collab("ask", HOW, "-m", model, "-f", file, *(flags or ["--json"]))

    return run


@pytest.mark.parametrize("wants", ["steps", "fact", "yesno", "math"])
def test_code_is_explained_in_a_sentence_with_its_line(ask, wants):
    found = ask(wants=wants, yes=0.5)
    assert (found["answer"], found["kind"], found["route"]) == (SAID, "long", "explained")
    [sentence] = found["sentences"]
    assert (sentence["text"], "usecwd" in sentence["source"]["quote"]) == (SAID, True)


def test_the_terminal_shows_the_lines_and_their_definition(ask):
    result = ask(SAID, "--effort", "normal")
    assert result.stdout == f"{SAID}\n"
    assert result.stderr.splitlines() == ["find.py:1: def find(name, usecwd=False):", "  under: find"]


@pytest.mark.parametrize(
    ("said", "own"),
    [(SAID, 0.5), ("Pass `--here` or `cwd_only`.", 0.9), ("Since 2.1 it looks here.", 0.9), ("Do so: ", 0.9)],
    ids=["doubted", "an invented name", "an invented number", "unfinished"],
)
def test_the_passage_takes_the_place_of_a_sentence_that_cannot_stand(ask, said, own):
    found = ask(said, own=own)
    assert (found["answer"], found["route"]) == (CODE.strip(), "quoted")


@pytest.mark.parametrize(("own", "verdict"), [(0.9, 0.05), (0.05, 0.9)])
def test_either_doubt_can_give_not_sure(ask, own, verdict):
    found = ask(own=own, verdict=verdict)
    assert (found["answer"], found["sources"], len(found["nearest"])) == ("not sure", [], 1)


def test_a_lone_bracket_is_no_sentence_of_a_quote(ask):
    found = ask(own=0.5, file="find.go", code="func find() {\n\treturn here()\n}\n")
    assert [one["text"] for one in found["sentences"]] == ["func find() {", "return here()"]


def test_prose_is_never_put_in_other_words(ask):
    assert ask(file="find.txt", yes=0.99)["route"] == "quoted"


def test_whoever_asks_for_a_short_answer_gets_no_sentence(ask):
    assert ask(SAID, "--kind", "text", "--json", wants="fact")["abstained"]


def test_nothing_is_counted_in_a_sentence(ask):
    assert ask("3", wants="fact")["abstained"]


@pytest.mark.parametrize(
    ("share", "said", "answer"),
    [(0.5, SAID, "usecwd"), (0.5, "Look beside.", "not sure"), (0.9, "No.", "usecwd")],
)
def test_a_doubtful_short_answer_must_be_in_the_explanation_too(ask, monkeypatch, share, said, answer):
    settling = "collab_cli.methods.reading.explaining.settling_prompt"
    monkeypatch.setattr(settling, lambda problem, *_: problem.prompter.template.completion("", "="))
    script = {":": {" usecwd": share, " Hm": (1 - share) / 2, " Eh": (1 - share) / 2}, "=": f" {said}"}
    assert ask(wants="fact", yes=0.9, script=script)["answer"] == answer


def test_a_passage_that_only_checks_a_short_answer_is_not_printed(ask):
    script = {":": {" usecwd": 0.5, " Hm": 0.25, " Eh": 0.25}}
    result = ask(SAID, "--effort", "normal", own=0.5, wants="fact", yes=0.9, script=script)
    assert result.stdout == "usecwd\n"
