"""The default method: it chooses a route by the kind of question."""

from collab_cli.engine.request import Task
from collab_cli.methods.auto.arithmetic import is_arithmetic
from collab_cli.methods.auto.reading import read_as_needed
from collab_cli.methods.auto.reasoning import reason
from collab_cli.methods.auto.recall import recall
from collab_cli.methods.auto.rotation import rotate
from collab_cli.methods.long_answer import write
from collab_cli.methods.method import PROMPTS, Method
from collab_cli.methods.origin import origin
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import missing_names
from collab_cli.methods.reading.passages import with_passages
from collab_cli.methods.trace import Trace

_ROTATIONS = {"low": 2, "normal": 4, "high": 26}


def auto(problem: Problem) -> Task[Trace]:
    question, settings = problem.question, problem.settings
    if not question.choices and is_arithmetic(problem.text, question.kind == "number"):
        return (yield from reason(problem))
    if settings.think:
        return (yield from problem.once(origin)).but(route="thinking")
    if question.choices:
        return (yield from rotate(problem, _ROTATIONS[settings.effort]))
    return (yield from recall(problem))


def read(problem: Problem) -> Task[Trace]:
    """The result of a sum stands in no passage, so it is worked out by a vote with the passages in view."""
    if is_arithmetic(problem.text):
        open_book, passages = yield from problem.once(with_passages)
        if passages and not missing_names(problem.text, passages):
            return (yield from auto(open_book)).but(passages=passages)
    return (yield from read_as_needed(problem))


def write_long(problem: Problem) -> Task[Trace]:
    return (yield from write(problem)).but(route="long")


AUTO = Method(
    "auto",
    auto,
    baselines=("chat", "origin", "cot", "direct"),
    settings=("effort", "fusion", "stop", "force_answer", "pool"),
    prompts=(*PROMPTS, "chain", "recall", "opening", "facts"),
    revision="3",
    read=read,
    write=write_long,
    weighs_chains=True,
)
