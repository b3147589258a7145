"""Tables as spreadsheets save them: any of four delimiters, empty rows, a title above the header."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal

from collab_cli.errors import InputError
from collab_cli.notices import notify
from collab_cli.tables.table import MAX_FILE_BYTES, Evidence, Hints, Record, Row, Shown, Style, Table
from collab_cli.tables.text_file import TextFile

_DELIMITERS = ",;\t|"
TOP_RECORDS = 30
"""The header is among this many records that hold anything."""
_TOP_CHARS = 1_000_000


@dataclass(frozen=True)
class _Header:
    delimiter: str
    line: int
    """The rows start after this line."""
    names: list[str]
    evidence: Evidence

    def fit(self) -> tuple[int, ...]:
        """Of the readings of one file, the one with the largest is taken."""
        return self.evidence, len(self.names) > 1, -self.line, len(self.names)


def csv_table(text: TextFile, hints: Hints) -> Table:
    return _table(text, _best_header(text, hints), hints)


def sheet_rows(top: list[Record], records: Iterable[Record], name: str, hints: Hints) -> Iterator[Row]:
    header = max(_headers(top, "", hints), key=_Header.fit)
    return _rows(records, f"{name} row", header, hints.tidy)


def top_records(records: Iterable[Record]) -> list[Record]:
    tidied = ((line, _tidied(cells)) for line, cells in records)
    return list(islice((record for record in tidied if record[1]), TOP_RECORDS))


def has_known_header(top: list[Record], hints: Hints) -> bool:
    return any(header.evidence for header in _headers(top, "", hints))


def table_or_lines(text: TextFile, hints: Hints) -> Table:
    """A table if it has a header, or a tab on every line. Else each line is a row."""
    header = _best_header(text, hints)
    # "Which of these tags is oldest: div, input, label?" holds the names of two columns.
    asks = "".join(header.names).endswith("?") and len(header.names[0].split()) > 3
    evidence = Evidence.NONE if asks else header.evidence
    headed = evidence is Evidence.STRONG and len(header.names) > 1
    if headed or hints.has_header or all("\t" in line.strip() for line in text.lines() if line.strip()):
        return _table(text, header, hints)
    first_line, first = next((number, line) for number, line in enumerate(text.lines(), 1) if line.strip())
    if evidence is Evidence.STRONG or (evidence and header.line == first_line):
        # One column whose cells hold commas, or a line that only looks like a header, does not parse.
        with suppress(InputError):
            deque(_table(text, header, hints).rows, maxlen=0)
            return _table(text, header, hints)
    lines = _Header("", 0, [hints.line_column], Evidence.NONE)
    records = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(text.lines(), 1))
    rows = _rows(records, f"{text.name} line", lines, hints.tidy)
    return Table(islice(rows, bool(hints.evidence([first.strip()])), None))


def _table(text: TextFile, header: _Header, hints: Hints) -> Table:
    quoted = not (header.delimiter == "\t" and _plain_tabs(text))
    records = _records(text.lines(), text.name, header.delimiter, quoted=quoted, spaced=not hints.tidy)
    rows = _rows(records, f"{text.name} line", header, hints.tidy)
    return Table(rows, Style(header.delimiter if len(header.names) > 1 else ",", text.byte_order_mark))


def _rows(records: Iterable[Record], place: str, header: _Header, tidy: bool) -> Iterator[Row]:
    """`place` is such as `questions.csv line`. An empty row counts only between others."""
    columns = _columns(header, place)
    empty_lines: list[int] = []
    begun = title = False
    for line, cells in records:
        filled = _tidied(cells)
        title |= bool(filled) and line < header.line
        if title and line == header.line and not tidy and not header.evidence:
            notify(f"{place} {line} is taken for the header, and what stands above it is left out.")
        # Files that were joined repeat their header.
        if line <= header.line or (filled == header.names and len(columns) > 1):
            continue
        if not filled:
            if begun and not tidy and (len(cells) > 1 or len(columns) == 1):
                empty_lines.append(line)
            continue
        if len(filled) > len(columns):
            quotes = f", and put double quotes around a cell that holds {header.delimiter!r}"
            raise InputError(
                f"{place} {line}: {len(filled)} cells under {len(columns)} column names; "
                f"name every column{quotes if header.delimiter else ''}"
            )
        yield from (Row(dict.fromkeys(columns, ""), f"{place} {empty}") for empty in empty_lines)
        empty_lines, begun = [], True
        padded = (filled if tidy else cells) + [""] * len(columns)
        yield Row(dict(zip(columns, padded, strict=False)), f"{place} {line}")


def _tidied(cells: list[str]) -> list[str]:
    """Without outer spaces, and without the empty cells at the end."""
    tidied = [cell.strip() for cell in cells]
    while tidied and not tidied[-1]:
        tidied.pop()
    return tidied


def _records(
    lines: Iterable[str], name: str, delimiter: str, *, quoted: bool, spaced: bool
) -> Iterator[Record]:
    """A quote may follow spaces. `spaced` keeps the spaces before a cell that is not quoted."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(taking(), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if spaced:
                with_spaces = next(csv.reader(taken, delimiter=delimiter, quoting=quoting))
                cells = with_spaces if _tidied(with_spaces) == _tidied(cells) else cells
            yield line, cells
            line = reader.line_num + 1
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"{name} line {line}: a quote is left open, or text follows it; "
            'quote the whole cell and write a quote inside it as ""'
        ) from error


def _plain_tabs(text: TextFile) -> bool:
    """Whether cells were joined by tabs with no quoting, so that a cell may begin with a quotation."""
    try:
        deque(csv.reader(text.lines(), delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        return len({line.count("\t") for line in text.lines() if line.strip()}) == 1
    return False


def _best_header(text: TextFile, hints: Hints) -> _Header:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    headers = (_headers(top_records(_leniently(text, mark)), mark, hints) for mark in _DELIMITERS)
    return max((header for each in headers for header in each), key=_Header.fit)


def _leniently(text: TextFile, delimiter: str) -> Iterator[Record]:
    """The first records. With a wrong delimiter a quote may stay open, so there is a limit."""
    room = _TOP_CHARS

    def fits(line: str) -> bool:
        nonlocal room
        room, before = room - len(line), room
        return before > 0

    reader = csv.reader(takewhile(fits, text.lines()), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _headers(top: list[Record], delimiter: str, hints: Hints) -> Iterator[_Header]:
    if not top:
        yield _Header(delimiter, 0, [], Evidence.NONE)
        return
    if implied := hints.implied_header(top):
        yield _Header(delimiter, *implied, Evidence.STRONG)
    usual_width = Counter(len(cells) for _, cells in top).most_common(1)[0][0]
    candidates = [_Header(delimiter, line, cells, hints.evidence(cells)) for line, cells in top]
    # The first of equals is taken, because a row of data can hold words such as "input" and "label".
    best = max(
        candidates, key=lambda one: (one.evidence is Evidence.STRONG, min(len(one.names), usual_width))
    )
    # Where most rows leave their last cells empty, a title can be as wide as they are.
    wider = (one for one in candidates if one.evidence and len(one.names) > len(best.names))
    yield best if best.evidence else next(wider, best)


def _columns(header: _Header, place: str) -> list[str]:
    columns = [name or Shown.of(f"column {number}", "") for number, name in enumerate(header.names, 1)]
    for column, count in Counter(columns).items():
        if count > 1:
            raise InputError(f'{place} {header.line}: two columns are named "{column:.40}"; rename one')
    return columns
