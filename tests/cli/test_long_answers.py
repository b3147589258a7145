"""Full replies, the conversation, and `collab "question"`."""

import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from tiny import END

from collab_cli import Collab, InputError
from collab_cli.api.query import Query
from collab_cli.cli.conversation import converse
from collab_cli.engine.engine import Engine

REPLY = "Run:\n\n```sh\n  find . -size +100M\n```"
# A chat reply follows the blank line after the empty thought, and a short answer follows ":".
SCRIPT = {
    "\n\n": "Run:\n\n```sh\n",
    "Run:\n\n```sh\n": {"  find": 0.28, "  du": 0.26, "  ls": 0.24, "  df": 0.22},
    "  find": " . -size +100M\n```",
    ":": " Oslo",
}
HOW = "How do I find large files?"


@pytest.fixture
def prompts(monkeypatch):
    """The text of each prompt that reaches the engine."""
    seen, jobs = [], Engine.jobs

    def watched(engine, task):
        replies = None
        while True:
            try:
                requests = task.send(replies)
            except StopIteration as end:
                return end.value
            seen.extend("".join(map(engine.vocabulary.text, p.tokens)) for r in requests for p in r.prompts)
            replies = yield requests

    def watched_jobs(engine, tasks, *more, **named):
        return jobs(engine, (watched(engine, task) for task in tasks), *more, **named)

    monkeypatch.setattr(Engine, "jobs", watched_jobs)
    return seen


def test_a_request_gets_the_whole_chat_reply_and_no_confidence(collab, scripted, prompts):
    model = scripted(SCRIPT)
    assert collab("ask", HOW, "-m", model).stdout == REPLY + "\n"
    assert prompts == [f"<|im_start|>user\n{HOW}{END}\n<|im_start|>assistant\n<think>\n\n</think>\n\n"]
    answer = collab("ask", HOW, "-m", model, "--json")
    assert (answer["answer"], answer["kind"], answer["route"]) == (REPLY, "long", "long")
    assert (answer["confidence"], answer["outputs"][0]["probability"]) == (None, None)


def test_kind_overrides_the_guess(collab, scripted):
    model = scripted(SCRIPT)
    assert collab("ask", HOW, "-m", model, "--kind", "text").stdout == "Oslo\n"
    assert collab("ask", "Capital of Norway?", "-m", model, "--kind", "long").stdout == REPLY + "\n"
    assert "only short" in collab("ask", HOW, "-m", model, "--kind", "long", "-n", 3, status=2).stderr


def test_it_is_streamed_piece_by_piece(scripted):
    pieces = []
    with Collab(scripted(SCRIPT), threads=1) as model:
        model.ask(HOW, on_text=pieces.append)
    assert ("".join(pieces), len(pieces)) == (REPLY, 3)


def test_a_system_message_stays_text(collab, scripted, prompts):
    collab("ask", "Capital of Norway?", "-m", scripted(SCRIPT), "-s", "Be brief.")
    assert prompts[0].startswith(f"<|im_start|>system\nBe brief.{END}\n<|im_start|>user\nCapital of Norway?")


def test_wordings_are_fused_and_unsure_spans_marked(collab, scripted, prompts):
    result = collab("ask", HOW, "-m", scripted(SCRIPT), "-p", "Show me big files.", "-v")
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


def test_a_conversation_that_outgrows_the_model_loses_its_first_turns(scripted, caplog):
    with Collab(scripted(SCRIPT), threads=1) as model:
        assert model.ask(HOW, history=[("x" * 1500, "y"), ("z" * 1500, "y")] * 2).answer == REPLY
    assert "first turns were left out" in caplog.text


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_the_interactive_prompt_remembers_and_knows_its_commands(scripted):
    ours, theirs = os.openpty()
    os.write(ours, f"/help\n{HOW}\nWhich flag?\n/clear\nWhich flag?\nexit\nNever asked?\n".encode())
    command = [sys.executable, "-m", "collab_cli", "ask", "-m", scripted(SCRIPT), "--threads", "1"]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=120, check=True)
    os.close(ours), os.close(theirs)
    assert done.stdout == f"{REPLY}\n{REPLY}\nOslo\n"
    assert "/clear" in done.stderr


def test_ask_may_be_left_out_but_a_mistyped_command_is_no_question(collab, scripted):
    model = scripted(SCRIPT)
    assert collab("Capital of Norway?", "-m", model).stdout == "Oslo\n"
    assert collab("-m", model, "capital", "of", "norway").stdout == "Oslo\n"
    for words in (["frobnicate"], ["evl", "a.jsonl", "b.jsonl"]):
        assert "No such command" in collab(*words, status=2).stderr


def is_long(text):
    query = Query.of([])
    return query.is_long(query.question(text), ())


def test_everyday_requests_are_long():
    requests = (Path(__file__).parents[2] / "benchmarks/everyday.txt").read_text(encoding="utf-8")
    more = [
        "Explain why 2 + 2 is 4.",
        "この文章を要約してください",
        "Notes.\n" * 900 + "Summarise the above.",
    ]
    assert [text for text in [*requests.splitlines(), *more] if not is_long(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "Who wrote Middlemarch?",
        "capital of Norway",
        "Who directed How to Train Your Dragon?",
        "How many moons has Mars?",
        "What is the command to save and quit vim?",
        "What is 17 * 23?",
        "I have 3 bags of 12 pears. How many pears do I have?",
        "Why Not is a song by [MASK].",
        "Tell me who painted Guernica.",
    ],
)
def test_facts_and_sums_stay_short(text):
    assert not is_long(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Proofread this: we meet 10 - 12 on Friday.", True),
        ("Draft an email saying the office is open 9 - 5.", True),
        ("Review this code: x = 1 + 2", True),
        ("Write code to calculate the sum of 3 and 4.", True),
        ("What does this do? print(2 * 3)", True),
        ("What's wrong with x = 2 * 3;", True),
        pytest.param("Notes.\n" * 900 + "We meet 10 - 12.\nSummarise the above.", True, id="at the end"),
        ("2 + 2 が 4 になる理由を説明して", True),
        ("Write 3 / 4 as a decimal", False),
        ("Plan A costs $5 and plan B costs $7. How much do both cost?", False),
    ],
)
def test_a_request_about_text_with_numbers_is_no_sum(text, expected):
    assert is_long(text) == expected


def test_unsure_spans_are_whole_characters(collab, scripted):
    start, end = "田".encode()[:2], "田".encode()[2:]
    script = {"\n\n": {start: 0.28, "a": 0.26, "b": 0.24, "c": 0.22}, start: end, end: "中"}
    assert "[?田?]中" in collab("ask", "説明して", "-m", scripted(script), "-v").stderr


def test_a_long_answer_that_was_not_streamed_is_printed(collab, scripted):
    Path("mine.py").write_text(
        "from collab_cli import Method, Trace\n"
        "def mine(problem):\n"
        "    [answers] = yield [problem.request(problem.text)]\n"
        "    return Trace.of(answers)\n"
        'MINE = Method("mine", mine, write=mine)\n'
    )
    flags = ("--plugin", "mine.py", "--method", "mine", "--kind", "long")
    assert collab("ask", HOW, "-m", scripted(SCRIPT), *flags).stdout == "Oslo\n"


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
