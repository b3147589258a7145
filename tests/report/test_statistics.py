from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from collab_cli.analysis import statistics
from collab_cli.report.layout import change_span


def paired(fixed, broken, same):
    new = np.array([1.0] * fixed + [0.0] * broken + [1.0] * same)
    old = np.array([0.0] * fixed + [1.0] * broken + [1.0] * same)
    return new, old


def test_interval_is_wilsons():
    assert statistics.interval(np.array([1.0] * 8 + [0.0] * 2)) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert statistics.interval(np.zeros(10)) == pytest.approx((0, 0.2775), abs=1e-4)


def test_resampling_counts_agrees_with_scipys_bootstrap():
    new, old = paired(14, 7, 179)
    found = statistics.difference(new, old, "old", bootstrap=True)
    reference = stats.bootstrap([new - old], np.mean, method="percentile", rng=1)
    assert (found.delta, found.fixed, found.broken) == (0.035, 14, 7)
    assert found.ci95 == pytest.approx(tuple(reference.confidence_interval), abs=0.006)
    assert found.p == pytest.approx(2 * (reference.bootstrap_distribution <= 0).mean(), abs=0.02)


@pytest.mark.parametrize(
    ("counts", "distinguishable"),
    [
        ((17, 2, 181), True),
        ((2, 17, 181), True),
        ((14, 9, 177), False),
        ((3, 0, 0), False),
        ((0, 0, 9), False),
    ],
)
def test_verdicts(counts, distinguishable):
    assert statistics.difference(*paired(*counts), "old").distinguishable is distinguishable


@pytest.mark.parametrize(
    ("fixed", "broken", "p"), [(6, 0, 2 / 64), (0, 5, 2 / 32), (7, 1, 18 / 256), (4, 4, 1), (0, 0, 1)]
)
def test_right_and_wrong_answers_get_the_exact_p(fixed, broken, p):
    found = statistics.difference(*paired(fixed, broken, 100), "old")
    assert (found.test, found.p, found.distinguishable) == ("mcnemar", pytest.approx(p), p < 0.05)


def test_shares_get_the_bootstraps_p():
    found = statistics.difference(np.full(6, 0.5), np.zeros(6), "old")
    assert (found.test, found.p < 0.001, found.distinguishable) == ("bootstrap", True, True)


def test_too_few_changes_for_a_bootstrap_get_the_exact_test():
    found = statistics.difference(np.full(3, 0.5), np.zeros(3), "old")
    assert (found.test, found.p, found.distinguishable) == ("mcnemar", 0.25, False)


def assert_agrees(found):
    """In the figures, and as a table shows them."""
    for low, high in (found.ci95, map(float, change_span(found.ci95).split(" to "))):
        assert (low > 0 or high < 0) == found.distinguishable == (found.p < 0.05), found
    assert found.ci95[0] - 1e-9 <= found.delta <= found.ci95[1] + 1e-9


def test_the_exact_interval_agrees_with_the_verdict():
    near_the_edge = [(fixed, 100, 50_000) for fixed in range(128, 134)]
    for counts in [*product(range(13), range(7), (0, 31)), *near_the_edge][1:]:
        assert_agrees(statistics.difference(*paired(*counts), "old"))
        assert_agrees(statistics.difference(*reversed(paired(*counts)), "old"))


def test_the_bootstraps_interval_agrees_with_the_verdict():
    random = np.random.default_rng(0)
    for _ in range(80):
        size, steps = random.integers(1, 30), random.choice([1, 3])
        new, old = (random.binomial(steps, chance, size) / steps for chance in (0.65, 0.45))
        assert_agrees(statistics.difference(new, old, "old", bootstrap=True))


def test_the_exact_interval_holds_the_true_gain_95_times_in_100():
    size = 12
    counts = [(a, b, size - a - b) for a in range(size + 1) for b in range(size + 1 - a)]
    low, high = np.array([statistics.difference(*paired(*each), "old").ci95 for each in counts]).T
    for fixes, breaks in product((0.01, 0.1, 0.3, 0.49), repeat=2):
        chances = stats.multinomial.pmf(counts, size, [fixes, breaks, 1 - fixes - breaks])
        assert chances[(low <= fixes - breaks) & (fixes - breaks <= high)].sum() >= 0.95


def test_on_a_large_run_the_exact_interval_is_the_usual_one():
    exact, resampled = (statistics.difference(*paired(900, 700, 8400), "old", bootstrap=b) for b in (0, 1))
    assert exact.ci95 == pytest.approx(resampled.ci95, abs=0.0005)


def test_calibration_error_by_hand():
    # 0.6 and 0.65 share a bin (gap 0.125); 0.55 and 1 are alone (gaps 0.55 and 0).
    error = statistics.calibration_error(np.array([0.55, 0.6, 0.65, 1]), np.array([0.0, 1, 0, 1]))
    assert error == pytest.approx((0.55 + 2 * 0.125) / 4)


def test_tied_confidences_are_answered_together():
    answered, accuracy = statistics.selective_accuracy(np.array([0.5, 1, 1, 0.5]), np.array([0.0, 1, 1, 1]))
    assert (answered.tolist(), accuracy.tolist()) == ([2, 4], [1, 0.75])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 0.2, 0.5, 1]), st.booleans()), min_size=1, max_size=20))
def test_auroc_agrees_with_scikit_learn(answers):
    confidence, correct = np.array(answers, dtype=float).T
    expected = pytest.approx(roc_auc_score(correct, confidence)) if np.ptp(correct) else None
    assert statistics.auroc(confidence, correct) == expected
