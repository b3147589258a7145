"""From rows of logits to a token: fusion, the logits processors, then temperature, top-k and top-p."""

import random
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from collab_cli.engine.constraints import Matcher
from collab_cli.engine.request import Fusion, Sampling
from collab_cli.llama.context import Logits

LogitsProcessor = Callable[[Sequence[int], Logits], Logits]
"""Takes the tokens of the answer or thought so far. It returns a copy, as other samples share the row."""
_BLOCK = 512
_COLDEST = 1e-6


def softmax(logits: Logits) -> Logits:
    weights: Logits = logits - logits.max()
    np.exp(weights, out=weights)
    weights /= weights.sum()
    return weights


def log_probabilities(logits: Logits, tokens: Sequence[int], shares: Logits) -> NDArray[np.float64]:
    """`shares` is the softmax of `logits`. Only its largest value is used, which cannot have underflowed."""
    best = logits.argmax()
    logs: NDArray[np.float64] = logits[tokens].astype(np.float64) - logits[best] + np.log(shares[best])
    return logs


def fuse(rows: Sequence[Logits], weights: Sequence[float], fusion: Fusion) -> Logits:
    """The logits of the weighted mean of `rows`, taken over logits or over probabilities."""
    if len(rows) == 1:
        return rows[0]
    total = sum(weights)
    mean = np.zeros_like(rows[0])
    for row, weight in zip(rows, weights, strict=True):
        mean += (row if fusion == "logit" else softmax(row)) * np.float32(weight / total)
    if fusion == "prob":
        np.log(np.maximum(mean, np.finfo(np.float32).tiny), out=mean)
    return mean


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


def choose(logits: Logits, sampling: Sampling, stream: random.Random) -> int:
    """Nothing is sorted, as a vocabulary is large."""
    if sampling.temperature < _COLDEST:
        return int(logits.argmax())
    if 0 < sampling.top_k < logits.size:
        best = top(logits, sampling.top_k)
        return int(best[_nucleus(logits[best], sampling, stream)])
    return _nucleus(logits, sampling, stream)


def top(logits: Logits, count: int) -> NDArray[np.intp]:
    """The best `count` tokens. Each is at least the `count`-th best of the blocks' maxima; few others are."""
    if count * _BLOCK > logits.size:
        return np.flatnonzero(logits >= np.partition(logits, -count)[-count])
    maxima = np.maximum.reduceat(logits, np.arange(0, logits.size, _BLOCK))
    near = np.flatnonzero(logits >= np.partition(maxima, -count)[-count])
    return np.extract(logits[near] >= np.partition(logits[near], -count)[-count], near)


def _nucleus(logits: Logits, sampling: Sampling, stream: random.Random) -> int:
    """Draw from all tokens, and again if the likelier ones already hold `top_p`.

    That is exact, and its cost does not depend on the size of the nucleus.
    """
    weights = logits - logits.max()
    weights /= np.float32(sampling.temperature)
    np.exp(weights, out=weights)
    nucleus = sampling.top_p * float(weights.sum())
    while True:
        token = _draw(weights, stream)
        if sampling.top_p >= 1 or weights[token] == 1:
            return token
        weights *= weights > weights[token]
        if float(weights.sum()) < nucleus:
            return token


def _draw(weights: Logits, stream: random.Random) -> int:
    """A block of tokens first and then one within it, as a running sum over all of them is slow."""
    blocks = np.add.reduceat(weights, np.arange(0, weights.size, _BLOCK))
    start = _BLOCK * _pick(blocks, stream)
    return start + _pick(weights[start : start + _BLOCK], stream)


def _pick(weights: Logits, stream: random.Random) -> int:
    bounds = weights.cumsum(dtype=np.float64)
    return int(bounds.searchsorted(stream.random() * bounds[-1], side="right"))
