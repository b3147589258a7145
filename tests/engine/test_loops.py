"""An endless repetition is ended, and repetition that has a purpose is not."""

import re

import pytest
from engine.test_text import THINKER, reply

from collab_cli.engine.loops import ANSWER_SPAN, THOUGHT_SPAN, LoopDetector


def loops(text):
    """With a word or a mark for a token, which gives more tokens than most vocabularies do."""
    detector, numbers = LoopDetector(ANSWER_SPAN), {}
    for piece in re.findall(r" ?[A-Za-z]+|.|\n", text):
        detector.add(numbers.setdefault(piece, len(numbers)))
        if detector.found:
            return True
    return False


PARAGRAPH = " ".join(f"This is sentence {number} of a long paragraph." for number in range(30)) + "\n\n"


@pytest.mark.parametrize(
    "text",
    [
        "hello\n" * 100,
        "I will not talk in class.\n" * 50,
        "-" * 200,
        "".join(f"| {row} | 0 | 0 | 0 | yes |\n" for row in range(300)),
        "".join(f"    assert f({number}) is None\n" for number in range(300)),
        "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0],\n" * 10,
        PARAGRAPH * 3,
    ],
    ids=range(7),
)
def test_repetition_with_a_purpose_is_left_alone(text):
    assert not loops(text)


@pytest.mark.parametrize("unit", ["!", " and so", "这是因为天空是蓝色的。", PARAGRAPH], ids=range(4))
def test_a_loop_of_any_period_is_found(unit):
    assert loops("A sound beginning. " + unit * 600)


@pytest.mark.parametrize("watched", [False, True])
def test_a_looping_answer_is_ended_only_on_request(scripted, watched):
    completion = reply(scripted({"\n\n": "a", "a": "b", "b": "a"}), max_tokens=600, stop_on_loop=watched)
    assert (len(completion.text), completion.finish) == (ANSWER_SPAN if watched else 600, "length")
    assert completion.looped == watched


def test_a_looping_thought_is_closed_and_the_answer_follows(scripted):
    model = scripted(THINKER | {"Hmm, Lyon?": "Hmm, Lyon?"})
    completion = reply(model, think=True, thought_tokens=2000, stop_on_loop=True)
    assert (completion.text, completion.finish, completion.looped) == ("Paris", "stop", True)
    assert completion.thought.count("Lyon") == THOUGHT_SPAN
