"""An Excel workbook, a sheet at a time. A row's number stands in for its line."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import accumulate
from typing import Any

import openpyxl
from lxml import etree
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import range_boundaries

from collab_cli.documents.formats import notation, office, tables
from collab_cli.documents.limits import MAX_WORKBOOK_BYTES, check_cells
from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.documents.splitting import Text

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
# In a number's format: text in quotes, a currency, an escaped sign, what only sets colour or width, digits.
_FORMAT_PART = re.compile(r'"([^"]*)"|\[\$([^\]-]*)[^\]]*\]|\\(.)|\[[^\]]*\]|[_*].|(?P<digits>[#0?.,]+)|(.)')

Places = dict[int, dict[int, str]]
"""Cells' texts by row and column."""


def read_xlsx(data: bytes, name: str, warn: Callable[[str], None]) -> Iterator[Text]:
    parts = office.unpack(data, MAX_WORKBOOK_BYTES)
    is_calculated = not _NEVER_CALCULATED.search(parts["xl/workbook.xml"])
    for part in filter(_SHEET.fullmatch, list(parts)):
        parts[part] = _prepared(parts[part], is_calculated, warn)
    # openpyxl warns of each feature that it skips.
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(office.pack(parts), data_only=True, rich_text=True, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield _text(TITLE_SEPARATOR.join(filter(None, [name, sheet.title])), _shown_cells(sheet, warn))
        else:
            warn("its hidden sheets are left out")


def _prepared(xml: bytes, is_calculated: bool, warn: Callable[[str], None]) -> bytes:
    """A program that writes formulas saves no result for them, or a zero. These are shown as formulas."""
    sheet = office.parse(xml)
    # openpyxl makes an object for each cell that a link or a merger covers.
    etree.strip_elements(sheet, "{*}hyperlinks")
    bounds = (range_boundaries(merger.get("ref")) for merger in sheet.iter("{*}mergeCell"))
    check_cells(sum((right - left + 1) * (bottom - top + 1) for left, top, right, bottom in bounds))
    for formula in list(sheet.iter("{*}f")):
        cell = formula.getparent()
        value = cell.findtext("{*}v") or ""
        is_saved = value not in ("", "0") or (is_calculated and (value or cell.get("t") == "str"))
        if notation.local_name(cell) == "c" and not is_saved:
            warn("some formulas have no saved result; open it in a spreadsheet program and save it")
            formula.tag, formula.text = f"{formula.tag[:-1]}v", f"={formula.text or '?'}"
            cell[:] = [formula]
            cell.set("t", "str")
    return bytes(etree.tostring(sheet))


def _shown_cells(sheet: Any, warn: Callable[[str], None]) -> Places:
    places: Places = defaultdict(dict)
    # The public ways to the cells would make one for each place, however far a stray cell lies.
    for (row, column), cell in sheet._cells.items():
        text = "" if cell.value is None else " ".join(notation.plain_glyphs(_shown(cell)).split())
        if text:
            places[row][column] = text
    for merger in sheet.merged_cells.ranges:
        top = places.get(merger.min_row, {})
        text = top.get(merger.min_col, "")
        if text and (len(top) > 1 or merger.max_row > merger.min_row):
            for row, column in merger.cells:
                places[row].setdefault(column, tables.repeated(text))
    hidden_rows = {number for number, row in sheet.row_dimensions.items() if row.hidden}
    hidden = (one for one in sheet.column_dimensions.values() if one.hidden)
    hidden_columns = {column for one in hidden for column in range(one.min, min(one.max, 2**14) + 1)}
    shown = {
        row: {column: text for column, text in cells.items() if column not in hidden_columns}
        for row, cells in places.items()
    }
    if shown != places or hidden_rows & places.keys():
        warn("its hidden rows and columns are left out")
    return shown | {row: {} for row in hidden_rows}


def _text(title: str, places: Places) -> Text:
    columns = sorted({column for cells in places.values() for column in cells})
    check_cells(len(columns) * len(places))
    # One empty row stands for each run of them. A hidden row is in `places`, and leaves no gap.
    filled = {row for row, cells in places.items() if cells}
    numbers = sorted(filled | {row + 1 for row in filled if row + 1 not in places})
    grid = ([places.get(row, {}).get(column, "") for column in columns] for row in numbers)
    lines = [(row.line, row.header) for row in tables.with_headers(grid)]
    found = tables.table_text(title, lines)
    starts = accumulate((len(line) + 1 for line, _ in lines), initial=0)
    found.line_starts = list(zip(starts, numbers, strict=False))
    return found


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, CellRichText):
        return _rich_text(value, cell.font.strike)
    if cell.font.strike or cell.number_format == ";;;":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else _without_seconds(str(value))
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return _without_seconds(f"{minutes // 60}:{minutes % 60:02}:{seconds:02}")
    if isinstance(value, time):
        return _without_seconds(str(value))
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "General")
    return str(value).replace("_x000D_", "")


def _without_seconds(clock: str) -> str:
    return clock.removesuffix(":00")


def _rich_text(runs: Any, is_struck: bool) -> str:
    text = ""
    for run in runs:
        if isinstance(run, str):
            text += "" if is_struck else run
        elif run.font.strike:
            continue
        elif run.font.vertAlign == "superscript":
            text += notation.raised(run.text)
        else:
            text += notation.lowered(run.text, text) if run.font.vertAlign == "subscript" else run.text
    return text


def _number(value: float, style: str) -> str:
    """With its format's unit, rounding and leading zeros. Thousands are not grouped, as countries differ."""
    parts = _FORMAT_PART.findall(style.partition(";")[0])
    patterns = [digits for _, _, _, digits, _ in parts if digits]
    # Excel keeps 15 digits, so that 0.1 + 0.2 is 0.3.
    exact = str(value) if isinstance(value, int) else f"{value:.15g}"
    if len(patterns) != 1 or patterns[0].endswith(",") or "[<" in style or "[>" in style:
        return exact
    whole, _, fraction = patterns[0].partition(".")
    number = abs(Decimal(exact)) * (100 if any(sign == "%" for *_, sign in parts) else 1)
    rounded = number.quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP, Context(prec=400))
    digits = f"{rounded:f}".zfill(whole.count("0") + bool(fraction) + len(fraction))
    return "-" * (value < 0) + "".join(digits if part[3] else "".join(part) for part in parts)
