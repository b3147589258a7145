"""An Excel sheet as a table, with cells as Excel shows them."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

from collab_cli.data import limits
from collab_cli.data.columns import listing
from collab_cli.data.csv_rows import SAMPLE_ROWS, Record, names_a_question, sheet_rows
from collab_cli.errors import InputError
from collab_cli.notices import notify

_EXCEL_ROWS = 2**20


def workbook_rows(
    path: Path, header_names: Collection[str], sheet_name: str | None
) -> Iterator[tuple[dict[str, Any], str]]:
    with path.open("rb") as file, _plain_errors(path.name):
        with ZipFile(file) as archive:
            limits.check_file_size(path.name, sum(part.file_size for part in archive.infolist()))
        with _opened(file, values=True) as book:
            sheet = _choose(book, path.name, header_names, sheet_name)
            blanks: set[tuple[int, int]] = set()
            # Read whole, so that the filter of warnings is not left on while the caller works.
            records = list(_records(sheet, path.name, blanks))
        if blanks:
            with _opened(file, values=False) as book:
                _refuse_unsaved_formulas(book[sheet.title], path.name, blanks)
    return sheet_rows(records, path.name, header_names)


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


def _choose(book: Any, name: str, header_names: Collection[str], wanted: str | None) -> Any:
    """The sheet of that name, else the first visible one with a question column, else with anything."""
    if wanted is not None:
        found = [sheet for sheet in book.worksheets if sheet.title.casefold() == wanted.casefold()]
        if not found:
            raise InputError(f'{name}: no sheet "{wanted}" among {listing(book.sheetnames)}; check --sheet')
        return found[0]
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tops = {
        sheet: top for sheet in visible if (top := list(islice(_records(sheet, name, set()), SAMPLE_ROWS)))
    }
    headed = [sheet for sheet, top in tops.items() if names_a_question(top, header_names)]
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
        if cells > limits.MAX_SHEET_CELLS or number > _EXCEL_ROWS:
            raise InputError(
                f"{name}: over the limit of {limits.MAX_SHEET_CELLS:,} cells or {_EXCEL_ROWS:,} rows "
                "a sheet; delete unused rows and columns, or save the sheet as CSV UTF-8"
            )
        yield number, row


def _records(sheet: Any, name: str, blanks: set[tuple[int, int]]) -> Iterator[Record]:
    """Adds to `blanks` the cells that are stored without a value, as an uncalculated formula is."""
    for number, row in _rows(sheet, name):
        stored = (cell for cell in row if isinstance(cell, ReadOnlyCell) and cell.data_type == "n")
        blanks.update((number, cell.column) for cell in stored if cell.value is None)
        cells = ["" if cell.value is None else _shown(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _refuse_unsaved_formulas(sheet: Any, name: str, blanks: set[tuple[int, int]]) -> None:
    for number, row in _rows(sheet, name):
        for cell in row:
            if cell.data_type == "f" and (number, cell.column) in blanks:
                raise InputError(
                    f"{name} row {number}: the formula in {cell.coordinate} has no saved value; "
                    "open the file in a spreadsheet program and save it, or store the cell as text"
                )


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "").replace("\r\n", "\n").strip()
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
