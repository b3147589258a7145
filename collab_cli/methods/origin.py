"""The baseline: the question alone, answered greedily."""

from dataclasses import replace

from collab_cli.engine.request import Task
from collab_cli.methods.choices import decide_choice, trace_of_choice
from collab_cli.methods.fields import from_one_prompt
from collab_cli.methods.long_answer import write
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.passages import find, is_unknown, not_found, reading_prompt
from collab_cli.methods.trace import Trace, Wording


def origin(problem: Problem) -> Task[Trace]:
    if problem.long:
        return (yield from write(problem))
    if problem.corpus:
        return (yield from _read_together(problem))
    if problem.question.labels:
        outcome = yield from decide_choice(problem, lanes=1)
        return trace_of_choice(outcome.probabilities, outcome.completions)
    return (yield from problem.once(short_answer))


def short_answer(problem: Problem) -> Task[Trace]:
    [answers] = yield [replace(problem.request(problem.text), on_text=problem.stage("Answering"))]
    return Trace.of(answers, wordings=[Wording(text=problem.text, weight=1)], shared_as="origin")


def _read_together(problem: Problem) -> Task[Trace]:
    """The best passages in one prompt. It is not offered "unknown", which would lower a baseline."""
    problem.on_stage("Reading")
    if not (passages := find(problem)):
        return not_found()
    [answers] = yield [problem.line_request([reading_prompt(problem, passages)])]
    return (
        not_found(passages, answers) if is_unknown(answers[0].text) else Trace.of(answers, passages=passages)
    )


ORIGIN = Method(
    "origin",
    origin,
    baselines=(),
    settings=("fusion",),
    full_replies="by request",
    reads=True,
    decides_labels=True,
    fills=from_one_prompt,
)
