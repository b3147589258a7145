"""The default method: it chooses a route by the kind of question."""

from dataclasses import replace

from collab_cli.engine.request import Task
from collab_cli.methods.arithmetic import is_arithmetic
from collab_cli.methods.case import Case
from collab_cli.methods.consistency import sc
from collab_cli.methods.ensemble import origin
from collab_cli.methods.recall import recall
from collab_cli.methods.rotation import rotate
from collab_cli.methods.verdict import VOTING_ROUTE
from collab_cli.methods.work import Outcome

_CHAINS = {"low": 3, "normal": 10, "high": 20}
_ROTATIONS = {"low": 2, "normal": 4, "high": 26}


def auto(case: Case) -> Task[Outcome]:
    question, settings = case.question, case.kit.settings
    if not question.choices and is_arithmetic(question.question, question.kind == "number"):
        outcome = yield from sc(case, _CHAINS[settings.effort], settings.stop or "adaptive")
        return replace(outcome, route=VOTING_ROUTE)
    if settings.think:
        return replace((yield from case.once(origin)), route="thinking")
    if question.choices:
        return (yield from rotate(case, _ROTATIONS[settings.effort]))
    return (yield from recall(case))
