"""`auto` for a free-text question: its likely answers are ranked under the question and two views of it."""

from dataclasses import replace

from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.candidates import rank, rival_request, rivals
from collab_cli.methods.case import Case
from collab_cli.methods.ensemble import origin
from collab_cli.methods.views import write_views
from collab_cli.methods.work import Outcome, Output, Wording, Work

_HOPELESS, _SURE = 0.02, 0.85
"""Outside these probabilities of the first answer, further work hardly ever mends it."""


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
    [plain] = first.spent
    answers = [plain, *(yield from rivals(plain))]
    views, written = ([], []) if case.kit.settings.effort == "low" else (yield from write_views(case))
    case.on_stage("Answering")
    # At equal weight a view can lead to an answer that the question alone does not reach.
    proposals = yield [rival_request(plain, replace(view.prompt, weight=1)) for view in views]
    answers += [proposal for [proposal] in proposals]
    ranked, scored = yield from rank(case, answers, [view.prompt for view in views])
    spent, route = [*answers, *written, *scored], "recall" if views else "likeliest"
    if not ranked:
        return replace(first, spent=spent, route=route)
    best, *others = ranked
    output = Output.of(best.completion)
    output.probability = min(1, float(best.probabilities.mean()))
    weighted = [(case.question.question, 1.0), *((view.text, view.prompt.weight) for view in views)]
    total = sum(weight for _, weight in weighted)
    work = Work(
        outputs=[output],
        wordings=[Wording(text=text, weight=weight / total) for text, weight in weighted],
        candidates=[other.completion.text for other in others],
    )
    return Outcome("auto", work, spent, route)
