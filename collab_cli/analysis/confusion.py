"""Which label each method gave to the questions of each gold label, where all share one set of options."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import BaseModel

from collab_cli.answers import letter
from collab_cli.evaluation.records import Record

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
