"""Logits processors: penalties, biases and constraints, between fusion and the choice of a token.

Each function here gives the processors for one setting, and none where that changes nothing.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from collab_cli.engine.constraints import Matcher
from collab_cli.llama.context import Logits
from collab_cli.models import Sampling

LogitsProcessor = Callable[[Sequence[int], Logits], Logits]
"""Takes the tokens of the answer or thought so far. It returns a copy, as other samples share the row."""


def penalised(sampling: Sampling) -> list[LogitsProcessor]:
    presence, frequency = sampling.presence_penalty, sampling.frequency_penalty
    repetition = sampling.repetition_penalty

    def process(written: Sequence[int], logits: Logits) -> Logits:
        tokens, counts = np.unique(np.array(written, np.intp), return_counts=True)
        own, logits = logits[tokens], logits.copy()
        logits[tokens] = np.where(own > 0, own / repetition, own * repetition) - presence - frequency * counts
        return logits

    return [process] if (presence, frequency, repetition) != (0, 0, 1) else []


def biased(bias: Mapping[int, float]) -> list[LogitsProcessor]:
    tokens, amounts = np.array(list(bias), np.intp), np.array(list(bias.values()), np.float32)

    def process(written: Sequence[int], logits: Logits) -> Logits:
        logits = logits.copy()
        logits[tokens] += amounts
        return logits

    return [process] if bias else []


def constrained(matcher: Matcher | None, end_of_turn: int) -> list[LogitsProcessor]:
    """Where the answer may end, its ending gets the probability of every token that does not lead on.

    A model ends a label with a line break or a full stop as readily as with the end of its turn.
    """
    if matcher is None:
        return []

    def process(written: Sequence[int], logits: Logits) -> Logits:
        allowed = matcher.allowed()
        allowed = allowed[allowed != end_of_turn]
        masked = np.full_like(logits, -np.inf)
        masked[allowed] = logits[allowed]
        if matcher.may_end:
            others = np.delete(logits, allowed)
            masked[end_of_turn] = others.max() + np.log(np.exp(others - others.max()).sum())
        return masked

    return [process]
