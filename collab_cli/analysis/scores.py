"""A run's numbers as arrays, a row a question, without the texts."""

import json
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from collab_cli.answers import letter
from collab_cli.evaluation.records import Record, Result
from collab_cli.usage import Usage

_MOST_SHOWN = 26


class Confusion(BaseModel):
    labels: list[str]
    methods: dict[str, list[list[int]]]
    """A row for each gold label and a column for each predicted one. The last column is for no answer."""

    @property
    def is_large(self) -> bool:
        """Too large to show whole, and mostly zeros."""
        return len(self.labels) > _MOST_SHOWN


class ConfusionCounter:
    """Takes one record at a time, as a run's records need not fit in memory."""

    def __init__(self) -> None:
        self._labels: list[str] | None = None
        self._records = 0
        self._pairs: dict[str, Counter[tuple[str, str | None]]] = defaultdict(Counter)

    def add(self, record: Record) -> None:
        self._records += 1
        self._labels = record.choices if self._labels in (None, record.choices) else []
        for name, result in record.results.items() if self._labels and record.answers else ():
            # A mean over wordings has no one answer.
            if result.reading != "mean":
                gold = next((each for each in record.answers if each == result.prediction), record.answers[0])
                self._pairs[name][gold, result.prediction] += 1

    def table(self, methods: Sequence[str]) -> Confusion | None:
        if not self._labels or self._records < 2:
            return None
        letters = [letter(index) for index in range(len(self._labels))]
        counts = {
            name: [[self._pairs[name][gold, given] for given in [*letters, None]] for gold in letters]
            for name in methods
            if name in self._pairs
        }
        return Confusion(labels=self._labels, methods=counts) if counts else None


_FIELDS = (
    *("correct", "confidence", "f1", "contains", "tokens"),
    *("unparsed", "truncated", "forced", "tie", "thoughts_cut"),
    *("retrieved", "supported", "abstained"),
)
_MARKS = ("correct", "confidence", "invented")
_NO_RESULT = (math.nan,) * len(_FIELDS)

Columns = NDArray[np.void]
"""One method's results, by the names in _FIELDS. What a record lacks is NaN."""


@dataclass(frozen=True)
class Scores:
    """Rows are in order of id, so that no figure depends on sharding or on which question ended first."""

    ids: list[str]
    labels: list[dict[str, str]]
    """What a question can be grouped by: its kind, its subject and its other columns."""
    routes: list[str]
    """How each question was answered, by the methods that choose a route. Empty where none did."""
    open_book: list[bool]
    methods: dict[str, Columns]
    errors: dict[str, dict[str, str]]
    """For each question on which a method failed, the error of each that did."""
    unanswered: int
    """The questions with no result at all."""
    usage: Usage
    confusion: Confusion | None
    fields: list[str]
    """Of a run with a schema, those that have a gold."""
    marks: dict[str, Columns]
    """For each method, a row a question and a column for each of `fields`, by the names in _MARKS."""

    def with_confidence(self, method: str) -> Columns:
        """What a confidence is about: an answer, or with a schema each of its fields."""
        return self.marks[method] if self.fields else self.methods[method]

    def correct(self, method: str, ids: Sequence[str]) -> NDArray[np.float64]:
        """The method's score on each of these questions, or NaN where it has none."""
        known = dict(zip(self.ids, self.methods[method]["correct"], strict=True))
        return np.array([known.get(name, math.nan) for name in ids])

    def groups(self, label: str) -> dict[str, list[int]]:
        """The rows with each value of `label`; those without one are under ""."""
        return rows_by_value(labels.get(label, "") for labels in self.labels)


def rows_by_value(values: Iterable[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, value in enumerate(values):
        rows.setdefault(value, []).append(row)
    return rows


def tabulate(records: Iterable[Record], methods: Sequence[str]) -> Scores:
    ids, labels, routes, open_book, errors = [], [], [], [], {}
    numbers, spent, unanswered = array("d"), array("d"), 0
    result_fields, usage_fields = attrgetter(*_FIELDS), attrgetter(*Usage.model_fields)
    confusion = ConfusionCounter()
    field_names: list[str] = []
    marks = array("d")
    for record in records:
        confusion.add(record)
        ids.append(record.id)
        subject = {"subject": record.subject} if record.subject else {}
        labels.append({**record.columns, "kind": record.kind, **subject})
        routes.append(_route(record.results))
        open_book.append(record.open_book)
        if failures := record.failures(methods):
            errors[record.id] = failures
        unanswered += not record.results
        spent.extend(usage_fields(record.usage))
        if record.typed and record.answers:
            field_names = field_names or list(json.loads(record.answers[0]))
        marks.extend(_marks(record, methods, field_names))
        for name in methods:
            fields = result_fields(record.results[name]) if name in record.results else _NO_RESULT
            numbers.extend([math.nan if field is None else field for field in fields])
    order = sorted(range(len(ids)), key=ids.__getitem__)
    table = np.array(numbers).view([(field, float) for field in _FIELDS]).reshape(len(ids), len(methods))
    by_field = np.array(marks).view([(name, float) for name in _MARKS])
    by_field = by_field.reshape(len(ids), len(methods), len(field_names))
    totals = np.array(spent).reshape(len(ids), len(Usage.model_fields))[order].sum(axis=0)
    return Scores(
        ids=[ids[row] for row in order],
        labels=[labels[row] for row in order],
        routes=[routes[row] for row in order],
        open_book=[open_book[row] for row in order],
        methods={name: table[order, column] for column, name in enumerate(methods)},
        errors=errors,
        unanswered=unanswered,
        usage=Usage.model_validate(dict(zip(Usage.model_fields, totals.tolist(), strict=True))),
        confusion=confusion.table(methods),
        fields=field_names,
        marks={name: by_field[order, column] for column, name in enumerate(methods)},
    )


def _marks(record: Record, methods: Sequence[str], fields: Sequence[str]) -> Iterator[float]:
    for method, field, name in product(methods, fields, _MARKS):
        mark = record.results[method].fields.get(field) if method in record.results else None
        number = getattr(mark, name, None)
        yield math.nan if number is None else number


def _route(results: dict[str, Result]) -> str:
    routes = {name: result.route for name, result in results.items() if result.route}
    if len(routes) == 1:
        return routes.popitem()[1]
    return ", ".join(f"{name}: {route}" for name, route in sorted(routes.items()))


def natural(text: str) -> tuple[bool, str]:
    """A sort key that puts level 2 before level 10, and the empty text last."""
    return not text, re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())


def rated(columns: Columns) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The confidence and the correctness of the answers that have both."""
    known = columns[~np.isnan(columns["confidence"] + columns["correct"])]
    return np.clip(known["confidence"], 0, 1), known["correct"]
