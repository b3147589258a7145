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
    return _trace([*first.completions, *(answer for [answer] in others)], found)


def collab(problem: Problem) -> Task[Trace]:
    """All wordings in lockstep, or with documents all passages."""
    if problem.corpus:
        return (yield from read_apart(problem))
    found = yield from problem.once(reword)
    if problem.long:
        trace = yield from write_fused(problem, found.wordings, found.attempts)
        return trace.replace(rejected=found.rejected)
    on_text = problem.stage(f"Answering with {len(found.wordings)} wordings")
    [answers] = yield [replace(problem.request(*found.wordings), on_text=on_text)]
    return _trace(answers, found)


def _trace(answers: Sequence[Completion], found: Rewording) -> Trace:
    wordings = [Wording(text=text, weight=1 / len(found.wordings)) for text in found.wordings]
    return Trace.of(answers, found.attempts, wordings=wordings, rejected=found.rejected)


PARAAVG = Method("paraavg", paraavg, "mean", settings=_SETTINGS, prompts=_PROMPTS, fills=from_each_wording)
COLLAB = Method(
    "collab",
    collab,
    settings=_SETTINGS,
    prompts=_PROMPTS,
    full_replies="by request",
    reads=True,
    fills=in_lockstep,
)
