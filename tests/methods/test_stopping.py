from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from collab_cli.methods.self_consistency import next_wave, settled

VOTES = st.lists(st.sampled_from(["a", "a", "a", "b", "c", None]), min_size=1, max_size=20)


def counts(votes):
    return Counter(filter(None, votes))


def drawn(votes, rule):
    used = 0
    while wave := next_wave(list(counts(votes[:used]).values()), len(votes) - used, rule):
        used += wave
    return used


def test_the_adaptive_rule_is_the_beta_rule():
    for second in range(8):
        for first in range(second, 20):
            assert settled(first, second, 100, "adaptive") == (beta.sf(0.5, first + 1, second + 1) >= 0.95)


@given(VOTES)
def test_exact_stopping_never_changes_the_winner(votes):
    early, full = counts(votes[: drawn(votes, "exact")]), counts(votes)
    assert min(early, key=lambda v: (-early[v], v), default=0) == min(
        full, key=lambda v: (-full[v], v), default=0
    )


@pytest.mark.parametrize("rule", ["none", "exact", "adaptive"])
@given(votes=VOTES)
def test_waves_stop_where_drawing_one_by_one_would(rule, votes):
    def is_settled(used):
        first, second, *_ = [*sorted(counts(votes[:used]).values(), reverse=True), 0, 0]
        return settled(first, second, len(votes) - used, rule)

    assert drawn(votes, rule) == next(filter(is_settled, range(len(votes) + 1)))
