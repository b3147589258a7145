"""A choice question under several rotations of its options, since models favour some letters."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from collab_cli.answers import letter
from collab_cli.engine.request import Completion, Prompt, Request, Task, TooLongError
from collab_cli.llama import Tokens
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output, Trace

_NAMES_OTHERS = re.compile(
    r"(?i)\b(?:above|below|preceding|(?:all|none|both) of these)\b|^\W*(?:all|none|both|neither)\W*$"
    r"|\b[a-e]\)? ?(?:and|or|nor|&) \(?[a-e]\b"
)
_TELLING = 1.25
"""Letters tell something if the first option's share is this many times an even one."""
_NO_QUESTION = "N/A"


def rotate(problem: Problem, most: int) -> Task[Trace]:
    """Each option's mean share of the letters' probability. Options that name others stay in place."""
    choices, count = problem.question.choices, len(problem.question.choices)
    turns = 1 if any(map(_NAMES_OTHERS.search, choices)) else min(most, count)
    shifts = [turn * count // turns for turn in range(turns)]
    lead, letters = problem.prompter.letters(count)
    prompts = [problem.prompt(problem.text, choices[s:] + choices[:s]).extended(lead) for s in shifts]
    problem.on_stage("Answering")
    scored = yield from _score([(prompt, (token,)) for prompt in prompts for token in letters])
    rows = [_shares(row) for row in _logs(scored).reshape(turns, count)]
    turned = [np.roll(row, shift) for row, shift in zip(rows, shifts, strict=True)]
    shares, route = np.mean(turned, axis=0), "rotations" if turns > 1 else "letters"
    by_place = turns > 1 and len({int(row.argmax()) for row in rows}) == 1
    if turns > 1 and (shares.max() * count < _TELLING or (by_place and turns < count)):
        with suppress(TooLongError):
            fit, more = yield from _fit_of_texts(problem)
            shares, route, scored = (
                _shares(fit + np.log(shares + 1e-9) * (turns == count)),
                "labels",
                scored + more,
            )
    ranked = [letter(index) for index in np.argsort(-shares, kind="stable")]
    output = Output(text=ranked[0], finish="stop", tokens=1, probability=float(shares.max()))
    return Trace(outputs=[output], candidates=ranked[1:], completions=scored, route=route)


def _fit_of_texts(problem: Problem) -> Task[tuple[NDArray[np.float64], list[Completion]]]:
    """For a model that picks a letter by its place. Neither score favours an option that is common.

    One is how much the question raises an option's probability, and the other how likely the option makes
    the question.
    """
    template, choices = problem.prompter.template, problem.question.choices
    texts = (problem.preamble + problem.text, _NO_QUESTION)
    asking = [template.completion("Question:", f" {text}\nAnswer:") for text in texts]
    pairs = [(prompt, template.encode(f" {choice}")) for prompt in asking for choice in choices]
    question = template.encode(f" {problem.text}")
    pairs += [(template.completion("Category:", f" {choice}\nText:"), question) for choice in choices]
    scored = yield from _score(pairs)
    asked, prior, reverse = _logs(scored).reshape(3, -1)
    return (asked - prior + reverse) / 2, scored


def _score(pairs: Sequence[tuple[Prompt, Tokens]]) -> Task[list[Completion]]:
    replies = yield [Request([prompt], 1, continuation=tokens) for prompt, tokens in pairs]
    return [completion for [completion] in replies]


def _logs(scored: Sequence[Completion]) -> NDArray[np.float64]:
    tiny = np.finfo(float).tiny
    return np.array([sum(np.log(step.probabilities[0] + tiny) for step in one.steps) for one in scored])


def _shares(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(logs - float(np.logaddexp.reduce(logs)))
