"""The default method: it chooses a route by the kind of question."""

from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.auto.arithmetic import is_arithmetic
from collab_cli.methods.auto.reading import read_as_needed
from collab_cli.methods.auto.reasoning import can_add_thought, reason
from collab_cli.methods.auto.recall import recall
from collab_cli.methods.auto.rotation import rotate
from collab_cli.methods.long_answer import write
from collab_cli.methods.method import PROMPTS, Method
from collab_cli.methods.origin import origin
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import missing_names
from collab_cli.methods.reading.passages import with_passages
from collab_cli.methods.trace import Trace

_ROTATIONS = {"low": 2, "normal": 4, "high": 26}
_SURE_SHARE = 0.8


def auto(problem: Problem) -> Task[Trace]:
    question, settings = problem.question, problem.settings
    if not question.choices and is_arithmetic(problem.text, question.kind == "number"):
        return (yield from reason(problem))
    if settings.think:
        return (yield from problem.once(origin)).replace(route="thinking")
    if question.choices:
        return (yield from choose(problem))
    return (yield from recall(problem))


def choose(problem: Problem) -> Task[Trace]:
    """Letters first. Only a model that can think is known to do better by reasoning where it is unsure."""
    effort = problem.settings.effort
    first = yield from rotate(problem, _ROTATIONS[effort])
    sure = first.route != "labels" and (first.outputs[0].probability or 0) >= _SURE_SHARE
    if sure or effort == "low" or not can_add_thought(problem):
        return first
    try:
        reasoned = yield from reason(problem)
    except TooLongError:
        return first
    completions = [*first.completions, *reasoned.completions]
    found = predict(reasoned, "choice", problem.question.choices, problem.settings.pool)
    return (reasoned if found.votes else first).replace(completions=completions)


def read(problem: Problem) -> Task[Trace]:
    """The result of a sum stands in no passage, so it is worked out by a vote with the passages in view."""
    if is_arithmetic(problem.text):
        open_book, passages = yield from problem.once(with_passages)
        if passages and not missing_names(problem.text, passages):
            return (yield from auto(open_book)).replace(passages=passages)
    return (yield from read_as_needed(problem))


def write_long(problem: Problem) -> Task[Trace]:
    return (yield from write(problem)).replace(route="long")


AUTO = Method(
    "auto",
    auto,
    baselines=("chat", "origin", "cot", "direct"),
    settings=("effort", "fusion", "stop", "force_answer", "pool"),
    prompts=(*PROMPTS, "chain", "chain-choice", "recall", "opening", "facts"),
    revision="3",
    read=read,
    write=write_long,
    weighs_chains=True,
)
