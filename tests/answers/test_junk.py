import random
import time
from fractions import Fraction

import pytest

from collab_cli.answers import extract, normalise, parse_number, score, vote
from collab_cli.answers.numbers import spell

KINDS = ("text", "number", "choice")
PIECES = [
    "The answer is ", "Answer:", "not ", " but ", " or ", ". Wait, no, ", "\\boxed{", "\\frac{", "\\text{",
    "}{", "<think>", "</think>", "<answer>", "####", " is correct", "答えは", "です", "réponse est ", "iron",
    "option ", "first choice",
    "twenty", " million", "quatre-vingt", " and a half", "分の", "10^", "e99", ",000", "9" * 60,
    "\nQ:", "**", "\ud83d",
    *"ABEIab0123.,:;/-−+=^%$(){}[]*_'\"\\ \n\r\t\0万十〇½²①٣ßİıſKﷺ\u0301\u200b\ue000\ue105😀",
]  # fmt: skip


def junk(rng, most):
    return "".join(rng.choices(PIECES, k=rng.randrange(most)))


@pytest.mark.parametrize("kind", KINDS)
def test_any_text_gives_a_well_formed_answer_or_none(kind):
    rng = random.Random(0)
    questions = [["iron", junk(rng, 4), junk(rng, 4)] for _ in range(30)]
    for _ in range(1000):
        output, choices = junk(rng, 14), rng.choice(questions)
        answer = extract(output, kind, choices, stated=rng.random() < 0.2)
        if answer is None:
            continue
        assert score(vote([answer], kind).winner, [answer], kind).correct, output
        if kind == "choice":
            assert answer in ("A", "B", "C"), output
        if kind == "number" and parse_number(answer) is not None:
            assert normalise(answer, kind) == answer, output


def test_a_stated_number_comes_back_by_value():
    rng = random.Random(0)
    for _ in range(300):
        value = Fraction(rng.randint(-(10**9), 10**9), rng.choice([1, 1, 3, 7, 8, 100]))
        frame = rng.choice(
            ["The answer is {}.", "After 2 steps: \\boxed{{{}}}", "3 + 4 = 7\n#### {}", "So **{}**"]
        )
        assert parse_number(extract(frame.format(spell(value)), "number")) == value


def seconds(output):
    start = time.process_time()
    for kind in KINDS:
        vote([extract(output, kind, ["iron", "tin"])], kind)
    return time.process_time() - start


@pytest.mark.parametrize(
    "unit",
    [
        "1", "1,", " ", "\n", "*", "**a", "{", "\\boxed{", "\\frac{", "<think>", "the answer is ",
        "answer to ", "A, ", "no, ", "one ", "十", "\u0323\u0301", "a. It ", "\nQuestion:", '"',
        "\\boxed{1}, ", "$x", "\\text{a} ", "a. ",
        "(A) or ", '{"answer": "', "\nQ: a\nP: b", "<|channel|>final",
        "Check: 1. ", "Yes, ", "1 may ",
    ],
)  # fmt: skip
def test_time_grows_linearly(unit):
    short, long = (seconds(unit * (size // len(unit))) for size in (2_500, 20_000))
    # Quadratic work would take 64 times as long.
    assert long < 20 * short + 0.1


def test_an_answer_is_found_after_a_megabyte_of_junk():
    rng = random.Random(0)
    output = "".join(
        rng.choices([piece for piece in PIECES if "think" not in piece and "Q:" not in piece], k=260_000)
    )
    assert len(output.encode(errors="replace")) > 10**6
    assert extract(f"{output}\nThe answer is 18.", "number") == "18"
