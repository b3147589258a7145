"""A run's numbers as arrays, a row a question, without the texts."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from collab_cli.answers import Kind
from collab_cli.evaluation.records import Record, Result, Usage

_FIELDS = ("correct", "confidence", "f1", "contains", "tokens", "unparsed", "truncated", "forced", "tie")
_NO_RESULT = (math.nan,) * len(_FIELDS)

Columns = NDArray[np.void]
"""One method's results, by the names in _FIELDS. What a record lacks is NaN."""


class Row(BaseModel):
    """A Record less its raw outputs, which take most of the time to read."""

    id: str
    kind: Kind
    subject: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    results: dict[str, Result] = Field(default_factory=dict)
    error: str | None = None
    usage: Usage = Field(default_factory=Usage)


@dataclass(frozen=True)
class Scores:
    """Rows are in order of id, so that no figure depends on sharding or on which question ended first."""

    ids: list[str]
    labels: list[dict[str, str]]
    """What a question can be grouped by: its kind, its subject and its other columns."""
    methods: dict[str, Columns]
    errors: dict[str, str]
    usage: Usage

    def groups(self, label: str) -> dict[str, list[int]]:
        """The rows with each value of `label`; those without one are under ""."""
        rows: dict[str, list[int]] = {}
        for row, labels in enumerate(self.labels):
            rows.setdefault(labels.get(label, ""), []).append(row)
        return rows


def tabulate(records: Iterable[Row | Record], methods: Sequence[str]) -> Scores:
    ids, labels, errors = [], [], {}
    numbers, spent = array("d"), array("d")
    result_fields, usage_fields = attrgetter(*_FIELDS), attrgetter(*Usage.model_fields)
    for record in records:
        ids.append(record.id)
        subject = {"subject": record.subject} if record.subject else {}
        labels.append({**record.columns, "kind": record.kind, **subject})
        if record.error is not None:
            errors[record.id] = record.error
        spent.extend(usage_fields(record.usage))
        for name in methods:
            fields = result_fields(record.results[name]) if name in record.results else _NO_RESULT
            numbers.extend([math.nan if field is None else field for field in fields])
    order = sorted(range(len(ids)), key=ids.__getitem__)
    table = np.array(numbers).view([(field, float) for field in _FIELDS]).reshape(len(ids), len(methods))
    totals = np.array(spent).reshape(len(ids), len(Usage.model_fields))[order].sum(axis=0)
    return Scores(
        ids=[ids[row] for row in order],
        labels=[labels[row] for row in order],
        methods={name: table[order, column] for column, name in enumerate(methods)},
        errors=errors,
        usage=Usage.model_validate(dict(zip(Usage.model_fields, totals.tolist(), strict=True))),
    )


def rated(columns: Columns) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The confidence and the correctness of the answers that have both."""
    known = columns[~np.isnan(columns["confidence"] + columns["correct"])]
    return np.clip(known["confidence"], 0, 1), known["correct"]
