"""Statistics over scores from 0 to 1, one a question. An undefined figure is None."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import optimize, special, stats

Values = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 10_000
BINS = 10
_TAIL = 0.025
_FEWEST_CHANGES = 6
"""With fewer, even changes that all go one way have an exact p above 0.05, whatever a bootstrap says."""


class Difference(BaseModel):
    """Scores against those of a baseline, on the `paired` questions that have both."""

    baseline: str
    delta: float
    ci95: Interval
    p: float
    fixed: int
    broken: int
    distinguishable: bool
    test: Literal["mcnemar", "bootstrap"]
    """Which test gave p and the interval. The interval leaves out 0 exactly when p is below 0.05."""
    paired: int


@dataclass(frozen=True)
class Bins:
    """The confidence bins that hold any answers."""

    confidence: Values
    accuracy: Values
    count: Values


def mean(values: Values) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else None


def count(values: Values) -> int:
    return int(np.isfinite(values).sum())


def is_binary(values: Values) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def interval(values: Values) -> Interval | None:
    """95% for the mean: Wilson's when answers are right or wrong, and a bootstrap when they are shares."""
    known = values[~np.isnan(values)]
    if is_binary(known):
        return wilson(int(known.sum()), known.size) if known.size else None
    if known.size < 2:
        return None
    if np.ptp(known) == 0:
        # A bootstrap of equal shares has no width.
        right = known.sum()
        return wilson(int(right), known.size)[0], wilson(int(np.ceil(right)), known.size)[1]
    return _middle(_resampled_means(known))


def clustered_interval(tallies: Values) -> Interval | None:
    """95% for a share of tries, from a row (right, tries) a question. Whole questions are resampled."""
    right, tries = tallies.T
    shares = right / tries
    # A bootstrap of equal shares has no width, and one of single tries is cruder than Wilson's interval.
    if np.ptp(shares) == 0 or (tries == 1).all():
        return interval(shares)
    sums = _resampled_sums(tallies)
    return _middle(sums[:, 0] / sums[:, 1])


def wilson(right: int, total: int) -> Interval:
    low, high = stats.binomtest(right, total).proportion_ci(method="wilson")
    return float(low), float(high)


def difference(scores: Values, baseline: Values, name: str, *, bootstrap: bool = False) -> Difference | None:
    """The two-sided test is exact when answers are right or wrong, unless `bootstrap` is asked for."""
    both = ~np.isnan(scores + baseline)
    if not both.any():
        return None
    changes = (scores - baseline)[both]
    delta, fixed, broken = float(changes.mean()), int((changes > 0).sum()), int((changes < 0).sum())
    exact = not bootstrap and is_binary(scores[both]) and is_binary(baseline[both])
    p, (low, high) = _mcnemar(fixed, broken, changes.size) if exact else _bootstrap(changes)
    if p < 2 * _TAIL and fixed + broken < _FEWEST_CHANGES:
        exact = True
        p, (exact_low, exact_high) = _mcnemar(fixed, broken, changes.size)
        low, high = min(low, exact_low), max(high, exact_high)
    return Difference(
        baseline=name,
        delta=delta,
        ci95=(low, high),
        p=p,
        fixed=fixed,
        broken=broken,
        distinguishable=p < 2 * _TAIL,
        test="mcnemar" if exact else "bootstrap",
        paired=changes.size,
    )


def _mcnemar(fixed: int, broken: int, paired: int) -> tuple[float, Interval]:
    """If neither method is better, each changed answer is as likely to be fixed as broken."""
    p = float(stats.binomtest(fixed, fixed + broken).pvalue) if fixed + broken else 1.0
    return p, (_least_gain(fixed, broken, paired), -_least_gain(broken, fixed, paired))


def _least_gain(fixed: int, broken: int, paired: int) -> float:
    """The lower limit of Fay and Lumbard's interval (Statistics in Medicine, 2021), which SciPy lacks.

    The gain is the share of answers that change, times the lead of fixes among them. Each of the two has a
    beta distribution, as in Clopper and Pearson's interval, and the limit is a quantile of their product.
    """
    changed, same = fixed + broken, paired - fixed - broken
    if not fixed:
        return -float(special.betaincinv(changed + 1, same, 1 - _TAIL)) if same else -1.0
    # This is the exact test, and it alone decides on which side of 0 the limit lies.
    gains = special.betainc(fixed, broken + 1, 0.5) < _TAIL
    levels = (np.arange(200) + 0.5) / 200
    if gains:
        shares = special.betaincinv(changed, same + 1, levels)
    else:
        shares = special.betaincinv(changed + 1, same, levels) if same else np.ones(1)

    def excess(gain: float) -> float:
        return float(
            special.betainc(fixed, broken + 1, np.clip((1 + gain / shares) / 2, 0, 1)).mean() - _TAIL
        )

    return float(optimize.brentq(excess, 0, 1 if gains else -1))


def _bootstrap(changes: Values) -> tuple[float, Interval]:
    """The limits are the resampled means at which p would cross 0.05."""
    means = np.sort(_resampled_means(changes))
    tail = min(int((means <= 0).sum()), int((means >= 0).sum()))
    edge = int(_TAIL * (RESAMPLES + 1))
    return min(1.0, 2 * (tail + 1) / (RESAMPLES + 1)), (float(means[edge - 1]), float(means[-edge]))


def _resampled_means(values: Values) -> Values:
    return _resampled_sums(values) / values.size


def _resampled_sums(rows: Values) -> Values:
    """Drawing how often each distinct row recurs is the ordinary bootstrap, at a cost free of n."""
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    # In parts, to bound the memory when few values repeat.
    draws = (random.multinomial(len(rows), counts / len(rows), RESAMPLES // 10) for _ in range(10))
    sums = np.concatenate([draw @ distinct for draw in draws])
    # Thirds that cancel must come to exactly zero.
    return np.round(sums, 9)


def _middle(means: Values) -> Interval:
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def pearson(confidence: Values, correct: Values) -> float | None:
    if confidence.size < 2 or np.ptp(confidence) < 1e-9 or np.ptp(correct) < 1e-9:
        return None
    return float(stats.pearsonr(confidence, correct).statistic)


def auroc(score: Values, positive: Values) -> float | None:
    """The chance that a positive outscores a negative, with ties counting half."""
    high, low = score[positive == 1], score[positive == 0]
    if not (high.size and low.size and is_binary(positive)):
        return None
    return float(stats.mannwhitneyu(high, low, method="asymptotic").statistic / (high.size * low.size))


def reliability(confidence: Values, correct: Values) -> Bins:
    # Not linspace, whose 0.6000000000000001 would put three votes of five in the bin below.
    edges = np.arange(BINS + 1) / BINS
    size, claimed, right = (
        np.histogram(confidence, edges, weights=weights)[0] for weights in (None, confidence, correct)
    )
    used = size > 0
    return Bins(claimed[used] / size[used], right[used] / size[used], size[used].astype(float))


def calibration_error(confidence: Values, correct: Values) -> float | None:
    """The mean gap between confidence and accuracy over bins of equal width, weighted by their size."""
    if not confidence.size:
        return None
    bins = reliability(confidence, correct)
    return float(np.average(np.abs(bins.confidence - bins.accuracy), weights=bins.count))


def selective_accuracy(confidence: Values, correct: Values) -> tuple[Values, Values]:
    """For each distinct confidence, highest first: how many answers reach it, and their accuracy."""
    _, rank = np.unique(-confidence, return_inverse=True)
    answered = np.bincount(rank).cumsum(dtype=float)
    return answered, np.bincount(rank, weights=correct).cumsum() / answered
