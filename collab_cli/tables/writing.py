"""Rows into a CSV, TSV, Excel, JSON Lines or Parquet file, with every cell as it came."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import IO, Any

from collab_cli.errors import InputError
from collab_cli.stored import well_formed, with_newlines
from collab_cli.tables.table import Cells, Decimal, Shown, Style

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(?:\.\d+)?")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-F]{4}_)")
_EXCEL_CHARS, _EXCEL_COLUMNS, _EXCEL_EXACT = 32_767, 16_384, 10**15
_BATCH = 1000


@dataclass
class Column:
    """What a writer must know of a column before its first cell."""

    name: str
    types: set[type] = field(default_factory=set)
    ours: bool = False
    """Whether collab wrote it and not the user, so that a spreadsheet must not run it."""
    choices: Sequence[str] = ()
    """A workbook offers these in each cell."""

    def note(self, cell: Any) -> None:
        """Makes room for such a cell."""
        value = as_value(cell)
        if value is not None and value != "":
            self.types.add(str if type(value) is int and abs(value) >= 2**63 else type(value))


def as_text(cell: Any) -> str:
    """A missing cell is empty, and a list or an object is JSON."""
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return _json(cell) if isinstance(cell, bool | list | dict) else str(cell)


def text_of(cells: Cells, columns: Sequence[str]) -> str:
    """The same however a spreadsheet saves it. Several parts each stand after their column's name."""
    parts = [(column, as_text(cells.get(column)).strip()) for column in columns]
    text = "\n".join(f"{column}: {part}" if len(parts) > 1 else part for column, part in parts if part)
    return well_formed(with_newlines(text))


def as_value(cell: Any) -> Any:
    """A typed cell as a number or a date. One that is shown with leading zeros is a code, and stays text."""
    if isinstance(cell, Shown):
        return str(cell) if cell.isdigit() and cell.startswith("0") and cell != "0" else cell.value
    return float(cell) if isinstance(cell, Decimal) else cell


def inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a CSV file's text as a formula."""
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
    return ";".join(f"'{part}" if _FORMULA.match(part) else part for part in text.split(";"))


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: the name must end in {', '.join(_WRITERS)}, which gives the format.")


def check_cells(path: Path, cells: Cells, where: str) -> None:
    """Refuses what a file of that name could not hold."""
    if path.suffix.lower() == ".xlsx":
        longest = max((len(_for_xml(as_text(cell))) for cell in cells.values()), default=0)
        if longest > _EXCEL_CHARS or len(cells) > _EXCEL_COLUMNS:
            raise InputError(
                f"{where}: a workbook holds {_EXCEL_CHARS:,} characters a cell and {_EXCEL_COLUMNS:,} "
                "columns; write a .csv, .jsonl or .parquet file"
            )


def write_table(
    file: IO[bytes], path: Path, columns: Sequence[Column], rows: Iterable[Cells], style: Style
) -> None:
    """In the format that `path` ends in. A row may lack some of the columns."""
    _WRITERS[path.suffix.lower()](file, columns, rows, style)


def _write_csv(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Cells], style: Style) -> None:
    _write_delimited(file, columns, rows, style, "," if style.delimiter == "\t" else style.delimiter)


def _write_tsv(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Cells], style: Style) -> None:
    _write_delimited(file, columns, rows, style, "\t")


def _write_delimited(
    file: IO[bytes], columns: Sequence[Column], rows: Iterable[Cells], style: Style, delimiter: str
) -> None:
    def written(column: Column, cell: Any) -> str:
        text = as_text(cell)
        return inert(text) if column.ours and not _SIGNED_NUMBER.fullmatch(text) else text

    text = io.TextIOWrapper(file, "utf-8-sig" if style.byte_order_mark else "utf-8", "replace", newline="")
    try:
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerow(written(column, as_value(column.name)) for column in columns)
        writer.writerows([written(column, row.get(column.name)) for column in columns] for row in rows)
    finally:
        text.detach()


def _write_jsonl(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Cells], style: Style) -> None:
    # Half of a surrogate pair comes out as the JSON escape that it came in as.
    file.writelines(f"{_json(row)}\n".encode(errors="backslashreplace") for row in rows)


def _json(value: Any) -> str:
    if isinstance(value, Decimal):
        return value
    if isinstance(as_value(value), int | float):
        value = as_value(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json(str(key))}: {_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        value = None if math.isnan(value) else str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _write_workbook(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Cells], style: Style) -> None:
    import openpyxl
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("rows")
    sheet.freeze_panes = "A2"
    for number, column in enumerate(columns, 1):
        if column.choices:
            listed, letter = book.create_sheet(f"choices{number}"), get_column_letter(number)
            listed.sheet_state = "hidden"
            for choice in column.choices:
                listed.append([_sheet_cell(listed, choice)])
            source = f"{listed.title}!$A$1:$A${len(column.choices)}"
            offer = DataValidation(
                "list", formula1=source, allow_blank=True, sqref=f"{letter}2:{letter}{2**20}"
            )
            sheet.data_validations.append(offer)
    sheet.append([_sheet_cell(sheet, column.name) for column in columns])
    for row in rows:
        sheet.append([_sheet_cell(sheet, row.get(column.name)) for column in columns])
    book.save(file)


def _sheet_cell(sheet: Any, cell: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    value = cell.value if isinstance(cell, Shown) else as_value(cell)
    if as_text(value) == "":
        return None
    if isinstance(cell, Shown) or _fits_a_sheet(value):
        written = WriteOnlyCell(sheet, value)
        written.number_format = getattr(cell, "number_format", None) or written.number_format
    else:
        written = WriteOnlyCell(sheet, _for_xml(as_text(cell)))
        # Otherwise "=1+1" is a formula and "#N/A" an error.
        written.data_type = "s"
    return written


def _fits_a_sheet(value: Any) -> bool:
    if isinstance(value, int | float):
        return abs(value) < _EXCEL_EXACT
    return isinstance(value, date | time | timedelta) and getattr(value, "tzinfo", None) is None


def _for_xml(text: str) -> str:
    return _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text.encode(errors="replace").decode())


def _write_parquet(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Cells], style: Style) -> None:
    """A column of mixed or nested values becomes text, unless it came with a type."""
    import pyarrow
    import pyarrow.parquet

    plain = {
        frozenset([bool]): pyarrow.bool_(),
        frozenset([int]): pyarrow.int64(),
        frozenset([float]): pyarrow.float64(),
        frozenset([int, float]): pyarrow.float64(),
        frozenset([datetime]): pyarrow.timestamp("us"),
    }
    types = {column.name: plain.get(frozenset(column.types), pyarrow.string()) for column in columns}
    schema = pyarrow.schema({name: style.types.get(name, kind) for name, kind in types.items()})

    def stored(name: str, cell: Any) -> Any:
        if cell is None or name in style.types:
            return cell
        if types[name] == pyarrow.string():
            return as_text(cell).encode(errors="replace")
        return None if cell == "" else as_value(cell)

    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for batch in _batches(rows):
            values = {name: [stored(name, row.get(name)) for row in batch] for name in types}
            writer.write_table(pyarrow.Table.from_pydict(values, schema))


def _batches(rows: Iterable[Cells]) -> Iterator[list[Cells]]:
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH)):
        yield batch


_WRITERS: dict[str, Callable[[IO[bytes], Sequence[Column], Iterable[Cells], Style], None]] = {
    ".csv": _write_csv,
    ".tsv": _write_tsv,
    ".xlsx": _write_workbook,
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
}
