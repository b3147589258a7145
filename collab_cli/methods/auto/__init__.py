"""The default method: for each form of answer, the way that was measured to be best."""

from collab_cli.engine.request import Task
from collab_cli.methods.auto.reading import read
from collab_cli.methods.auto.reasoning import choose, reason
from collab_cli.methods.auto.recall import recall
from collab_cli.methods.fields import with_checks
from collab_cli.methods.long_answer import write
from collab_cli.methods.method import PROMPTS, Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Trace


def auto(problem: Problem) -> Task[Trace]:
    if problem.corpus:
        return (yield from read(problem))
    if problem.long:
        return (yield from write(problem)).replace(route="long")
    if problem.question.choices:
        return (yield from choose(problem))
    if problem.question.kind == "number":
        return (yield from reason(problem))
    return (yield from recall(problem))


AUTO = Method(
    "auto",
    auto,
    baselines=("chat", "origin", "cot", "direct"),
    settings=("effort", "fusion", "stop", "force_answer", "pool"),
    prompts=(*PROMPTS, "route", "decide", "fact", "chain", "chain-choice", "recall", "opening", "facts"),
    revision="4",
    full_replies="by request",
    reads=True,
    quotes_steps=True,
    decides_labels=True,
    finds_own_form=True,
    weighs_chains=True,
    fills=with_checks,
)
