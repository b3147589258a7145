"""Thoughts in each family's markers, and answers that must come through untouched."""

import time
from dataclasses import replace
from unittest.mock import patch

import gguf
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from tiny import complete, engine_for

from collab_cli.engine.request import Markers, Prompt, Request
from collab_cli.engine.sample import HAND_OVER
from collab_cli.engine.template import Message
from collab_cli.engine.transcript import Transcript

CONTROL, USER_DEFINED = gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED

CHANNELS = (
    "{% for m in messages %}"
    "{% if m.thinking and not add_generation_prompt %}"
    "<|start|>assistant<|channel|>analysis<|message|>{{ m.thinking }}<|sep|>{% endif %}"
    "<|start|>{{ m.role }}{{ '<|channel|>final' if m.role == 'assistant' }}<|message|>{{ m.content }}<|sep|>"
    "{% endfor %}{{ '<|start|>assistant' if add_generation_prompt }}"
)
SWITCHED_CHANNEL = (
    "{{ 'Think.' if enable_thinking }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    "[model]{{ '<|channel>thought\\n<channel|>' if not enable_thinking }}"
)
RESPONSE_TAGS = (
    "{% if messages[0].role != 'system' and thinking %}"
    "Use <think></think> and <response></response>.{% endif %}"
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]"
)
FAMILIES = {
    "channels": (
        CHANNELS,
        ["<|channel|>", "analysis", "<|message|>", "Lyon", "?", "<|sep|>", "<|start|>", "assistant"],
        ["<|channel|>", "final", "<|message|>", "Paris"],
    ),
    "switched channel": (
        SWITCHED_CHANNEL,
        ["<|channel>", "thought", "\n", "Lyon", "?", "<channel|>"],
        ["Paris"],
    ),
    "response tags": (
        RESPONSE_TAGS,
        ["<", "think", ">", "Lyon", "?", "</", "think", "><"],
        ["response", ">", "Paris", "</", "response", ">"],
    ),
}
SPECIAL = {
    **dict.fromkeys(["<|sep|>", "<|channel>", "<channel|>", "[INST]"], CONTROL),
    **dict.fromkeys(["<|start|>", "<|channel|>", "<|message|>", "<code>", "</code>"], USER_DEFINED),
}


@pytest.fixture
def engine_with(scripted):
    """An engine whose vocabulary has the markers of all the families."""

    def make(script, **more):
        with patch.dict(tiny._SPECIAL, SPECIAL):
            return engine_for(scripted(script, **more))

    return make


def written(engine, prompt, pieces, **options):
    """The completion of a model that writes `pieces`, and then ends its turn."""
    [[completion]] = complete(engine, request_for(engine, prompt, pieces, **options))
    return completion


def request_for(engine, prompt, pieces, **options):
    tokens = [token for piece in pieces for token in engine.vocabulary.encode(piece)]
    return Request([prompt], 200, continuation=(*tokens, engine.vocabulary.eos), **options)


def asked(engine, think, lead=""):
    return engine.template.conversation([Message("user", "Capital?")], think, lead)


def spelled(engine, tokens):
    return "".join(map(engine.vocabulary.text, tokens))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_thought_is_kept_out_of_the_answer(engine_with, family):
    template, thought, answer = FAMILIES[family]
    streamed = []
    with engine_with({}, template=template) as engine:
        assert engine.template.can_think
        prompt = asked(engine, think=True)
        completion = written(engine, prompt, thought + answer, stop=("\n",), on_text=streamed.append)
    assert (completion.thought, completion.text, "".join(streamed)) == ("Lyon?", "Paris", "Paris")
    assert not completion.thought_cut


def test_a_model_with_channels_may_answer_without_a_thought(engine_with):
    with engine_with({}, template=CHANNELS) as engine:
        completion = written(engine, asked(engine, think=True), FAMILIES["channels"][2])
        assert spelled(engine, [step.token for step in completion.steps]) == completion.text == "Paris"


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        (CHANNELS, "<|start|>assistant<|channel|>final<|message|>"),
        (SWITCHED_CHANNEL, "[model]<|channel>thought\n<channel|>"),
        (RESPONSE_TAGS, "Capital?[assistant]"),
        ("{{ messages[0].content }}<think>", "<think>\n</think>\n\n"),
        ("Put thoughts in [THINK] and [/THINK]. {{ messages[0].content }}", "Capital?[THINK][/THINK]"),
    ],
)
@pytest.mark.parametrize("lead", ["", "It is"])
def test_without_thinking_the_prompt_ends_where_the_answer_begins(engine_with, template, ending, lead):
    with engine_with({}, template=template) as engine:
        prompt = asked(engine, think=False, lead=lead)
        assert spelled(engine, prompt.tokens).endswith(ending + lead)
        assert not prompt.opens_thought


@pytest.mark.parametrize("mode", ["", "{{ ' ' if thinking }}"], ids=["no other sign", "a mode is named too"])
def test_a_system_message_does_not_displace_the_request_to_think(engine_with, mode):
    with engine_with({}, template=RESPONSE_TAGS + mode) as engine:
        messages = [Message("system", fixed="Be brief."), Message("user", "Why?")]
        text = spelled(engine, engine.template.conversation(messages, think=True).tokens)
    assert text.strip() == "Use <think></think> and <response></response>.[user]Be brief.\n\nWhy?[assistant]"


