"""Rows of cells as lines in which each value keeps its column, and CSV files."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import accumulate, chain, groupby, islice, pairwise, zip_longest
from typing import NamedTuple

from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.documents.splitting import Table, Text

_TOP_ROWS = 30
"""How far down a header is looked for."""
_LONGEST_LABEL = 80
_LONGEST_REPEAT = 200
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Row(NamedTuple):
    cells: list[str]
    header: str = ""
    """If a table starts here, what the titles of its later passages say about it."""

    @property
    def line(self) -> str:
        return _line(self.cells)


def repeated(text: str) -> str:
    """What stands in each further place that a merged cell covers."""
    return text if len(text) <= _LONGEST_REPEAT else f"{text[:_LONGEST_REPEAT]}…"


def labelled(cells: Sequence[str], labels: Sequence[str]) -> list[str]:
    """A model loses count of columns at an empty cell and in a run of numbers, so they get their names."""
    shown = list(cells)
    first_empty = shown.index("") if "" in shown else len(shown)
    numbers = {column for column, cell in enumerate(cells) if _NUMBER.fullmatch(cell)}
    for column in range(min(len(shown), len(labels))):
        in_a_run = column in numbers and (column - 1 in numbers or column + 1 in numbers)
        if (
            (in_a_run or column >= first_empty)
            and shown[column]
            and labels[column] not in ("", shown[column])
        ):
            shown[column] = f"{labels[column]}: {shown[column]}"
    return shown


def labels_of(header: Sequence[str]) -> list[str]:
    """None at all if the row looks more like data than like names."""
    names = [cell for cell in header if not _YEAR.fullmatch(cell)]
    return [] if _has_number(names) or any(len(cell) > _LONGEST_LABEL for cell in header) else list(header)


def with_headers(rows: Iterable[list[str]]) -> Iterator[Row]:
    """One for each row. A title may stand above the header, and another table may follow an empty row."""
    header: list[str] = []
    labels: list[str] = []
    for is_filled, block in groupby(rows, key=any):
        top = list(islice(block, _TOP_ROWS))
        place = _header_place(top) if is_filled else 0
        if is_filled and _starts_a_table(top[place:], header):
            above = [row for row in (header, *top[:place]) if sum(map(bool, row)) == 1]
            header, height = _header(top[place:])
            labels = labels_of(header)
            title = TITLE_SEPARATOR.join([*("".join(row) for row in above[:1]), _line(header)])
            for number, cells in enumerate(top[: place + height]):
                yield Row(cells, title if number == place else "")
            top = top[place + height :]
        for cells in chain(top, block):
            yield Row(labelled(cells, labels))


def _header_place(rows: list[list[str]]) -> int:
    """The first row that reaches across the table and is more than half full."""
    width = min(sorted(map(_extent, rows))[-2:])
    is_header = (_extent(row) >= width and 2 * sum(map(bool, row)) > width for row in rows)
    return next((place for place, found in enumerate(is_header) if found), 0)


def _starts_a_table(rows: list[list[str]], header: list[str]) -> bool:
    """After an empty row, the same table may simply go on."""
    if not header:
        return True
    names_above_numbers = len(rows) > 1 and _has_number(rows[1]) and not _has_number(rows[0])
    return names_above_numbers or (
        _extent(rows[0]) > _extent(header) and "" not in rows[0][1 : _extent(rows[0])]
    )


def _header(rows: list[list[str]]) -> tuple[list[str], int]:
    """The columns' names, and how many rows they take: a name over several columns has more below it."""
    spans = any(left and left == right for left, right in pairwise(rows[0]))
    if not (spans and len(rows) > 2 and labels_of(rows[1])):
        return rows[0], 1
    return [" ".join(dict.fromkeys(pair)).strip() for pair in zip_longest(*rows[:2], fillvalue="")], 2


def _has_number(cells: Iterable[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells))


def _extent(cells: Sequence[str]) -> int:
    return max((column for column, cell in enumerate(cells, 1) if cell), default=0)


def _line(cells: Sequence[str]) -> str:
    return " ".join(" | ".join(cells[: _extent(cells)]).split())


def table_text(title: str, lines: Iterable[tuple[str, str]]) -> Text:
    """`lines` are each row's text, and its `Row.header`."""
    texts: list[str] = []
    headers: dict[int, str] = {}
    for text, header in lines:
        if header:
            headers[len(texts)] = header
        texts.append(text)
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
    bounds = pairwise([*headers, len(texts)])
    tables = [Table(starts[first], starts[last], headers[first]) for first, last in bounds]
    whole = "\n".join(texts)
    return Text(title, whole, line=1, tables=tables, rows=[(0, len(whole))])


def read_csv(text: str, name: str) -> Text:
    """Rows stay as they were typed, unless a value has to be labelled or two would pass for one number."""
    try:
        return table_text(name, _csv_lines(text.split("\n"), _delimiter(text)))
    except csv.Error:
        return table_text(name, [(text, text[: text.find("\n")])])


def _delimiter(text: str) -> str:
    """The one that gives the most rows the same number of cells."""

    def agreement(delimiter: str) -> tuple[int, int]:
        widths: list[int] = []
        with suppress(csv.Error):
            widths += map(len, islice(csv.reader(StringIO(text[:100_000]), delimiter=delimiter), 100))
        return max(((widths.count(width), width) for width in widths if width > 1), default=(0, 0))

    return max("\t;,|", key=agreement)


def _csv_lines(lines: list[str], delimiter: str) -> Iterator[tuple[str, str]]:
    def records() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter)
        return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)

    start = 0
    for (end, cells), row in zip(records(), with_headers(cells for _, cells in records()), strict=True):
        typed = "\n".join(lines[start:end])
        runs_on = delimiter == "," and any(
            a[-1:].isdigit() and b[:1].isdigit() for a, b in pairwise(row.cells)
        )
        if row.cells != cells or runs_on:
            shown = (delimiter + " " * runs_on).join(
                f'"{cell}"' if delimiter in cell else cell for cell in row.cells
            )
            typed = shown.replace("\n", " ") + "\n" * (end - start - 1)
        yield typed, row.header
        start = end
