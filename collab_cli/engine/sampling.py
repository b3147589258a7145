"""Choosing a token: temperature, then top-k, then top-p. Nothing is sorted."""

import random

import numpy as np
from numpy.typing import NDArray

from collab_cli.llama.context import Logits
from collab_cli.models import Sampling

_BLOCK = 512
_COLDEST = 1e-6


def choose(logits: Logits, sampling: Sampling, stream: random.Random) -> int:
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
