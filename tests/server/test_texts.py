import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import complete, engine_for

from collab_cli.engine.request import Prompt, Request
from collab_cli.server.writer import Cutter


@pytest.mark.parametrize(
    ("prompt", "options", "text", "finish"),
    [
        ("A:", {}, " Oslo", "stop"),
        ("{", {}, "\n    pass \n", "stop"),
        ("{", {"stop": "\n"}, "", "stop"),
        ("{", {"stop": ["ss "]}, "\n    pa", "stop"),
        ("{", {"stop": ["pass it"], "max_tokens": 2}, "\n    pass", "length"),
        ("~", {}, "~" * 16, "length"),
        ("^", {}, "日", "stop"),
        ("\n", {}, "<think>Let me see</think>Done", "stop"),
        ("<think>", {"max_tokens": 1}, "Let me", "length"),
        ([ord(":")], {}, " Oslo", "stop"),
        ("A:", {"echo": True}, "A: Oslo", "stop"),
        ("A:", {"echo": True, "max_tokens": 0}, "A:", "length"),
    ],
)
def test_a_text_is_continued_to_the_character(served, prompt, options, text, finish):
    [choice] = served.text(prompt, **options).choices
    chunks = [chunk.choices[0] for chunk in served.text(prompt, stream=True, **options)]
    assert (choice.text, choice.finish_reason) == (text, finish)
    assert ("".join(chunk.text for chunk in chunks), chunks[-1].finish_reason) == (text, finish)


def test_each_prompt_gets_n_replies_in_order(served):
    reply = served.text(["A:", "~~~"], n=2, max_tokens=2)
    assert [(one.index, one.text) for one in reply.choices] == list(enumerate([" Oslo", " Oslo", "~~", "~~"]))
    assert (reply.object, reply.usage.prompt_tokens, reply.usage.completion_tokens) == (
        "text_completion",
        5,
        6,
    )


def test_logprobs_have_offsets_and_keep_parts_of_characters_apart(served):
    logprobs = served.text("é\n\n", logprobs=2, echo=True).choices[0].logprobs
    assert logprobs.tokens == ["\\xc3", "\\xa9", "\n\n", "Hello", " wide", " world", "<|im_end|>"]
    assert logprobs.text_offset == [0, 1, 1, 3, 8, 13, 19]
    assert (logprobs.token_logprobs[0], logprobs.top_logprobs[0]) == (None, None)
    expected = {" world": math.log(0.75), " sea": math.log(0.25)}
    assert logprobs.top_logprobs[5] == pytest.approx(expected, abs=0.02)
    assert served.text("\n\n", logprobs=0).choices[0].logprobs.tokens == ["Hello", " wide", " world"]


def test_an_echo_ends_in_one_generated_entry_even_if_the_model_stops_at_once(served):
    """lm-evaluation-harness drops the last entry, and would otherwise lose the text's own last token."""
    logprobs = served.text("abc", logprobs=1, echo=True, max_tokens=1).choices[0].logprobs
    assert logprobs.tokens == ["a", "b", "c", "<|im_end|>"]


def test_an_echo_scores_each_token_as_decoding_it_alone_does(serving, random_gguf):
    tokens = [*b" a text\n", 258, *b"and more", 258]
    with engine_for(random_gguf) as engine:
        requests = [Request([Prompt(tuple(tokens[:at]))], 1, top=400) for at in range(1, len(tokens))]
        steps = [[*one.steps, one.stop_step][0] for [one] in complete(engine, *requests)]
    expected = [dict(step.top)[token] for step, token in zip(steps, tokens[1:], strict=True)]
    with serving(random_gguf) as served:
        reply = served.text([tokens, tokens[:1]], "random", logprobs=1, echo=True, max_tokens=0)
    scores = [choice.logprobs.token_logprobs for choice in reply.choices]
    assert np.allclose(scores[0][1:], expected, atol=0.05)
    assert scores[1] == [None]
    assert reply.usage.prompt_tokens_details.cached_tokens < 2


def test_a_harness_can_use_the_models_tokeniser(served):
    def call(*request):
        return json.loads(served.call(*request).body)

    end = call("/tokenizer_info")["eos_token"]
    tokens = call("/tokenize", {"prompt": f"é{end}a", "add_special_tokens": False})["tokens"]
    assert tokens == [0xC3, 0xA9, 258, ord("a")]
    assert call("/detokenize", {"tokens": tokens})["prompt"] == "é<|im_end|>a"
    assert served.call("/detokenize", {"tokens": [10**12]}).status == 400


@given(st.text("abé", max_size=12), st.lists(st.text("abé", min_size=1, max_size=3), max_size=2))
def test_text_is_cut_at_the_stop_that_is_complete_first(text, stops):
    cutter = Cutter(stops)
    passed = "".join(cutter.add(bytes([byte])) for byte in text.encode()) + cutter.rest()
    found = [(text.find(stop) + len(stop), text.find(stop)) for stop in stops if stop in text]
    assert (passed, cutter.stopped) == (text[: min(found)[1]] if found else text, bool(found))
