"""Full replies, the conversation, and `collab "question"`."""

import io
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from tiny import END, NO_THINKING

from collab_cli import Collab, InputError
from collab_cli.cli.conversation import converse
from collab_cli.engine.engine import Engine

REPLY = "Run:\n\n```sh\n  find . -size +100M\n```"
# A chat reply follows the blank line after the empty thought, and a short answer follows ":".
SCRIPT = {
    "\n\n": "Run:\n\n```sh\n",
    "Run:\n\n```sh\n": "  find",
    "  find": " . -size +100M\n```",
    ":": " Oslo",
}
HOW = "How do I find large files?"


@pytest.fixture
def chatty(scripted):
    """It takes every request for one that wants a full reply."""
    return scripted(SCRIPT, route="reply")


@pytest.fixture
def prompts(monkeypatch):
    """The text of each prompt that reaches the engine, apart from those of decisions."""
    seen, jobs = [], Engine.jobs

    def watched(engine, task):
        replies = None
        while True:
            try:
                requests = task.send(replies)
            except StopIteration as end:
                return end.value
            asked = [prompt for request in requests if not request.watched for prompt in request.prompts]
            seen.extend("".join(map(engine.vocabulary.text, prompt.tokens)) for prompt in asked)
            replies = yield requests

    def watched_jobs(engine, tasks, *more, **named):
        return jobs(engine, (watched(engine, task) for task in tasks), *more, **named)

    monkeypatch.setattr(Engine, "jobs", watched_jobs)
    return seen


def test_a_request_gets_the_whole_chat_reply_and_no_confidence(collab, chatty, prompts):
    model = chatty
    assert collab("ask", HOW, "-m", model).stdout == REPLY + "\n"
    assert prompts == [f"<|im_start|>user\n{HOW}{END}\n<|im_start|>assistant\n<think>\n\n</think>\n\n"]
    answer = collab("ask", HOW, "-m", model, "--json")
    assert (answer["answer"], answer["kind"], answer["route"]) == (REPLY, "long", "long")
    assert (answer["confidence"], answer["outputs"][0]["probability"]) == (None, None)


def test_kind_overrides_the_guess(collab, scripted, chatty):
    model = scripted(SCRIPT)
    assert collab("ask", HOW, "-m", chatty, "--kind", "text").stdout == "Oslo\n"
    assert collab("ask", "Capital of Norway?", "-m", model, "--kind", "long").stdout == REPLY + "\n"
    assert "only short" in collab("ask", HOW, "-m", model, "--kind", "long", "-n", 3, status=2).stderr


def test_it_is_streamed_piece_by_piece(chatty):
    pieces = []
    with Collab(chatty, threads=1) as model:
        model.ask(HOW, on_text=pieces.append)
    assert ("".join(pieces), len(pieces)) == (REPLY, 3)


def test_a_system_message_stays_text(collab, scripted, prompts):
    collab("ask", "Capital of Norway?", "-m", scripted(SCRIPT), "-s", "Be brief.")
    assert prompts[0].startswith(f"<|im_start|>system\nBe brief.{END}\n<|im_start|>user\nCapital of Norway?")


def test_wordings_are_fused_and_unsure_spans_marked(collab, scripted, prompts):
    unsure = {"Run:\n\n```sh\n": {"  find": 0.28, "  du": 0.26, "  ls": 0.24, "  df": 0.22}}
    model = scripted(SCRIPT | unsure, route="reply")
    result = collab("ask", HOW, "-m", model, "-p", "Show me big files.", "-v", "--temperature", 0)
    assert (result.stdout, len(prompts)) == (REPLY + "\n", 2)
    assert "  [?find?] . -size" in result.stderr


@pytest.mark.parametrize("question", ["And how do I delete them?", "Which flag was that?"])
def test_earlier_turns_are_in_the_prompt(scripted, prompts, question):
    with Collab(scripted(SCRIPT), threads=1) as model:
        model.ask(question, history=[(HOW, REPLY)])
        model.ask("When was she born?", history=[("Who wrote Emma?", "Jane Austen")])
    assert (
        f"user\n{HOW}{END}\n<|im_start|>assistant\n{REPLY}{END}\n<|im_start|>user\n{question}" in prompts[0]
    )
    assert prompts[1].endswith("Q: Who wrote Emma?\nA: Jane Austen\n\nQ: When was she born?\nA:")


