"""A value that the model wrote under a schema's grammar, and how sure it was of each part."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from collab_cli.engine.request import Completion
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.schemas.shape import Place
from collab_cli.schemas.values import Part, UnfitError, at, loaded, parts

if TYPE_CHECKING:
    from collab_cli.schemas.schema import Schema


@dataclass(frozen=True)
class Draft:
    value: Any
    """With null for each optional key that is to be left out."""
    sureness: dict[Place, float]
    completion: Completion
    starts: dict[Place, str]
    """For each field outside a list, what the model had written before its value."""
    fluency: dict[Place, float] = field(default_factory=dict)
    """The geometric mean of each part's tokens' probabilities, where `sureness` has the least."""


def drafts_of(completions: Sequence[Completion], schema: "Schema", vocabulary: Vocabulary) -> list[Draft]:
    """Those that are whole and valid. If none is, the first one's fault is raised."""
    drafts, faults = [], []
    for completion in completions:
        try:
            drafts.append(_draft(completion, schema, vocabulary))
        except UnfitError as fault:
            faults.append(fault)
    if not drafts:
        raise faults[0]
    return drafts


def _draft(completion: Completion, schema: "Schema", vocabulary: Vocabulary) -> Draft:
    if completion.looped and completion.finish != "stop":
        raise UnfitError(
            "The model kept repeating itself before the value was whole; limit the schema's lengths."
        )
    if completion.finish != "stop":
        raise UnfitError("The output was cut off before the value was whole; raise --max-tokens or --ctx.")
    value = loaded(completion.text)
    schema.validated(value)
    pieces = [vocabulary.piece(step.token) for step in completion.steps]
    written, ends = b"".join(pieces) or completion.text.encode(), np.array(list(accumulate(map(len, pieces))))
    # The lanes' mean is low where they disagree.
    probabilities = np.array([step.probabilities.mean() for step in completion.steps])

    def tokens_of(part: Part) -> NDArray[np.float64]:
        """With the marks on either side. Of a list only the end counts, and of a number no trailing zero."""
        own = at(value, part.place)
        start, end = part.end - 1 if isinstance(own, list | dict) else max(0, part.start - 1), part.end
        if isinstance(own, float):
            end = part.start + len(written[part.start : part.end].rstrip(b"0").rstrip(b".")) - 1
        first, last = ends.searchsorted([start, end], side="right")
        return probabilities[first : last + 1] if last >= first and len(probabilities) > first else np.ones(1)

    found = parts(written)
    outside_lists = [part for part in found if all(isinstance(step, str) for step in part.place)]
    starts = {part.place: written[: part.start].decode().rstrip() for part in outside_lists}
    tokens = {part.place: tokens_of(part) for part in found}
    sureness = {place: float(own.min()) for place, own in tokens.items()}
    fluency = {place: float(own.prod() ** (1 / own.size)) for place, own in tokens.items()}
    return Draft(value, sureness, completion, starts, fluency)
