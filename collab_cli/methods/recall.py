"""`auto` for a free-text question: two views of it may each propose a better answer than its own."""

import math
import re
from dataclasses import dataclass, replace

from collab_cli.answers import extract, normalise
from collab_cli.engine.request import Completion, Task, TooLongError
from collab_cli.methods import landmarks, views
from collab_cli.methods.case import Case
from collab_cli.methods.ensemble import origin
from collab_cli.methods.short import free_request
from collab_cli.methods.work import Outcome, Output, Wording, Work

_HOPELESS, _SURE = 0.02, 0.85
"""Outside these probabilities of the first answer, a view hardly ever mends it."""
_LEAST_PLAUSIBLE = 1 / 20
"""The question alone must give a proposal this share of the probability that it gave its own answer."""
_LONGEST_TO_OPEN = 14
"""Words in a question that the model can still turn into an opening."""
_OFFERS_OPTIONS = re.compile(r"(?i)\b(?:or|ou|oder|o|between|entre)\b|どちら|どっち|还是")


@dataclass(frozen=True)
class _Candidate:
    completion: Completion
    wordings: list[Wording]

    @property
    def form(self) -> str:
        return normalise(extract(self.completion.text, "text") or "", "text")

    @property
    def plausibility(self) -> float:
        """The probability, under the question alone, of this answer and of its ending there."""
        completion = self.completion
        if not completion.text:
            return 0
        steps = filter(None, [*completion.steps, completion.stop_step])
        return math.prod(step.probabilities[0] for step in steps) * (
            1 if completion.finish == "stop" else 1e-3
        )


def recall(case: Case) -> Task[Outcome]:
    first = yield from case.once(origin)
    [plain] = first.spent
    if case.kit.settings.effort != "high" and plain.text and not _HOPELESS <= plain.probability < _SURE:
        return replace(first, route="sure" if plain.probability >= _SURE else "guess")
    try:
        return (yield from _challenge(case, first))
    except TooLongError:
        return replace(first, route="no room")


def _challenge(case: Case, first: Outcome) -> Task[Outcome]:
    effort, question, [plain] = case.kit.settings.effort, case.question.question, first.spent
    opens = effort == "high" or (effort == "normal" and len(landmarks.words(question)) <= _LONGEST_TO_OPEN)
    case.on_stage("Recalling")
    [recalled], *rest = yield [views.recall_request(case), *([views.opening_request(case)] if opens else [])]
    opened = [written for [written] in rest]
    seen = [
        views.recall_view(case, recalled),
        *filter(None, (views.opening_view(case, one) for one in opened)),
    ]
    case.on_stage("Answering")
    replies = yield [free_request(case, [plain.request.prompts[0], view.prompt]) for view in seen]
    own = _Candidate(plain, first.work.wordings)
    proposals = [
        _Candidate(reply, _wordings(question, view)) for view, [reply] in zip(seen, replies, strict=True)
    ]
    better = [one for one in proposals if _replaces(own, one, question)]
    chosen = max(better, key=lambda one: one.completion.probability, default=own)
    output = Output.of(chosen.completion)
    output.probability = _confidence(
        own, chosen, proposals, views.recalled_probability(case, recalled, output.text)
    )
    others = {one.form: one.completion.text for one in [own, *proposals] if one.form not in ("", chosen.form)}
    shown = chosen if better else next((one for one in proposals if one.form == own.form), own)
    work = Work(outputs=[output], wordings=shown.wordings, candidates=list(others.values()))
    spent = [plain, recalled, *opened, *(one.completion for one in proposals)]
    return Outcome("auto", work, spent, "recall")


def _wordings(question: str, view: views.View) -> list[Wording]:
    total = 1 + view.prompt.weight
    return [
        Wording(text=question, weight=1 / total),
        Wording(text=view.text, weight=view.prompt.weight / total),
    ]


def _replaces(own: _Candidate, proposal: _Candidate, question: str) -> bool:
    """A view knows more facts, and the question's own prompt knows better what kind of thing is wanted."""
    echoes = f" {proposal.form} " in f" {normalise(question, 'text')} " and not _OFFERS_OPTIONS.search(
        question
    )
    new = proposal.form not in ("", own.form)
    return new and not echoes and proposal.plausibility > _LEAST_PLAUSIBLE * own.plausibility


def _confidence(
    own: _Candidate, chosen: _Candidate, proposals: list[_Candidate], recalled: float | None
) -> float:
    """A view that agrees counts, and so does how sure the model was when it wrote the answer as a fact."""
    agreeing = sum(one.form == chosen.form for one in proposals)
    support = own.completion.probability * (1 + agreeing) / (1 + len(proposals))
    return support if recalled is None else math.sqrt(support * recalled)
