"""SELF-COLLAB (Guo, Zhao and Yoshinaga), and its baseline that decodes each wording alone."""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.engine.request import Completion, Task
from collab_cli.methods.fields import from_each_wording, in_lockstep
from collab_cli.methods.long_answer import write_fused
from collab_cli.methods.method import PROMPTS, Method
from collab_cli.methods.origin import short_answer
from collab_cli.methods.problem import Problem
from collab_cli.methods.self_collab.lanes import read_apart
from collab_cli.methods.self_collab.paraphrase import Rewording, reword
from collab_cli.methods.settings import Settings
from collab_cli.methods.trace import Trace, Wording

_SETTINGS = (
    *("paraphrases", "paraphrases_from", "attempts", "paraphrase_temperature", "paraphrase_top_p"),
    *("filters", "fusion"),
)
_PROMPTS = (*PROMPTS, "paraphrase", "paraphrase-cloze")


def paraavg(problem: Problem) -> Task[Trace]:
    """Each wording alone."""
    found = yield from problem.once(reword)
    first = yield from problem.once(short_answer)
    others = yield [problem.request(wording) for wording in found.wordings[1:]]
    return _trace([*first.completions, *(answer for [answer] in others)], found, [1] * len(found.wordings))


def collab(problem: Problem) -> Task[Trace]:
    """All wordings in lockstep, or with documents all passages."""
    if problem.corpus:
        return (yield from read_apart(problem))
    found = yield from problem.once(reword)
    if problem.long:
        trace = yield from write_fused(problem, found.wordings, found.attempts)
        return trace.replace(rejected=found.rejected)
    on_text = problem.stage(f"Answering with {len(found.wordings)} wordings")
    others = len(found.wordings) - 1
    weights = [max(1, others * _favours_question(problem.settings))] + [1] * others
    prompts = [
        replace(problem.prompt(text), weight=weight)
        for text, weight in zip(found.wordings, weights, strict=True)
    ]
    [answers] = yield [replace(problem.short_request(prompts), on_text=on_text)]
    return _trace(answers, found, weights)


def _favours_question(settings: Settings) -> bool:
    """The model's paraphrases may ask something else, so together they count only as much as the question."""
    return not settings.preset and settings.paraphrases_from == "model"


def _trace(answers: Sequence[Completion], found: Rewording, weights: Sequence[int]) -> Trace:
    wordings = [
        Wording(text=text, weight=weight / sum(weights))
        for text, weight in zip(found.wordings, weights, strict=True)
    ]
    return Trace.of(answers, found.attempts, wordings=wordings, rejected=found.rejected)


PARAAVG = Method("paraavg", paraavg, "mean", settings=_SETTINGS, prompts=_PROMPTS, fills=from_each_wording)
COLLAB = Method(
    "collab",
    collab,
    settings=_SETTINGS,
    prompts=_PROMPTS,
    variant=lambda settings: "+half" * _favours_question(settings),
    full_replies="by request",
    reads=True,
    fills=in_lockstep,
)
