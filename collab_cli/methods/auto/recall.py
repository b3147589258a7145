"""`auto` for a fact: the likely answers are ranked under the question and under what the model recites.

A recitation puts the question in the form in which a model learned its facts: as running text. The model
writes something, which gives a prompt whose next words are the answer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from collab_cli.answers import extract, normalise
from collab_cli.engine.request import Completion, Prompt, Request, Task, TooLongError
from collab_cli.methods.problem import MASK, Problem
from collab_cli.methods.self_collab import wording
from collab_cli.methods.trace import Output, Trace, Wording
from collab_cli.methods.tuning import HOPELESS_FACT, OPENING_WEIGHT, PLAUSIBLE_RIVAL, RECALL_WEIGHT, SURE_FACT

_MOST_BEGINNINGS = 6
_SPARE_TOKENS = 6
"""A rival may be this much longer than the first answer. One that runs on is a sentence."""
_RECALL_TOKENS = 48
_LONGEST_TO_OPEN = 14
"""Words in a question that the model can still turn into an opening."""


@dataclass
class Candidate:
    """One answer in all its spellings."""

    completion: Completion
    """The spelling that was found first."""
    probabilities: NDArray[np.float64]
    """Of the whole answer and its ending there: under the question, and then under each other prompt."""


@dataclass(frozen=True)
class Recitation:
    text: str
    prompt: Prompt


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


def rival_request(first: Completion, *prompts: Prompt) -> Request:
    request = first.request
    most = min(request.max_tokens, len(first.tokens) + _SPARE_TOKENS)
    return replace(request, prompts=[*request.prompts, *prompts], max_tokens=most, on_text=None)


def rivals(first: Completion) -> Task[list[Completion]]:
    """The answers that begin with the next likeliest tokens."""
    request = replace(rival_request(first), ranked=True)
    [beginnings] = yield [replace(request, max_tokens=1, samples=range(_MOST_BEGINNINGS))]
    chances = [_whole_probability(beginning) for beginning in beginnings]
    plausible = sum(chance > PLAUSIBLE_RIVAL * max(chances) for chance in chances)
    [found] = yield [replace(request, samples=range(1, plausible))]
    return found


def rank(
    problem: Problem, answers: Sequence[Completion], prompts: Sequence[Prompt]
) -> Task[tuple[list[Candidate], list[Completion]]]:
    """The best first, by the weighted sum of log-probabilities, and the completions that this took.

    Each of `answers` has the question as its first prompt. Only the first of them may be cut off.
    """
    spellings: dict[str, tuple[str, Completion]] = {}
    for answer in answers:
        if (form := _form(answer)) and (answer.finish == "stop" or answer is answers[0]):
            spellings.setdefault(answer.text, (form, answer))
    lines = [problem.prompter.template.encode(f" {text}\n") for text in spellings]
    replies = yield [
        Request([prompt], 1, continuation=line, stop=("\n",)) for line in lines for prompt in prompts
    ]
    scored = [completion for [completion] in replies]
    under_others = np.reshape([_whole_probability(one) for one in scored], (len(lines), len(prompts)))
    merged: dict[str, Candidate] = {}
    for (form, answer), others in zip(spellings.values(), under_others, strict=True):
        nothing = np.full(1 + len(prompts), np.finfo(float).tiny)
        candidate = merged.setdefault(form, Candidate(answer, nothing))
        candidate.probabilities += [_whole_probability(answer), *others]
    weights = [1, *(prompt.weight for prompt in prompts)]
    return sorted(merged.values(), key=lambda one: -np.dot(weights, np.log(one.probabilities))), scored


def _form(answer: Completion) -> str:
    return normalise(extract(answer.text, "text") or "", "text")


def _whole_probability(completion: Completion) -> float:
    """Under its first prompt, with the token that ended it."""
    steps = filter(None, [*completion.steps, completion.stop_step])
    return math.prod(float(step.probabilities[0]) for step in steps)


def recite(problem: Problem) -> Task[tuple[list[Recitation], list[Completion]]]:
    """The recitations that came out well, and all that the model wrote for them."""
    problem.on_stage("Recalling")
    requests = [_recall_request(problem)]
    if problem.settings.effort == "high" or len(wording.words(problem.text)) <= _LONGEST_TO_OPEN:
        requests.append(_opening_request(problem))
    recalled, *opened = [completion for [completion] in (yield requests)]
    openings = filter(None, (_from_opening(problem, written) for written in opened))
    return [_from_facts(problem, recalled), *openings], [recalled, *opened]


def _recall_request(problem: Problem) -> Request:
    prompt = problem.prompter.plain("recall", problem.text, ("Question:", "Encyclopedia:"))
    return Request([prompt], _RECALL_TOKENS, stop=("\n",), scored=False)


def _from_facts(problem: Problem, recalled: Completion) -> Recitation:
    """The question, the facts that the model recalled, and "Answer:"."""
    prompt = recalled.request.prompts[0].extended(
        problem.prompter.template.encode(f" {recalled.text}\nAnswer:")
    )
    return Recitation(f"{problem.text} ({recalled.text})", replace(prompt, weight=RECALL_WEIGHT))


def _opening_request(problem: Problem) -> Request:
    prompt = problem.prompter.plain("opening", problem.text, ("Original:", "Rewritten:"))
    most = 2 * (len(prompt.tokens) - prompt.fixed)
    return Request([prompt], most, stop=("\n",), check=lambda text: MASK[0] not in text, scored=False)


def _from_opening(problem: Problem, written: Completion) -> Recitation | None:
    """The question as a sentence that breaks off before the answer; None if the model wrote no such one."""
    opening, blank, _ = (part.strip() for part in written.text.partition(MASK[0]))
    if not (opening and blank) or opening[-1] in ".?!":
        return None
    facts = problem.prompter.prompts["facts"]
    lines = [facts.instruction, *(f"{start} {answer}" for start, answer in facts.examples), ""]
    prompt = problem.prompter.template.completion("\n".join(lines), opening)
    return Recitation(f"{opening} …", replace(prompt, weight=OPENING_WEIGHT))
