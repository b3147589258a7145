"""`auto` for a fact: the likely answers are ranked under the question and under what the model recites."""

from dataclasses import replace

from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.auto.ranking import rank, rival_request, rivals
from collab_cli.methods.auto.recitation import recite
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output, Trace, Wording
from collab_cli.methods.tuning import HOPELESS_FACT, SURE_FACT


def recall(problem: Problem) -> Task[Trace]:
    request = problem.line_request([problem.prompt(problem.text, "fact")])
    [[plain]] = yield [replace(request, on_text=problem.stage("Answering"))]
    first = Trace.of([plain], wordings=[Wording(text=problem.text, weight=1)])
    if problem.settings.think:
        return first.replace(route="thinking")
    if (
        problem.settings.effort != "high"
        and plain.text
        and not HOPELESS_FACT <= plain.probability < SURE_FACT
    ):
        return first.replace(route="sure" if plain.probability >= SURE_FACT else "guess")
    try:
        return (yield from _challenge(problem, first))
    except TooLongError:
        return first.replace(route="no room")


def _challenge(problem: Problem, first: Trace) -> Task[Trace]:
    [plain] = first.completions
    answers = [plain, *(yield from rivals(plain))]
    alone = problem.settings.effort == "low" or problem.history
    recited, written = ([], []) if alone else (yield from recite(problem))
    problem.on_stage("Answering")
    # At equal weight a recitation can lead to an answer that the question alone does not reach.
    proposals = yield [rival_request(plain, replace(one.prompt, weight=1)) for one in recited]
    answers += [proposal for [proposal] in proposals]
    ranked, scored = yield from rank(problem, answers, [one.prompt for one in recited])
    completions, route = [*answers, *written, *scored], "recall" if recited else "likeliest"
    if not ranked:
        return first.replace(completions=completions, route=route)
    best, *others = ranked
    output = Output.of(best.completion)
    output.probability = min(1, float(best.probabilities.mean()))
    weighted = [(problem.text, 1.0), *((one.text, one.prompt.weight) for one in recited)]
    total = sum(weight for _, weight in weighted)
    return Trace(
        outputs=[output],
        wordings=[Wording(text=text, weight=weight / total) for text, weight in weighted],
        candidates=[other.completion.text for other in others],
        completions=completions,
        route=route,
    )
