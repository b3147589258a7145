"""SELF-COLLAB over documents: a lane for each passage, in place of a lane for each wording."""

from dataclasses import replace

import numpy as np

from collab_cli.answers import extract
from collab_cli.engine.request import Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import support
from collab_cli.methods.reading.passages import (
    MOST_DOUBT,
    best_guess,
    doubt_request,
    find,
    gave_up,
    not_found,
    reading_prompt,
)
from collab_cli.methods.trace import Trace, Wording

_RELEVANCE = 4
"""A lane's weight has its share of the best search score to this power."""


def read_apart(problem: Problem) -> Task[Trace]:
    """Most lanes lack the answer, so each is weighed by its match, and against its saying "unknown"."""
    if not (passages := find(problem)):
        return not_found()
    problem.on_stage(f"Reading {len(passages)} passages")
    prompts = [reading_prompt(problem, [passage]) for passage in passages]
    scores = np.array([passage.score for passage in passages]) + 1e-3
    weights, doubts = (scores / scores.max()) ** _RELEVANCE, []
    if not problem.settings.think:
        [doubts] = yield [doubt_request(problem, prompts)]
        doubt = doubts[0].steps[0].probabilities
        if doubt.min() > MOST_DOUBT:
            return not_found(passages, doubts)
        weights *= np.maximum(1 - doubt, 1e-3)
    weights /= weights.sum()
    lanes = [replace(prompt, weight=float(weight)) for prompt, weight in zip(prompts, weights, strict=True)]
    *tried, answer = yield from best_guess(problem.line_request(lanes))
    if gave_up(answer) or not support(extract(answer.text, "text") or "", problem.text, passages):
        return not_found(passages, [*doubts, *tried, answer])
    wordings = [
        Wording(text=passage.title, weight=lane.weight) for passage, lane in zip(passages, lanes, strict=True)
    ]
    return Trace.of([answer], [*doubts, *tried], passages=passages, wordings=wordings)
