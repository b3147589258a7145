"""Long prompts are read a slice in each step, so that the samples beside them go on."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from collab_cli.engine.cache import Want
from collab_cli.engine.sample import Sample

Key = tuple[int, int]
"""A model, and with separate contexts the prompt's place in its request."""


class Lane(NamedTuple):
    key: Key
    want: Want


def sliced(
    lanes: Mapping[Sample, Sequence[Lane]], cached: Callable[[Lane], int], budget: int
) -> dict[Sample, Sequence[Lane]]:
    """Each sample's own lanes if `budget` covers what they have to read, or else slices, which want no rows.

    The shortest go first, since that makes the mean wait least. The first in `lanes` that has anything
    to read always gets a little, so that short prompts cannot hold it up for ever.
    """
    starts = {lane: cached(lane) for lane in {lane for own in lanes.values() for lane in own}}

    def unread(sample: Sample) -> int:
        return sum(lane.want.known - starts[lane] for lane in lanes[sample])

    first, least = next(filter(unread, lanes), None), budget // 4
    planned = dict(lanes)
    read: dict[tuple[Lane, ...], Sequence[Lane]] = {}
    for sample in sorted(filter(unread, lanes), key=unread):
        if (own := tuple(lanes[sample])) not in read:
            allowed = max(budget, least if sample is first else 0)
            whole = unread(sample) <= allowed and all(starts[lane] >= lane.want.fixed for lane in own)
            read[own], cost = (own, unread(sample)) if whole else _slices(own, starts, allowed)
            budget -= cost
        planned[sample] = read[own]
    return planned


def _slices(lanes: Sequence[Lane], starts: Mapping[Lane, int], budget: int) -> tuple[list[Lane], int]:
    """And the tokens in them. A slice ends with the fixed prefix, which can then be kept by itself."""
    slices, spent = [], 0
    for lane in lanes:
        want, start = lane.want, starts[lane]
        end = min(want.fixed if start < want.fixed else want.known, start + budget - spent)
        if end > start:
            slices.append(Lane(lane.key, want.cut(end)))
            spent += end - start
        # The next lanes are likely to have the same prefix, and can then copy it.
        if start < want.fixed:
            break
    return slices, spent
