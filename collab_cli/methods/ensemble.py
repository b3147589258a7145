"""SELF-COLLAB (Guo, Zhao and Yoshinaga) and its two baselines."""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.case import Case
from collab_cli.methods.paraphrase import reword
from collab_cli.methods.short import short_prompt, short_request
from collab_cli.methods.work import Outcome, Output, Rejection, Wording, Work


def fused_request(case: Case, wordings: Sequence[str]) -> Request:
    return short_request(case, [short_prompt(case, wording) for wording in wordings])


def origin(case: Case) -> Task[Outcome]:
    """The question alone."""
    case.on_stage("Answering")
    wordings = [case.question.question]
    [answers] = yield [replace(fused_request(case, wordings), on_text=case.on_text)]
    return Outcome("origin", _work(answers, wordings, []), answers)


def paraavg(case: Case) -> Task[Outcome]:
    """Each wording alone."""
    found = yield from case.once(reword)
    first = yield from case.once(origin)
    others = yield [fused_request(case, [wording]) for wording in found.wordings[1:]]
    answers = [*first.spent, *(answer for [answer] in others)]
    work = _work(answers, found.wordings, found.rejected)
    return Outcome("paraavg", work, [*found.attempts, *answers])


def collab(case: Case) -> Task[Outcome]:
    """All wordings in lockstep."""
    found = yield from case.once(reword)
    case.on_stage(f"Answering with {len(found.wordings)} wordings")
    [answers] = yield [replace(fused_request(case, found.wordings), on_text=case.on_text)]
    return Outcome("collab", _work(answers, found.wordings, found.rejected), [*found.attempts, *answers])


def _work(answers: Sequence[Completion], wordings: Sequence[str], rejected: list[Rejection]) -> Work:
    return Work(
        outputs=[Output.of(answer) for answer in answers],
        wordings=[Wording(text=text, weight=1 / len(wordings)) for text in wordings],
        rejected=rejected,
    )
