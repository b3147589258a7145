"""`auto`'s routes for choices, with the test standing in for the model's replies."""

import numpy as np
import pytest
from tiny import NO_THINKING, TEMPLATE, engine_for

from collab_cli.data.question import Question
from collab_cli.engine.request import Completion, Step
from collab_cli.methods.auto import auto
from collab_cli.methods.auto.arithmetic import has_numeric_answer, is_arithmetic
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import make_settings


@pytest.fixture
def play(scripted):
    """Runs `auto`. `reply(prompt text, given text)` returns a text and each prompt's probability of it."""

    def run(question, reply, template=NO_THINKING, **settings):
        with engine_for(scripted({}, template=template)) as engine:

            def text(tokens):
                return "".join(map(engine.vocabulary.text, tokens))

            def complete(request):
                written, probability = reply(text(request.prompts[-1].tokens), text(request.continuation))
                step, stop = (Step(0, np.full(len(request.prompts), p), ()) for p in (probability, 1.0))
                return [Completion(request, written, "stop", (0,), "", [step], stop, ())] * len(
                    request.samples
                )

            task, replies = (
                auto(Problem(Prompter(engine, make_settings(**settings), load_prompts()), question)),
                None,
            )
            while True:
                try:
                    replies = [complete(request) for request in task.send(replies)]
                except StopIteration as end:
                    return end.value

    return run


def fond_of_a(prompt, given):
    """It likes the letter A more than it likes the right option."""
    return given, 0.05 + 0.4 * (given == "A") + 0.3 * (f"{given}. zinc" in prompt)


def test_rotations_cancel_a_liking_for_one_letter(play):
    trace = play(
        Question("", "Which is a metal?", "choice", choices=("neon", "air", "zinc", "ice")), fond_of_a
    )
    [output] = trace.outputs
    assert (trace.route, output.text, output.probability) == ("rotations", "C", pytest.approx(0.5))


@pytest.mark.parametrize("last", ["None of the above", "Both A and B", "(a) and (c)", "All"])
def test_options_that_name_others_are_not_rotated(play, last):
    trace = play(
        Question("", "Which is a metal?", "choice", choices=("neon", "air", "zinc", last)), fond_of_a
    )
    assert trace.route == "letters"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is 17 * 23?", True),
        ("what is 12-5", True),
        ("What is 15% of 80?", True),
        ("Ann has 3 bags of twelve pears. How many pears has she?", True),
        ("Combien font 6 × 7 ?", True),
        ("Who won the 1998-99 league?", False),
        ("How many people lived in Oslo between 1990 and 2000?", False),
        ("Which army used the 7.92×57mm cartridge?", False),
        ("what is 17x23", True),
        ("whats 144/12", True),
        ("what is half of 90", True),
        ("Who was US president from 1861 - 1865?", False),
        ("What is 9/11?", False),
        ("Who directed Apollo 13?", False),
        ("Who starred in 24/7?", False),
        ("Which battle was fought in the first half of 1942?", False),
        ("How many ships sank in the last quarter of 1917?", False),
        ("Who ruled in the second half of the 19th century?", False),
        ("What is half of 1942?", True),
    ],
)
def test_what_counts_as_arithmetic(question, expected):
    assert is_arithmetic(question) == expected


def test_arithmetic_may_have_an_answer_in_words():
    questions = ["Is 17 * 3 greater than 50?", "Which is larger, 2^10 or 10^3?", "What is 17 * 3?"]
    assert [(is_arithmetic(q), has_numeric_answer(q)) for q in questions] == [(True, False)] * 2 + [
        (True, True)
    ]


def fond_of_billing(prompt, given):
    """It picks the first letter whatever stands there. Of the labels it says "billing" most, on any text."""
    if len(given) == 1:
        return given, 0.9 if given == "A" else 0.05
    if prompt.startswith("Category"):
        return given, 0.01
    return given, (0.5 if given == " billing" else 0.01) * (9 if given == " bug" and "crash" in prompt else 1)


@pytest.mark.parametrize("effort", ["low", "normal"])
def test_a_model_that_picks_by_place_is_judged_by_the_labels_without_their_prior(play, effort):
    ticket = Question("", "It crashes.", "choice", choices=("billing", "bug", "feature request"))
    trace = play(ticket, fond_of_billing, effort=effort)
    assert (trace.route, trace.outputs[0].text) == ("labels", "B")


@pytest.mark.parametrize(
    ("share", "chain", "effort", "route", "answer"),
    [
        (0.9, "The answer is A.", "normal", "rotations", "B"),
        (0.7, "The answer is A.", "normal", "self-consistency", "A"),
        (0.7, "The answer is A.", "low", "rotations", "B"),
        (0.7, "Hm.", "normal", "rotations", "B"),
    ],
)
def test_a_model_that_can_think_reasons_where_its_letters_are_unsure(
    play, share, chain, effort, route, answer
):
    def reply(prompt, given):
        return (given, share if f"{given}. zinc" in prompt else 1 - share) if given else (chain, 1)

    question = Question("", "Which is a metal?", "choice", choices=("neon", "zinc"))
    trace = play(question, reply, TEMPLATE, effort=effort)
    assert (trace.route, predict(trace, "choice", question.choices, True).prediction) == (route, answer)
