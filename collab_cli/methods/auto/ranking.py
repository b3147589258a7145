"""Whole answers that the question's prompt finds likely, and their ranking under several prompts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from collab_cli.answers import extract, normalise
from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.tuning import PLAUSIBLE_RIVAL

_MOST_BEGINNINGS = 6
_SPARE_TOKENS = 6
"""A rival may be this much longer than the first answer. One that runs on is a sentence."""


@dataclass
class Candidate:
    """One answer in all its spellings."""

    completion: Completion
    """The spelling that was found first."""
    probabilities: NDArray[np.float64]
    """Of the whole answer and its ending there: under the question, and then under each other prompt."""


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