def test_a_cut_thought_hands_over_in_the_models_own_markers(engine_with):
    script = {"]": "<|channel>", "<|channel>": "thought", "thought": "hm", "hm": "hm", "<channel|>": "Paris"}
    with engine_with(script, template=SWITCHED_CHANNEL) as engine:
        [[completion]] = complete(engine, Request([asked(engine, think=True)], 2, thought_tokens=5))
        assert spelled(engine, completion.tokens) == f"<|channel>thoughthmhmhm{HAND_OVER}\n<channel|>Paris"
    assert (completion.text, completion.thought_cut, completion.finish) == ("Paris", True, "stop")


ENDLESS = {"\n": "<think>", "<think>": "hm", "hm": "hm", "\n\n": "x", "x": "x"}


@pytest.mark.parametrize("budget", [1, 2, 40])
def test_the_hand_over_leaves_the_answer_all_its_tokens(engine_with, budget):
    with engine_with(ENDLESS) as engine:
        [[completion]] = complete(engine, Request([asked(engine, think=True)], 9, thought_tokens=budget))
    assert (completion.thought, completion.text) == (("hm" * (budget - 1) + HAND_OVER).strip(), "x" * 9)


def test_a_thought_that_nobody_asked_for_is_closed_without_words(engine_with):
    with engine_with(ENDLESS) as engine:
        [[completion]] = complete(engine, Request([engine.template.completion("", "A:\n")], 2))
    assert (completion.thought, completion.text, completion.thought_cut) == ("", "xx", False)


def test_a_marker_of_several_tokens_does_not_use_up_a_short_answer(engine_with):
    script = {
        "]": "<t",
        "<t": "hink>",
        "hink>": "</think>",
        "</think>": "<resp",
        "<resp": "onse>",
        "onse>": "B",
    }
    with engine_with(script, template=RESPONSE_TAGS) as engine:
        [[completion]] = complete(engine, Request([asked(engine, think=True)], 1, thought_tokens=9))
    assert completion.text == "B"


def test_a_changed_prompt_keeps_its_markers():
    prompt = Prompt((1,), opens_thought=True, opens_reply=True, markers=Markers("[", "]", "]"))
    assert prompt.extended(()) == prompt
    assert prompt.extended((2,)) == replace(prompt, tokens=(1, 2), opens_thought=False, opens_reply=False)


def test_special_text_stays_in_an_answer_and_control_tokens_do_not(engine_with):
    pieces = ["Use ", "<code>", "ls", "</code>", "[INST]", "<|start|>", " before `", "</think>", "`."]
    with engine_with({}) as engine:
        assert (
            written(engine, asked(engine, think=False), pieces).text
            == "Use <code>ls</code> before `</think>`."
        )


def transcribed(pieces, opens_reply=True, stop=(), markers=Markers()):  # noqa: B008
    transcript, streamed = Transcript(Prompt((), opens_reply=opens_reply, markers=markers), stop), ""
    for piece in pieces:
        if not transcript.stopped:
            transcript.add(piece if isinstance(piece, bytes) else piece.encode())
            streamed += transcript.unsent_answer.take()
    transcript.end()
    assert streamed + transcript.unsent_answer.take() == transcript.answer.rstrip()
    return transcript.answer.rstrip()


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" :wq", ":wq"),
        ("::1\n", "::1"),
        (": ::1", "::1"),
        (": Paris", "Paris"),
        (":\n\nParis\nQ:", "Paris"),
        (" : Paris", "Paris"),
        (":", ""),
    ],
)
def test_only_the_colon_that_ends_a_lead_is_dropped(reply, answer):
    for pieces in (reply, [reply]):
        assert transcribed(pieces, opens_reply=False, stop=("\n",)) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [(": > log", ": > log"), ("\n\n    a\n    b\n", "    a\n    b"), (" Hello", "Hello"), ("<thi", "<thi")],
)
def test_a_whole_reply_keeps_its_first_colon_and_indent(reply, answer):
    for pieces in (reply, [reply]):
        assert transcribed(pieces) == answer


PARTS = [
    "<think>",
    "`</think>",
    "</think",
    "</r>",
    "```",
    "\n",
    "    ",
    "\t",
    ":",
    "<",
    "東",
    "a",
    "STOP",
    "ST",
    " ",
]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=12).map("".join)


def in_pieces(text, size):
    data = text.encode()
    return [data[start : start + size] for start in range(0, len(data), size)]


@given(TEXTS, st.integers(1, 9), st.sampled_from(["", "<think>hm</think>\n\n"]))
def test_a_long_answer_comes_through_whole_however_it_is_split(text, size, thought):
    assert transcribed(in_pieces(f"{thought}A{text}", size)) == f"A{text}".rstrip()


@given(TEXTS, st.integers(1, 9))
def test_a_stop_and_a_footer_are_cut_off_however_they_are_split(text, size):
    answer = transcribed(
        in_pieces(f"<r>A{text}", size), stop=("STOP",), markers=Markers(header="<r>", footer="</r>")
    )
    assert answer == f"A{text}".partition("STOP")[0].rstrip().removesuffix("</r>").rstrip()


@pytest.mark.parametrize("opening", ["A", "<think>"])
@pytest.mark.parametrize("piece", [b"word " * 20, b" " * 100])
def test_a_token_costs_no_more_late_in_a_long_text(opening, piece):
    transcript = Transcript(Prompt(()), ())
    transcript.add(opening.encode())

    def seconds():
        start = time.process_time()
        for _ in range(3000):
            transcript.add(piece)
            transcript.unsent_answer.take()
        return time.process_time() - start

    times = [seconds() for _ in range(10)]
    assert min(times[-3:]) < 3 * max(times[:2]) + 0.02
