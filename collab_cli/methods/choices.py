"""A choice question as a decision."""

import numpy as np
from numpy.typing import NDArray

from collab_cli.answers import letter
from collab_cli.answers.kinds import by_letter
from collab_cli.engine.request import Completion, Task
from collab_cli.methods.decide import Decision, Example, Outcome, decide
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output, Trace


def decide_choice(problem: Problem, lanes: int | None = None) -> Task[Outcome]:
    question = problem.question
    examples = [
        Example(shot.question, by_letter(shot.choices)[shot.answers[0]], shot.choices)
        for shot in problem.shots or ()
        if shot.choices
    ]
    decision = Decision(
        question.choices,
        question.instruction,
        question.meanings,
        "label" if question.labels else "decide",
        tuple(examples),
        problem.settings.system,
    )
    earlier = "".join(f"{asked}\n{reply}\n\n" for asked, reply in problem.history)
    problem.on_stage("Deciding")
    return (yield from decide(problem.prompter, decision, earlier + problem.preamble + problem.text, lanes))


def trace_of_choice(probabilities: NDArray[np.float64], completions: list[Completion]) -> Trace:
    best, *others = (letter(index) for index in np.argsort(-probabilities, kind="stable"))
    return Trace(
        outputs=[Output(text=best, finish="stop", tokens=1, probability=float(probabilities.max()))],
        candidates=others,
        probabilities=probabilities.tolist(),
        completions=list(completions),
    )
