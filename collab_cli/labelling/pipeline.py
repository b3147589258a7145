"""One run over a table: find what is not known yet, learn from checked rows, and give the rows back."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Protocol

from collab_cli.engine.request import Task, TooLongError
from collab_cli.labelling.checked import Checked, draw
from collab_cli.labelling.fields import Field, Finding, Findings, Labeller, rounded, row_confidence, shown
from collab_cli.labelling.output import NewColumns
from collab_cli.labelling.rows import Rows
from collab_cli.labelling.store import Store, digest, distinct
from collab_cli.labelling.summary import CheckedSummary, Doubt, Summary
from collab_cli.methods.fields.quotes import quote
from collab_cli.methods.prompter import Prompter
from collab_cli.notices import notify
from collab_cli.schemas.values import UnfitError
from collab_cli.tables.table import Cells, Row
from collab_cli.usage import Usage

if TYPE_CHECKING:
    from collab_cli.labelling.review import Lessons

_BATCH = 256
_DOUBTS_SHOWN = 5
_DOUBT_CHARS = 200


class Watcher(Protocol):
    """Is told how a run goes. The command line draws its progress bar from this."""

    def started(self, done: int, total: int) -> None:
        """Of the different texts that this process computes."""

    def advanced(self) -> None: ...


@dataclass(frozen=True)
class Part:
    """Which rows are labelled. Each field is the flag of the same name."""

    sample: int | None = None
    shard: tuple[int, int] = (1, 1)
    seed: int = 0


class Labelling:
    def __init__(
        self, rows: Rows, labeller: Labeller, part: Part, checked: Checked, precision: float | None
    ) -> None:
        self.new_columns = NewColumns(rows, labeller.fields, reviewing=precision is not None)
        self.summary = Summary()
        """It is complete once all of `labelled` has been taken."""
        self._rows, self._labeller, self._part = rows, labeller, part
        self._checked, self._precision = checked, precision
        self._sample = draw(rows, part.sample, part.seed) if part.sample else None
        self._failures: dict[bytes, str] = {}
        self._left_out: set[str] = set()
        self._lessons: Lessons | None = None

    def rows(self) -> Iterator[Row]:
        index, shards = self._part.shard
        return islice(self._rows if self._sample is None else self._sample, index - 1, None, shards)

    def run(self, prompter: Prompter, store: Store, watcher: Watcher | None) -> None:
        rows, checked, seed = self._rows, self._checked, self._part.seed
        random = checked.sample(rows, seed) if checked else []
        # A few extra rows leave a sample typical of its table.
        is_sample = 2 * len(random) >= len(checked)
        typical = [] if is_sample else [rows.text(row) for row in draw(rows, len(checked), seed)]
        texts = chain(checked.by_text, map(rows.text, random), typical, map(rows.text, self.rows()))
        usage = self._find(prompter, store, texts, watcher)
        if self._failures:
            self.new_columns.add_error()
        if checked:
            # Imported here, as scikit-learn takes a second to load.
            from collab_cli.labelling.review import Case, Lessons

            self._lessons = Lessons(self._labeller.fields, checked, store, typical)
            sample = [Case(rows.text(row), checked.values(rows.text(row), row.cells)) for row in random]
            self._note_left_out([row for row, case in zip(random, sample, strict=True) if not case.values])
            others = sum(bool(rows.text(row)) for row in rows) - len(sample)
            self.summary = self._lessons.judge(sample, others, self._precision)
            self.summary.checked = len(checked)
        self.summary.usage = usage

    def labelled(self, store: Store) -> Iterator[Cells]:
        tally = _Tally(self._labeller.fields, self.summary)
        threshold = self.summary.threshold if isinstance(self.summary, CheckedSummary) else None
        for row, text, findings, is_checked in self._findings(store):
            error = self._failures.get(digest(text)) if text and not findings else None
            is_sure = findings is not None and threshold is not None and row_confidence(findings) >= threshold
            review = bool(text) and not is_checked and (not is_sure or text in self._left_out)
            tally.add(row, text, findings, is_checked, review)
            yield self._rows.kept(row) | self.new_columns.cells(findings, review, error)
        tally.finish()

    def _note_left_out(self, rows: Sequence[Row]) -> None:
        """The user may have corrected such a row and edited its text too, so it is always to be reviewed."""
        self._left_out = set(map(self._rows.text, rows))
        if rows:
            notify(
                f"The checked rows lack {len(rows):,} of the sample, first {rows[0].where}. Was its text "
                "edited? Such rows are left out of the accuracy, and count as wrong for --precision."
            )

    def _find(self, prompter: Prompter, store: Store, texts: Iterable[str], watcher: Watcher | None) -> Usage:
        def task(text: str) -> Task[tuple[str, Findings | str]]:
            try:
                return text, (yield from self._labeller.find(prompter, text))
            except TooLongError as error:
                return text, f"too long: {str(error).partition(';')[0]}"
            except UnfitError as error:
                return text, str(error).partition(";")[0]

        engine, usage = prompter.engine, Usage()
        with distinct(text for text in texts if text and text not in store) as (count, left):
            todo = f"{count:,} text{'s' * (count != 1)} left to label"
            notify(f"{todo if count else 'No new text to label'}; {engine.name} on {engine.device}")
            if watcher:
                watcher.started(0, count)
            with closing(engine.jobs(map(task, left), store_prefixes=True)) as jobs:
                for job in jobs:
                    text, found = job.result
                    usage += job.usage
                    if isinstance(found, str):
                        self._failures[digest(text)] = found
                    else:
                        store.put(text, found)
                    if watcher:
                        watcher.advanced()
        return usage

    def _findings(self, store: Store) -> Iterator[tuple[Row, str, Findings | None, bool]]:
        """Each row, its text, its findings if it has any, and whether those are the user's."""
        rows = self.rows()
        while batch := [(row, self._rows.text(row)) for row in islice(rows, _BATCH)]:
            found = {text: findings for _, text in batch if text and (findings := store.get(text))}
            if self._lessons:
                found = dict(zip(found, self._lessons.improve([*found], [*found.values()]), strict=True))
            for row, text in batch:
                if values := self._checked.values(text, row.cells):
                    yield (
                        row,
                        text,
                        {one.name: _as_checked(one, values[one.name], text) for one in self._labeller.fields},
                        True,
                    )
                else:
                    yield row, text, rounded(found[text]) if text in found else None, False


