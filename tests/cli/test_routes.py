"""The form of an answer, and piped text."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from collab_cli import Collab, load_run

REPLY = "First this.\nThen 7 of that."
# A chat reply follows a blank line, a chain follows ".", and a short answer follows ":".
SCRIPT = {"\n\n": REPLY, ".": "The answer is 7.", ":": " Oslo"}
NOTES = "Releases go out on Tuesdays.\nThe office is in Oslo.\n"


def leaning(fact, math, reply):
    return SCRIPT | {" ": {"t": fact, "m": math, "c": reply}}


@pytest.mark.parametrize(
    ("shares", "kind", "answer"),
    [
        ((0.9, 0.05, 0.05), "text", "Oslo"),
        ((0.05, 0.9, 0.05), "number", "7"),
        ((0.05, 0.05, 0.9), "long", REPLY),
        pytest.param((0.5, 0.1, 0.4), "long", REPLY, id="doubt"),
    ],
)
def test_ask_and_eval_take_the_route_that_the_model_chooses(collab, scripted, shares, kind, answer):
    model = scripted(leaning(*shares))
    asked = collab("ask", "Сколько?", "-m", model, "--json")
    assert (asked["kind"], asked["answer"]) == (kind, answer)
    Path("gold.jsonl").write_text(json.dumps({"question": "Сколько?", "answer": 7}))
    collab("eval", "gold.jsonl", "-m", model, "--method", "auto", "--out", "run")
    [row] = load_run("run").rows()
    assert (row["route"], row["correct"]) == (asked["route"], kind != "text")


@pytest.mark.parametrize("flags", [("--min-confidence", 0.1), ("--method", "direct"), ("--kind", "text")])
def test_flags_that_need_a_short_answer_get_one(collab, scripted, flags):
    assert collab("ask", "Why?", "-m", scripted(leaning(0.1, 0.01, 0.89)), *flags).stdout == "Oslo\n"


def test_chat_prints_the_whole_reply(collab, scripted):
    assert (
        collab("ask", "Capital of Norway?", "-m", scripted(SCRIPT), "--method", "chat").stdout == REPLY + "\n"
    )


def test_a_full_reply_is_followed_by_another(scripted):
    with Collab(scripted(SCRIPT), threads=1) as model:
        kinds = [model.ask("Which?", history=[("What?", said)]).kind for said in (REPLY, "Bergen")]
    assert kinds == ["long", "text"]


def test_the_confidence_reaches_stderr_off_a_terminal(collab, scripted):
    result = collab("ask", "Capital of Norway?", "-m", scripted(SCRIPT))
    assert (result.stdout, result.stderr.startswith("confidence 1.00 (raw)")) == ("Oslo\n", True)


@pytest.mark.parametrize("flags", [(), ("-f", "-")])
def test_piped_text_is_a_document(collab, scripted, flags):
    answer = collab("ask", "Where is the office?", "-m", scripted(SCRIPT), *flags, "--json", stdin=NOTES)
    assert (answer["answer"], answer["sources"][0]["path"], answer["sources"][0]["line"]) == (
        "Oslo",
        "stdin",
        2,
    )


def test_a_long_request_gets_piped_text_whole(collab, scripted):
    command = ("ask", "Fix it.", "-m", scripted(SCRIPT), "--kind", "long", "--json")
    text = "def f():\r\n\r\n    return  1\r\n" * 40
    # The first run stores the fixed part of the prompts.
    _, once, twice = (collab(*command, stdin=text.encode() * copies) for copies in (1, 1, 2))
    # A byte is a token here, and so is a blank line.
    length = len(text.replace("\r\n\r\n", "\n").replace("\r\n", "\n"))
    assert (twice["answer"], twice["sentences"]) == (REPLY, [])
    assert twice["usage"]["prompt_tokens"] == once["usage"]["prompt_tokens"] + length


def test_piped_text_that_does_not_fit_is_searched(collab, scripted):
    model = scripted(SCRIPT | {"\n\n": "Releases go out on Tuesdays."}, route="reply")
    text = "Nothing happens here.\n\n" * 400 + NOTES
    result = collab("ask", "Describe the releases.", "-m", model, "--kind", "long", stdin=text)
    assert "stdin:801: Releases go out on Tuesdays." in result.stderr


def test_an_empty_pipe_is_no_document(collab, scripted):
    assert collab("ask", "Capital?", "-m", scripted(SCRIPT), "--json", stdin=" \n")["answer"] == "Oslo"


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_a_file_that_the_shell_has_begun_to_read_is_left_alone(scripted, tmp_path):
    (file := tmp_path / "questions.txt").write_text("Capital of Norway?\nAnd the next line.\n")
    command = [sys.executable, "-m", "collab_cli", "ask", "-m", scripted(SCRIPT), "--kind", "text"]
    with file.open() as lines:
        script = 'read question; "$@" "$question"; cat'
        done = subprocess.run(
            ["sh", "-c", script, "sh", *command], stdin=lines, capture_output=True, check=True
        )
    assert done.stdout == b"Oslo\nAnd the next line.\n"


def test_eval_asks_a_full_reply_for_its_answer_as_it_does_chat(collab, scripted):
    Path("gold.jsonl").write_text(json.dumps({"question": "Capital of Norway?", "answer": "Oslo"}))
    model = scripted({"\n\n": "Well, there are many fine towns.", "s": " Oslo"}, route="reply")
    collab("eval", "gold.jsonl", "-m", model, "--method", "chat,auto", "--out", "run")
    assert [(row["prediction"], row["forced"]) for row in load_run("run").rows()] == [("Oslo", 1)] * 2


def test_a_label_is_printed_by_its_name_and_an_option_by_its_letter(collab, scripted):
    Path("topics.txt").write_text("billing\nzoo\n")
    command = ("ask", "A text.", "-m", scripted({" ": "z"}))
    assert collab(*command, "--choices-from", "topics.txt").stdout == "zoo\n"
    assert collab(*command, "--choice", "billing", "--choice", "zoo").stdout == "B\n"
