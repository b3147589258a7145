"""Tables as spreadsheets save them: any of four delimiters, empty rows, a title above the header."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from string import ascii_uppercase
from typing import Any

from collab_cli.data.limits import MAX_FIELD_CHARS, field_too_long
from collab_cli.data.names import QUESTION, USUAL, fold
from collab_cli.errors import InputError

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 30
_SAMPLE_CHARS = 10 * MAX_FIELD_CHARS

_Record = tuple[int, list[str]]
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


def csv_rows(text: str, name: str, header_names: Collection[str]) -> Iterator[tuple[dict[str, Any], str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARS))
    given = {fold(column) for column in header_names if column}
    sample = text[:_SAMPLE_CHARS]
    layouts = (layout for mark in _DELIMITERS for layout in _layouts(sample, name, mark, given))
    layout = max(layouts, key=_Layout.fit)
    columns = _columns(layout, name)
    for line, cells in _records(text, name, layout.delimiter, strict=True):
        if line <= layout.header_line or cells == layout.header:
            continue
        if len(cells) > len(columns):
            raise InputError(
                f"{name} line {line}: {len(cells)} cells under {len(columns)} column names; name every "
                f"column, and put double quotes around a cell that holds {layout.delimiter!r}"
            )
        cells += [""] * (len(columns) - len(cells))
        yield dict(zip(columns, cells, strict=True)), f"{name} line {line}"


def _records(text: str, name: str, delimiter: str, *, strict: bool) -> Iterator[_Record]:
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


def _layouts(sample: str, name: str, delimiter: str, given: set[str]) -> Iterator[_Layout]:
    records = list(islice(_records(sample, name, delimiter, strict=False), _SAMPLE_ROWS))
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
        return _Evidence.NONE
    return _Evidence.STRONG if len(names & USUAL) > 1 else _Evidence.WEAK


def _headerless(records: list[_Record], delimiter: str, known: Collection[str]) -> _Layout | None:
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


def _columns(layout: _Layout, name: str) -> list[str]:
    columns = [cell or f"column {number}" for number, cell in enumerate(layout.header, 1)]
    for column, count in Counter(columns).items():
        if count > 1:
            raise InputError(
                f'{name} line {layout.header_line}: two columns are named "{column:.40}"; rename one'
            )
    return columns
