"""Statistics over scores from 0 to 1, one a question. An undefined figure is None."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import stats

Values = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 10_000
BINS = 10
FEWEST_CHANGES = 6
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
    """Which test gave p. The interval is always the bootstrap's."""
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
    return _middle(_resampled_means(known)) if known.size > 1 else None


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
    """The two-sided p is exact when answers are right or wrong, unless `bootstrap` is asked for."""
    both = ~np.isnan(scores + baseline)
    if not both.any():
        return None
    changes = (scores - baseline)[both]
    fixed, broken = int((changes > 0).sum()), int((changes < 0).sum())
    means = _resampled_means(changes)
    exact = not bootstrap and is_binary(scores[both]) and is_binary(baseline[both])
    p = _mcnemar_p(fixed, broken) if exact else _bootstrap_p(means)
    return Difference(
        baseline=name,
        delta=float(changes.mean()),
        ci95=_middle(means),
        p=p,
        fixed=fixed,
        broken=broken,
        distinguishable=p < 0.05 and fixed + broken >= FEWEST_CHANGES,
        test="mcnemar" if exact else "bootstrap",
        paired=changes.size,
    )


def _mcnemar_p(fixed: int, broken: int) -> float:
    """If neither method is better, each changed answer is as likely to be fixed as broken."""
    return float(stats.binomtest(fixed, fixed + broken).pvalue) if fixed + broken else 1.0


def _bootstrap_p(means: Values) -> float:
    tail = min(int((means <= 0).sum()), int((means >= 0).sum()))
    return min(1.0, 2 * (tail + 1) / (RESAMPLES + 1))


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
