"""The baseline: the question alone, answered greedily."""

from dataclasses import replace

from collab_cli.engine.request import Task
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Trace, Wording


def origin(problem: Problem) -> Task[Trace]:
    problem.on_stage("Answering")
    [answers] = yield [replace(problem.request(problem.text), on_text=problem.on_text)]
    return Trace.of(answers, wordings=[Wording(text=problem.text, weight=1)], shared_as="origin")


ORIGIN = Method("origin", origin, baselines=(), settings=("fusion",))
