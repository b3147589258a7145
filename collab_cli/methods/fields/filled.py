"""A typed answer with a confidence for each part: from a vote of drafts, and into a trace."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion
from collab_cli.methods.decide import Outcome
from collab_cli.methods.fields.draft import Draft
from collab_cli.methods.fields.quotes import quote
from collab_cli.methods.fields.source import Source
from collab_cli.methods.trace import FieldScore, Trace
from collab_cli.schemas.shape import Place, name_of
from collab_cli.schemas.values import at, normal_form, places

if TYPE_CHECKING:
    from collab_cli.schemas.schema import Schema

_NOT_IN_THE_TEXT = 0.5
"""A value that is not found in its text may be worked out from it, or be invented. It counts as a toss-up."""


@dataclass
class Filled:
    value: Any
    confidence: dict[Place, float]
    decisions: dict[Place, Outcome] = field(default_factory=dict)
    written: set[Place] = field(default_factory=set)
    """The fields that are not expected to stand in the text."""


def voted(drafts: Sequence[Draft], drawn: int, schema: "Schema") -> Filled:
    """Field by field. A confidence is the share of the samples `drawn` times the best one's sureness."""
    values = [draft.value for draft in drafts]
    value = _commonest(values)
    if not schema.allows(value):
        # Its fields depend on each other, so the samples vote as wholes.
        value = _plurality(values)
    confidence = {}
    for place in places(value):
        part = at(value, place)
        agreeing = [
            one
            for one in drafts
            if isinstance(part, dict) or normal_form(at(one.value, place)) == normal_form(part)
        ]
        confidence[place] = (
            len(agreeing) / drawn * max((one.sureness.get(place, 1) for one in agreeing), default=0)
        )
    return Filled(value, confidence)


def _commonest(values: Sequence[Any]) -> Any:
    objects = [value for value in values if isinstance(value, dict)]
    if 2 * len(objects) <= len(values):
        return _plurality(values)
    keys = Counter(key for one in objects for key in one)
    usual = [key for key, count in keys.items() if 2 * count > len(objects)]
    return {key: _commonest([one[key] for one in objects if key in one]) for key in usual}


def _plurality(values: Sequence[Any]) -> Any:
    votes = Counter(map(normal_form, values))
    return max(values, key=lambda value: votes[normal_form(value)])


def trace_of(
    source: Source, filled: Filled, answers: Sequence[Completion], also: Sequence[Completion]
) -> Trace:
    fields = _scores(source, filled)
    quotes = [_located(one.quote, source.passages) for one in fields.values() if one.quote]
    trace = Trace.of(answers, [*source.completions, *also], passages=source.passages, partial=source.partial)
    for output in trace.outputs:
        output.probability = None
    return trace.replace(
        value=json.dumps(source.sheet.schema.validated(filled.value), ensure_ascii=False),
        fields=fields,
        sources=list(dict.fromkeys(filter(None, quotes))),
        decisions={name_of(place): outcome for place, outcome in filled.decisions.items()},
    )


def bounded_by_parts(scores: dict[Place, FieldScore]) -> dict[Place, FieldScore]:
    """A list or an object is as sure as the least sure of its parts."""
    for place in sorted(filter(None, scores), key=len, reverse=True):
        whole = scores[place[:-1]]
        whole.confidence = min(whole.confidence, scores[place].confidence)
    return scores


def _scores(source: Source, filled: Filled) -> dict[str, FieldScore]:
    own = bounded_by_parts({place: _score(source, filled, place) for place in places(filled.value)})
    # The fields of an object that is null are null with it.
    for place, _ in source.sheet.schema.shape.columns():
        own.setdefault(
            place, own[next(place[:end] for end in reversed(range(len(place) + 1)) if place[:end] in own)]
        )
    return {
        name_of(place): score
        for place, score in own.items()
        if place or not (isinstance(filled.value, dict) and len(own) > 1)
    }


def _score(source: Source, filled: Filled, place: Place) -> FieldScore:
    sheet, value, found = source.sheet, at(filled.value, place), None
    shape, confidence = sheet.schema.shape.at(place), filled.confidence.get(place, 1.0)
    if value is None or isinstance(value, list) or shape.options:
        # What was not read may hold it, or more of it.
        confidence *= (
            source.partial.read / source.partial.total if source.partial and not shape.options else 1
        )
    elif not isinstance(value, dict):
        found = quote(
            value, sheet.text, f"{name_of(place)} {shape.description}", _beside(filled.value, place)
        )
        confidence *= 1 if found or not sheet.is_source or place in filled.written else _NOT_IN_THE_TEXT
    return FieldScore(confidence=min(1, max(0, confidence)), quote=found)


def _beside(value: Any, place: Place) -> list[Any]:
    """The other values of the same item of a list."""
    item = at(value, place[:-1])
    is_in_list = any(isinstance(step, int) for step in place)
    return (
        [part for key, part in item.items() if key != place[-1]]
        if is_in_list and isinstance(item, dict)
        else []
    )


def _located(text: str, passages: Sequence[Passage]) -> Quote | None:
    for passage in passages:
        if (start := passage.text.find(text)) >= 0:
            return passage.quote(start, start + len(text))
    return None
