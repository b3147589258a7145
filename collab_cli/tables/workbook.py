"""An Excel sheet as a table, with cells as Excel shows them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

from collab_cli.errors import InputError
from collab_cli.notices import notify
from collab_cli.tables import table
from collab_cli.tables.grid import has_known_header, sheet_rows, top_records
from collab_cli.tables.table import Hints, Record, Row, Shown, check_file_size, listing

_EXCEL_ROWS = 2**20
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")
"""How a workbook spells a character that XML cannot hold."""


def workbook_rows(file: IO[bytes], name: str, hints: Hints) -> Iterator[Row]:
    with ExitStack() as stack:
        with _plain_errors(name):
            with ZipFile(file) as archive:
                check_file_size(name, sum(part.file_size for part in archive.infolist()))
            sheet = _choose(stack.enter_context(_opened(file, values=True)), name, hints)
            top = top_records(_records(sheet, name, set()))
        blanks: set[tuple[int, int]] = set()
        records = _records(sheet, name, blanks)
        if hints.tidy:
            records = ((line, [cell.replace("\r\n", "\n") for cell in cells]) for line, cells in records)
        rows = sheet_rows(top, records, name, hints)
        # Only a cell that is stored without a value can be a formula that was never calculated.
        formulas = _Formulas(file, sheet.title, name, stack)
        while True:
            # In batches, so that the filter of warnings is not left on while the caller works.
            with _plain_errors(name):
                batch = list(islice(rows, 1000))
                formulas.refuse_among(blanks)
            if not batch:
                return
            yield from batch


class _Formulas:
    """Finds formulas in a second reading of a sheet, which keeps pace with the first."""

    def __init__(self, file: IO[bytes], title: str, name: str, stack: ExitStack) -> None:
        def rows() -> Iterator[tuple[int, Any]]:
            yield from _rows(stack.enter_context(_opened(file, values=False))[title], name)

        self._name, self._rows = name, rows()

    def refuse_among(self, blanks: set[tuple[int, int]]) -> None:
        """Empties `blanks`, whose rows must follow those of earlier calls."""
        last = max((number for number, _ in blanks), default=0)
        for number, row in self._rows if blanks else ():
            for cell in row:
                if cell.data_type == "f" and (number, cell.column) in blanks:
                    raise InputError(
                        f"{self._name} row {number}: the formula in {cell.coordinate} has no saved value; "
                        "open the file in a spreadsheet program and save it, or store the cell as text"
                    )
            if number == last:
                break
        blanks.clear()


def _opened(file: IO[bytes], *, values: bool) -> "closing[Any]":
    return closing(openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False))


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    """openpyxl warns of each feature that it skips, and has no error type of its own."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name}: damaged, encrypted or not a workbook; save it again as .xlsx without a password, "
            "or save the sheet as CSV UTF-8"
        ) from error


def _choose(book: Any, name: str, hints: Hints) -> Any:
    """The sheet that is named, else the first visible one with a known header, else with anything."""
    wanted = hints.sheet
    if wanted is not None:
        found = [sheet for sheet in book.worksheets if sheet.title.casefold() == wanted.casefold()]
        if not found:
            raise InputError(f'{name}: no sheet "{wanted}" among {listing(book.sheetnames)}; check --sheet')
        return found[0]
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tops = {sheet: top for sheet in visible if (top := top_records(_records(sheet, name, set())))}
    headed = [sheet for sheet, top in tops.items() if has_known_header(top, hints)]
    chosen = [*headed, *tops, *book.worksheets][0]
    if others := [sheet.title for sheet in tops if sheet is not chosen]:
        notify(f'{name}: reading the sheet "{chosen.title}". To read {listing(others)}, pass --sheet.')
    return chosen


def _rows(sheet: Any, name: str) -> Iterator[tuple[int, Any]]:
    # Some writers state a wrong size, which would cut the sheet short or pad every row.
    sheet.reset_dimensions()
    cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells += len(row)
        if cells > table.MAX_SHEET_CELLS or number > _EXCEL_ROWS:
            raise InputError(
                f"{name}: over the limit of {table.MAX_SHEET_CELLS:,} cells or {_EXCEL_ROWS:,} rows "
                "a sheet; delete unused rows and columns, or save the sheet as CSV UTF-8"
            )
        yield number, row


def _records(sheet: Any, name: str, blanks: set[tuple[int, int]]) -> Iterator[Record]:
    """Adds to `blanks` the cells that are stored without a value, as an uncalculated formula is."""
    for number, row in _rows(sheet, name):
        stored = (cell for cell in row if isinstance(cell, ReadOnlyCell) and cell.data_type == "n")
        blanks.update((number, cell.column) for cell in stored if cell.value is None)
        # Two empty cells make an empty row, where fewer would be a blank line.
        yield number, [*map(_cell, row), "", ""]


def _cell(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell.value)
    return Shown.of(_shown(cell), cell.value, cell.number_format)


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if not isinstance(value, int | float):
        return str(value)
    style = cell.number_format or ""
    if style.endswith("0%"):
        return f"{value * 100:.15g}%"
    # Excel keeps 15 digits, so that 0.1 + 0.2 is 0.3.
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    return digits.zfill(len(style)) if re.fullmatch("0+", style) else digits
