"""Notices about a reading that may not be what the file means. Each names the flag that changes it."""

import re
from collections.abc import Iterator, Sequence

from collab_cli.answers.formulas import is_formula
from collab_cli.data import names
from collab_cli.data.columns import Columns
from collab_cli.data.entry import Entry
from collab_cli.data.names import PLAIN, fold
from collab_cli.data.options import DataOptions
from collab_cli.tables.table import Row

ROWS = 200
"""Unused columns are looked for in this many rows of a file."""

_ALIASES = re.compile(r"[^|]+(?:\|\|?[^|]+)+")
_ABSOLUTE = re.compile(r"\|[a-z](?: ?[-+] ?\w+)?\|")
_PROSE_WORDS = 6


def unused_parts(row: Row, columns: Columns, options: DataOptions) -> Iterator[tuple[str, str]]:
    """Each unused column that looks like part of the question, with what to say about it."""
    if options.question_column or columns.outputs is not None:
        return
    order = list(row.cells)
    question = [part for column in columns.question if (part := str(row.cells[column] or "").strip())]
    for column in columns.others:
        cell, name = row.cells[column], fold(column)
        if not isinstance(cell, str) or not cell.strip() or column in columns.context:
            continue
        before = order.index(column) < order.index(columns.question[0])
        prose = before and columns.layout is PLAIN and name not in names.NOTES and _is_prose(cell)
        # A column that repeats the question is a finished prompt, not a part of one.
        if (name in names.QUESTION_PARTS or prose) and not all(part in cell for part in question):
            parts = ",".join(sorted([column, *columns.question], key=order.index))
            remedy = f'--question-column "{parts:.200}", or --context-column "{column:.40}" for a passage'
            yield column, f'{row.where}: the column "{column:.40}" is not used. To use it, pass {remedy}.'


def _is_prose(cell: str) -> bool:
    words = cell.split(maxsplit=_PROSE_WORDS)
    return len(words) >= _PROSE_WORDS and cell.rstrip().endswith((".", "?", "!", ":"))


def unsplit_aliases(entries: Sequence[Entry], options: DataOptions) -> str | None:
    """Asked before kinds are settled, since `12|twelve` can get a file of numbers refused."""
    for entry in entries if options.separator is None else ():
        for answer in entry.answers:
            if (
                "|" in answer
                and _ALIASES.fullmatch(answer)
                and not (entry.choices or _is_mathematics(answer))
            ):
                return (
                    f'{entry.where}: "{answer:.40}" is read as one answer. '
                    'If it lists several accepted ones, pass --separator "|".'
                )
    return None


def total_row(entries: Sequence[Entry]) -> str | None:
    """A spreadsheet may end in a sum of its answer column."""
    if entries and fold(entries[-1].question[:20]) in ("total", "totals", "sum", "average", "grandtotal"):
        return f"{entries[-1].where}: this looks like a total, and is read as a question. Remove it if so."
    return None


def _is_mathematics(answer: str) -> bool:
    return bool(_ABSOLUTE.search(answer)) or is_formula(answer)
