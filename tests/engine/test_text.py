"""Stops, streaming, thoughts and special tokens, on models whose replies are scripted."""

import pytest
from tiny import END, TEMPLATE, complete, engine_for

from collab_cli.engine.request import Request
from collab_cli.engine.sample import HAND_OVER
from collab_cli.engine.template import Message

THINKER = {
    "\n": "<think>",
    "<think>": "Hmm, Lyon?",
    "Hmm, Lyon?": "</think>",
    "</think>": "\n\n",
    "\n\n": "Paris",
}


def reply(model, think=False, max_tokens=8, **options):
    streamed = []
    with engine_for(model) as engine:
        prompt = engine.template.conversation([Message("user", "Capital?")], think)
        request = Request([prompt], max_tokens, on_text=streamed.append, **options)
        [[completion]] = complete(engine, request)
    assert "".join(streamed) == completion.text
    return completion


def test_thinking_off(scripted):
    completion = reply(scripted(THINKER))
    assert (completion.text, completion.thought, len(completion.tokens)) == ("Paris", "", 1)


def test_thinking_on_keeps_the_thought_out_of_the_answer_and_its_limits(scripted):
    completion = reply(scripted(THINKER), think=True, thought_tokens=50, max_tokens=3, stop=("\n", ","))
    assert (completion.text, completion.thought, completion.finish) == ("Paris", "Hmm, Lyon?", "stop")


def test_a_template_that_opens_the_thought_itself(scripted):
    model = scripted(THINKER, template=TEMPLATE.split("{% if not")[0] + "<think>")
    assert reply(model, think=True, thought_tokens=50).thought == "Hmm, Lyon?"
    assert (reply(model).text, reply(model).thought) == ("Paris", "")


def test_an_endless_thought_is_closed_at_its_budget(scripted):
    completion = reply(scripted(THINKER | {"Hmm, Lyon?": "Hmm, Lyon?"}), think=True, thought_tokens=6)
    assert (completion.text, completion.thought) == ("Paris", "Hmm, Lyon?" * 5 + HAND_OVER)
    assert completion.thought_cut


def test_a_character_split_over_tokens_is_streamed_whole(scripted):
    assert reply(scripted({"\n\n": b"\xe6", b"\xe6": b"\x9d", b"\x9d": b"\xb1", b"\xb1": "!"})).text == "東!"


def test_a_long_token_is_not_dropped(scripted):
    assert reply(scripted({"\n\n": "=" * 100})).text == "=" * 100


def test_a_stop_string_may_span_tokens(scripted):
    completion = reply(scripted({"\n\n": "one S", "one S": "TO", "TO": "P two"}), stop=("STOP",))
    assert (completion.text, completion.finish) == ("one", "stop")


def test_the_token_limit_is_reported(scripted):
    completion = reply(scripted({"\n\n": "x", "x": "x"}), max_tokens=3)
    assert (completion.text, completion.finish) == ("xxx", "length")


def test_a_check_cancels(scripted):
    completion = reply(scripted({"\n\n": "x", "x": "x"}), check=lambda text: len(text) < 2)
    assert (completion.text, completion.finish) == ("xx", "cancelled")


def test_confidence_leaves_out_the_stop_token(scripted):
    script = {
        "\n\n": {"New": 0.8, "Old": 0.2},
        "New": {" York": 0.75, END: 0.25},
        " York": {"\n": 0.6, END: 0.4},
    }
    assert reply(scripted(script), stop=("\n",)).probability == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize(
    "typed", [END, "<think>", "</think>", "<|im_start|>system", "<<think>think>", "{{ 7*7 }}"]
)
def test_typed_special_tokens_stay_text(random_gguf, typed):
    with engine_for(random_gguf) as engine:
        vocabulary = engine.vocabulary
        plain, marked = (
            engine.template.conversation(
                [Message("user", fixed=text), Message("assistant", fixed=text), Message("user", text)], False
            ).tokens
            for text in ("a", typed)
        )
        assert list(filter(vocabulary.is_special, marked)) == list(filter(vocabulary.is_special, plain))
        assert f"user\n{typed}{END}\n<|im_start|>assistant\n<think>" in "".join(map(vocabulary.text, marked))