def test_a_conversation_that_outgrows_the_model_loses_its_first_turns(chatty, caplog):
    with Collab(chatty, threads=1) as model:
        assert model.ask(HOW, history=[("x" * 1500, "y"), ("z" * 1500, "y")] * 2).answer == REPLY
    assert "first turns were left out" in caplog.text


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_the_interactive_prompt_remembers_and_knows_its_commands(scripted):
    ours, theirs = os.openpty()
    os.write(ours, b"/help\nWhich flag?\nWhich flag?\n/clear\nWhich flag?\nexit\nNever asked?\n")
    # An answer this long makes the next one a full reply.
    lengthy = "Oslo" * 30
    model = scripted(SCRIPT | {":": f" {lengthy}"})
    command = [sys.executable, "-m", "collab_cli", "ask", "-m", model, "--threads", "1"]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=120, check=True)
    os.close(ours), os.close(theirs)
    assert done.stdout == f"{lengthy}\n{REPLY}\n{lengthy}\n"
    assert "/clear" in done.stderr


def test_ask_may_be_left_out_but_a_mistyped_command_is_no_question(collab, scripted):
    model = scripted(SCRIPT)
    assert collab("Capital of Norway?", "-m", model).stdout == "Oslo\n"
    assert collab("-m", model, "capital", "of", "norway").stdout == "Oslo\n"
    for words in (["frobnicate"], ["evl", "a.jsonl", "b.jsonl"]):
        assert "No such command" in collab(*words, status=2).stderr


def test_unsure_spans_are_whole_characters(collab, scripted):
    start, end = "田".encode()[:2], "田".encode()[2:]
    script = {"\n\n": {start: 0.28, "a": 0.26, "b": 0.24, "c": 0.22}, start: end, end: "中"}
    assert (
        "[?田?]中"
        in collab("ask", "説明して", "-m", scripted(script, route="reply"), "-v", "--temperature", 0).stderr
    )


@pytest.mark.parametrize("history", [[{"role": "user", "content": "Hi"}], ["Hi"], [("Hi", None)]])
def test_a_history_of_another_shape_is_refused(history):
    with pytest.raises(InputError, match="question, answer"):
        Collab("no-such.gguf", lazy=True).ask(HOW, history=history)


@pytest.mark.parametrize(("remember", "expected"), [(True, [0, 1, 1]), (False, [0, 0, 0])])
def test_the_conversation_holds_only_the_models_own_answers(monkeypatch, remember, expected):
    monkeypatch.setattr(sys, "stdin", io.StringIO("known\nunknown\nknown\n"))
    turns = []

    def answer(text, history):
        turns.append(len(history))
        return SimpleNamespace(question=text, answer="x", abstained=text == "unknown")

    converse(answer, remember)
    assert turns == expected


@pytest.mark.skipif(os.name != "posix", reason="needs a shell that can close stdin")
def test_a_question_is_answered_with_stdin_closed(scripted):
    command = [
        sys.executable,
        "-m",
        "collab_cli",
        "Capital of Norway?",
        "-m",
        scripted(SCRIPT),
        "--threads",
        "1",
    ]
    done = subprocess.run(
        ["sh", "-c", '"$@" <&-', "sh", *command], capture_output=True, text=True, check=True
    )
    assert done.stdout == "Oslo\n"


def test_a_thinker_is_shown_no_turn_of_its_own_without_a_thought(collab, scripted, prompts):
    collab("ask", "Capital of Norway?", "-m", scripted(SCRIPT), "--think")
    [prompt] = prompts
    assert (prompt.count("assistant"), "\nA: Nile\n" in prompt) == (1, True)


def test_a_long_answer_is_sampled_and_repeats_with_its_seed(scripted):
    model = scripted({"\n\n": dict.fromkeys("abcdefgh", 1 / 8)}, route="reply")
    with Collab(model, threads=1) as collab:
        first, again = ([collab.ask(HOW, seed=seed).answer for seed in range(6)] for _ in range(2))
    assert (first, len(set(first)) > 1) == (again, True)


def test_a_reply_that_loops_is_stopped_unless_a_penalty_frees_it(collab, scripted):
    model = scripted({"\n\n": " on and on", " on and on": {" on and on": 0.7, END: 0.3}}, route="reply")
    looping = collab("ask", HOW, "-m", model, "--temperature", 0)
    assert ("repeating itself" in looping.stderr, looping.stdout.count("and") < 1000) == (True, True)
    assert (
        collab("ask", HOW, "-m", model, "--temperature", 0, "--presence-penalty", 1.5).stdout == "on and on\n"
    )


def test_a_model_that_can_only_think_does_so_unless_told_not_to(collab, scripted):
    script = {"\n": "Hm", "Hm": "</think>", "</think>": "Thought out.", "\n\n": "Blurted."}
    model = scripted(script, template=NO_THINKING + "{{ '<think>\\n' }}", route="reply")
    answer = collab("ask", HOW, "-m", model, "--json")
    assert (answer["answer"], answer["outputs"][0]["thought"]) == ("Thought out.", "Hm")
    assert collab("ask", HOW, "-m", model, "--no-think").stdout == "Blurted.\n"
