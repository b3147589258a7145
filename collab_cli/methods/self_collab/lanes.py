"""SELF-COLLAB over documents: a lane for each passage, in place of a lane for each wording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collab_cli.answers import extract
from collab_cli.engine.request import Prompt, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import support
from collab_cli.methods.reading.passages import UNKNOWN, find, is_unknown, not_found, reading_prompt
from collab_cli.methods.trace import Trace, Wording

_RELEVANCE = 4
"""A lane's weight has its share of the best search score to this power."""
_MOST_DOUBT = 0.5
"""A passage lacks the answer if the model is likelier than this to say "unknown"."""


def read_apart(problem: Problem) -> Task[Trace]:
    """Most lanes lack the answer, so each is weighed by its match, and against its saying "unknown"."""
    if not (passages := find(problem)):
        return not_found()
    problem.on_stage(f"Reading {len(passages)} passages")
    prompts = [reading_prompt(problem, [passage], "read-check") for passage in passages]
    scores = np.array([passage.score for passage in passages]) + 1e-3
    weights, doubts = (scores / scores.max()) ** _RELEVANCE, []
    if not problem.settings.think:
        [doubts] = yield [_doubt_request(problem, prompts)]
        doubt = doubts[0].steps[0].probabilities
        if doubt.min() > _MOST_DOUBT:
            return not_found(passages, doubts)
        weights *= np.maximum(1 - doubt, 1e-3)
    weights /= weights.sum()
    lanes = [replace(prompt, weight=float(weight)) for prompt, weight in zip(prompts, weights, strict=True)]
    request = problem.line_request(lanes)
    [tried] = yield [request]
    if is_unknown(tried[0].text) and not problem.settings.think:
        # One lane has an answer, as was just checked, and the others outweighed it.
        tried += (yield [replace(request, ranked=True, samples=range(1, 2))])[0]
    answer = extract(tried[-1].text, "text") or ""
    if is_unknown(answer) or not (problem.purpose == "yesno" or support(answer, problem.sought, passages)):
        return not_found(passages, [*doubts, *tried])
    wordings = [
        Wording(text=passage.title, weight=lane.weight) for passage, lane in zip(passages, lanes, strict=True)
    ]
    return Trace.of(tried[-1:], [*doubts, *tried], passages=passages, wordings=wordings)


def _doubt_request(problem: Problem, prompts: Sequence[Prompt]) -> Request:
    """Scores how likely each prompt's answer is to begin as "unknown" does."""
    word = UNKNOWN if prompts[0].opens_reply else f" {UNKNOWN}"
    return Request(prompts, 1, continuation=problem.prompter.template.encode(word)[:1])
