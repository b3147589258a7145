"""When a vote has enough samples."""

from collections.abc import Sequence
from math import comb

_SURE = 0.95


def settled(first: int, second: int, left: int, rule: str) -> bool:
    """Given the two largest counts and the samples left to draw."""
    if rule == "none" or not left:
        return not left
    return first - second > left or (rule == "adaptive" and _leader_is_majority(first, second) >= _SURE)


def next_wave(counts: Sequence[int], left: int, rule: str) -> int:
    """The fewest further samples that could settle the vote, so that none is drawn beyond the stop."""
    first, second, *_ = [*sorted(counts, reverse=True), 0, 0]
    return next(wave for wave in range(left + 1) if settled(first + wave, second, left - wave, rule))


def _leader_is_majority(first: int, second: int) -> float:
    """P(Beta(first + 1, second + 1) > 1/2), after Aggarwal et al. 2023. For whole counts it is this sum."""
    draws = first + second + 1
    return 1 - sum(comb(draws, heads) for heads in range(second + 1)) / (1 << draws)
