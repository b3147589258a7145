"""Tables as spreadsheets save them: any of four delimiters, empty rows, a title above the header."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from string import ascii_uppercase
from typing import Any

from collab_cli.data.limits import MAX_FIELD_CHARS, field_too_long
from collab_cli.data.names import USUAL, fold
from collab_cli.errors import InputError

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 30
_SAMPLE_CHARS = 10 * MAX_FIELD_CHARS

_Record = tuple[int, list[str]]
"""The line that a record starts on, and its cells."""


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: list[str]
    header_line: int
    """Data starts after this line."""
    fit: tuple[int, int]
    """Of the readings of one file, the one with the largest is taken."""


def csv_rows(text: str, name: str, header_names: Collection[str]) -> Iterator[tuple[dict[str, Any], str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARS))
    known = USUAL | {fold(column) for column in header_names if column}
    layouts = [_layout(text[:_SAMPLE_CHARS], name, delimiter, known) for delimiter in _DELIMITERS]
    layout = max(layouts, key=lambda layout: layout.fit)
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


def _layout(sample: str, name: str, delimiter: str, known: Collection[str]) -> _Layout:
    records = list(islice(_records(sample, name, delimiter, strict=False), _SAMPLE_ROWS))
    if not records:
        return _Layout(delimiter, [], 0, (0, 0))
    if layout := _headerless(records, delimiter, known):
        return layout
    usual_width = Counter(len(cells) for _, cells in records).most_common(1)[0][0]

    def fit(record: _Record) -> tuple[int, int]:
        names = {fold(cell) for cell in record[1] if len(cell) < 200}
        return sum(name in known for name in names), min(len(record[1]), usual_width)

    line, header = best = max(records, key=fit)
    return _Layout(delimiter, header, line, fit(best))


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
    return _Layout(delimiter, header, line - 1, (2, len(header)))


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
