"""Tables as spreadsheets save them: any of four delimiters, empty rows, a title above the header."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from string import ascii_uppercase
from typing import Any

from collab_cli.data.limits import MAX_FIELD_CHARS, MAX_ROWS, field_too_long
from collab_cli.data.names import ANSWER, QUESTION, RARE_QUESTION, USUAL, fold
from collab_cli.errors import InputError

_DELIMITERS = ",;\t|"
SAMPLE_ROWS = 30
_SAMPLE_CHARS = 10 * MAX_FIELD_CHARS

Record = tuple[int, list[str]]
"""The line that a record starts on, and its cells."""


class _Evidence(IntEnum):
    """How much the words of a record say that it is the header."""

    NONE = 0
    WEAK = 1
    STRONG = 2


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: list[str]
    header_line: int
    """Data starts after this line."""
    evidence: _Evidence

    def fit(self) -> tuple[int, ...]:
        """Of the readings of one file, the one with the largest is taken."""
        return self.evidence, len(self.header) > 1, -self.header_line, len(self.header)


Rows = Iterator[tuple[dict[str, Any], str]]


def csv_rows(text: str, name: str, header_names: Collection[str]) -> Rows:
    return _text_rows(text, name, _best_layout(text, name, header_names))


def sheet_rows(records: list[Record], name: str, header_names: Collection[str]) -> Rows:
    layout = max(_layouts(records[:SAMPLE_ROWS], "", header_names), key=_Layout.fit)
    return _rows(records, f"{name} row", layout)


def names_a_question(records: list[Record], header_names: Collection[str]) -> bool:
    return any(layout.evidence for layout in _layouts(records, "", header_names))


def table_or_lines(text: str, name: str, header_names: Collection[str]) -> Rows:
    """A table if it has a header, or a tab on every line. Else each line is a question."""
    lines = [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]
    try:
        layout = _best_layout(text, name, header_names)
    except InputError:
        layout = _Layout(",", [], 0, _Evidence.NONE)
    # "Which of these tags is oldest: div, input, label?" holds the names of two columns.
    asks = "".join(layout.header).endswith("?") and len(layout.header[0].split()) > 3
    evidence = _Evidence.NONE if asks else layout.evidence
    headed = evidence is _Evidence.STRONG and len(layout.header) > 1
    if headed or header_names or all("\t" in line for _, line in lines):
        return csv_rows(text, name, header_names)
    if evidence:
        # One column whose cells hold commas, or a line that only looks like a header, does not parse.
        with suppress(InputError):
            return iter(list(islice(_text_rows(text, name, layout), MAX_ROWS + 1)))
    titled = len(lines[0][1]) < 200 and fold(lines[0][1]) in QUESTION
    return (({"question": line}, f"{name} line {number}") for number, line in lines[titled:])


def _best_layout(text: str, name: str, header_names: Collection[str]) -> _Layout:
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARS))
    sample = text[:_SAMPLE_CHARS]
    tops = {
        mark: list(islice(_records(sample, name, mark, strict=False), SAMPLE_ROWS)) for mark in _DELIMITERS
    }
    return max(
        (each for mark, top in tops.items() for each in _layouts(top, mark, header_names)), key=_Layout.fit
    )


def _text_rows(text: str, name: str, layout: _Layout) -> Rows:
    return _rows(_records(text, name, layout.delimiter, strict=True), f"{name} line", layout)


def _rows(records: Iterable[Record], place: str, layout: _Layout) -> Rows:
    """`place` is such as `questions.csv line`."""
    columns = _columns(layout, place)
    for line, cells in records:
        if line <= layout.header_line or cells == layout.header:
            continue
        if len(cells) > len(columns):
            quotes = f", and put double quotes around a cell that holds {layout.delimiter!r}"
            raise InputError(
                f"{place} {line}: {len(cells)} cells under {len(columns)} column names; "
                f"name every column{quotes if layout.delimiter else ''}"
            )
        cells += [""] * (len(columns) - len(cells))
        yield dict(zip(columns, cells, strict=True)), f"{place} {line}"


def _records(text: str, name: str, delimiter: str, *, strict: bool) -> Iterator[Record]:
    """The records that hold anything, without their trailing empty cells."""
    quoted = not (strict and delimiter == "\t" and _plain_tabs(text))
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                cells[0] = cells[0].removeprefix("\ufeff")
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(f"{field_too_long(f'{name} line {line}')}, or close its quote") from error
        raise InputError(
            f"{name} line {line}: a quote is left open, or text follows it; "
            'quote the whole cell and write a quote inside it as ""'
        ) from error


def _plain_tabs(text: str) -> bool:
    """Whether cells were joined by tabs with no quoting, so that a cell may begin with a quotation."""
    try:
        for _ in csv.reader(io.StringIO(text), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1
    return False


def _layouts(records: list[Record], delimiter: str, header_names: Collection[str]) -> Iterator[_Layout]:
    given = {fold(column) for column in header_names if column}
    if not records:
        yield _Layout(delimiter, [], 0, _Evidence.NONE)
        return
    if layout := _headerless(records, delimiter, USUAL | given):
        yield layout
    usual_width = Counter(len(cells) for _, cells in records).most_common(1)[0][0]
    # The first of equals is taken, because a row of data can hold words such as "input" and "label".
    yield max(
        (_Layout(delimiter, cells, line, _evidence(cells, given)) for line, cells in records),
        key=lambda layout: (layout.evidence is _Evidence.STRONG, min(len(layout.header), usual_width)),
    )


def _evidence(cells: list[str], given: set[str]) -> _Evidence:
    names = {fold(cell) for cell in cells if len(cell) < 200}
    if "question" in names or names & given:
        return _Evidence.STRONG
    if names.isdisjoint(QUESTION):
        rare = not names.isdisjoint(RARE_QUESTION) and not names.isdisjoint(ANSWER)
        return _Evidence.WEAK if rare else _Evidence.NONE
    return _Evidence.STRONG if len(names & USUAL) > 1 else _Evidence.WEAK


def _headerless(records: list[Record], delimiter: str, known: Collection[str]) -> _Layout | None:
    """MMLU's layout: a question, its options and a letter, with no header."""
    table = [record for record in records if len(record[1]) > 2]
    lettered = [cells for _, cells in table if len(cells) > 3 and _ends_in_letter(cells)]
    if 2 * len(lettered) <= len(table) or lettered[0] is not table[0][1]:
        return None
    line, first = table[0]
    if fold(first[0]) in known:
        return None
    header = ["question", *ascii_uppercase[: len(first) - 2], "answer"]
    return _Layout(delimiter, header, line - 1, _Evidence.STRONG)


def _ends_in_letter(cells: list[str]) -> bool:
    return len(cells) <= 28 and len(cells[-1]) == 1 and cells[-1].upper() in ascii_uppercase[: len(cells) - 2]


def _columns(layout: _Layout, place: str) -> list[str]:
    columns = [cell or f"column {number}" for number, cell in enumerate(layout.header, 1)]
    for column, count in Counter(columns).items():
        if count > 1:
            raise InputError(
                f'{place} {layout.header_line}: two columns are named "{column:.40}"; rename one'
            )
    return columns
