"""The confidence from which rows are right as often as the user asked, judged from a random sample.

The surest k rows of the sample are tested for growing k, until a test fails. Such a fixed sequence of tests
spends its risk only once. There are two sequences, so that a few sure mistakes do not stop both.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import stats

RISK = 0.05
"""The chance that the rows above a threshold are right less often than was promised."""
_STARTS = (0.0, 0.5)
"""The share of the sample at which each sequence begins."""
_MOST_ROWS = 5000


def find_threshold(
    confidence: NDArray[np.float64], right: NDArray[np.bool_], precision: float, others: int
) -> float | None:
    """The lowest that the sample supports for the `others`, the rows of the table outside it."""
    order = np.argsort(-confidence, kind="stable")
    ranked, ratio = confidence[order], max(others, 1) / max(len(order), 1)
    sizes = list(_sizes(len(order), precision, ratio))
    passed = []
    for start in _STARTS:
        for size in (size for size in sizes if size >= start * len(order)):
            taken = confidence >= ranked[size - 1]
            if not _passes(int((~right[taken]).sum()), int(taken.sum()), precision, ratio):
                break
            passed.append(float(ranked[size - 1]))
    return min(passed, default=None)


def rows_needed(
    confidence: NDArray[np.float64], right: NDArray[np.bool_], precision: float, others: int
) -> int | None:
    """About how large a sample would give a threshold, if it were like this one. None if none would."""
    total, order = len(right), np.argsort(-confidence, kind="stable")
    # The surest rows are judged by halves and wholes, since any few of them may be right by luck.
    rates = [(share, float((~right[order[: math.ceil(share * total)]]).mean())) for share in (0.5, 1.0)]
    size = total
    while size < min(_MOST_ROWS, total + others):
        size = math.ceil(size * 1.05 / 10) * 10
        ratio = max(total + others - size, 1) / size
        for share, rate in rates:
            taken = math.ceil(share * size)
            if rate < 1 - precision and _passes(math.ceil(rate * taken), taken, precision, ratio):
                return min(size, total + others)
    return None


def fewest_rows(precision: float) -> int:
    """The sample that will do for a large table if every row of it is right."""
    return math.ceil(math.log(RISK / len(_STARTS), precision))


def _sizes(total: int, precision: float, ratio: float) -> Iterator[int]:
    """The fewest rows that pass with no mistake, with one, and so on; then all. They depend on no result."""
    size = 0
    for wrong in count():
        sizes = range(size + 1, total)
        place = bisect_left(sizes, True, key=lambda taken: _passes(wrong, taken, precision, ratio))
        if place == len(sizes):
            break
        size = sizes[place]
        yield size
    if total:
        yield total


@lru_cache(maxsize=4096)
def _passes(wrong: int, taken: int, precision: float, ratio: float) -> bool:
    """Fisher's exact test: if the other rows broke the promise, would the sample have so few of the mistakes?

    For a large table this is the exact binomial test. For a small one it also allows for luck in the rest.
    """
    others = math.ceil(taken * ratio)
    too_many = math.floor((1 - precision) * others + 1e-9) + 1
    return bool(stats.hypergeom.cdf(wrong, taken + others, wrong + too_many, taken) <= RISK / len(_STARTS))
