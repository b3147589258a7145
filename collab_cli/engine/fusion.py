"""Several prompts' logits become one distribution."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from collab_cli.engine.request import Fusion
from collab_cli.llama.context import Logits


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