def _as_checked(field: Field, value: object, text: str) -> Finding:
    return Finding(value, 1.0, quote(value, text, field.name) if field.quoted else None)


class _Tally:
    """Counts the rows into a summary as they pass."""

    def __init__(self, fields: Sequence[Field], summary: Summary) -> None:
        self._fields, self._summary = fields, summary
        self._counts = Counter({self._key(field, one): 0 for field in fields for one in field.options})
        self._doubts: dict[str, Doubt] = {}
        self._reviews = 0

    def add(self, row: Row, text: str, findings: Findings | None, is_checked: bool, review: bool) -> None:
        self._summary.rows += 1
        self._summary.empty += not text
        self._summary.failed += bool(text and not findings)
        self._reviews += review
        if not findings:
            return
        self._counts.update(self._key(one, findings[one.name].value) for one in self._fields if one.options)
        for one in (one for one in self._fields if one.shape.item and one.shape.item.options):
            self._counts.update(self._key(one, label) for label in findings[one.name].value or ())
        if not is_checked and text not in self._doubts:
            name = min(findings, key=lambda name: findings[name].confidence)
            values = {name: findings[name].value}
            self._doubts[text] = Doubt(
                where=row.where, text=text[:_DOUBT_CHARS], values=values, confidence=row_confidence(findings)
            )
            least = heapq.nsmallest(_DOUBTS_SHOWN, self._doubts.items(), key=lambda one: one[1].confidence)
            self._doubts = dict(least)

    def finish(self) -> None:
        summary = self._summary
        summary.counts, summary.least_sure = dict(self._counts.most_common()), list(self._doubts.values())
        if isinstance(summary, CheckedSummary) and summary.precision and summary.rows > summary.empty:
            summary.coverage = 1 - self._reviews / (summary.rows - summary.empty)

    def _key(self, field: Field, value: object) -> str:
        return shown(value) if len(self._fields) == 1 else f"{field.name}: {shown(value)}"
