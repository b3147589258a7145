"""Chunked prefill: a long prompt is computed a chunk in each step, so that the samples beside it go on."""

from collections.abc import Callable, Mapping, Sequence

from collab_cli.engine.cache import Lane
from collab_cli.engine.sample import Sample


def chunked(
    lanes: Mapping[Sample, Sequence[Lane]], cached: Callable[[Lane], int], budget: int
) -> dict[Sample, Sequence[Lane]]:
    """Each sample's own lanes if `budget` covers their prefill, or else chunks, which give no logits.

    The shortest go first, since that makes the mean wait least. The first in `lanes` that has anything
    to prefill always gets a little, so that short prompts cannot hold it up for ever.
    """
    starts = {lane: cached(lane) for lane in {lane for own in lanes.values() for lane in own}}

    def to_prefill(sample: Sample) -> int:
        return sum(lane.known - starts[lane] for lane in lanes[sample])

    first, least = next(filter(to_prefill, lanes), None), budget // 4
    planned = dict(lanes)
    plans: dict[tuple[Lane, ...], Sequence[Lane]] = {}
    for sample in sorted(filter(to_prefill, lanes), key=to_prefill):
        own = tuple(lanes[sample])
        if own not in plans:
            allowed = max(budget, least if sample is first else 0)
            whole = to_prefill(sample) <= allowed and all(starts[lane] >= lane.fixed for lane in own)
            plans[own], cost = (own, to_prefill(sample)) if whole else _chunks(own, starts, allowed)
            budget -= cost
        planned[sample] = plans[own]
    return planned


def _chunks(lanes: Sequence[Lane], starts: Mapping[Lane, int], budget: int) -> tuple[list[Lane], int]:
    """And the tokens in them. A chunk ends with the fixed prefix, which can then be kept by itself."""
    chunks, tokens = [], 0
    for lane in lanes:
        start = starts[lane]
        end = min(lane.fixed if start < lane.fixed else lane.known, start + budget - tokens)
        if end > start:
            chunks.append(lane.cut(end))
            tokens += end - start
        # The next lanes are likely to have the same prefix, and can then copy it.
        if start < lane.fixed:
            break
    return chunks, tokens
