"""The rows to label, from a table, a pipe, a folder or Python, and the text of each."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from collab_cli.data.hub import hub_files
from collab_cli.data.limits import MAX_ROWS
from collab_cli.data.names import QUESTION, RARE_QUESTION, fold
from collab_cli.data.sources import on_hub
from collab_cli.documents import whole_texts
from collab_cli.errors import InputError
from collab_cli.labelling.store import folder
from collab_cli.notices import notify
from collab_cli.tables.reading import LINES, STDIN, open_table, read_rows, suffix
from collab_cli.tables.table import Cells, Evidence, Hints, Row, Table, listing
from collab_cli.tables.writing import Column, as_text, text_of

Data = Any
"""A path, a data frame, or an iterable of dicts or texts."""

PATH, TEXT = "path", "text"
_ROWS_TO_GUESS_FROM = 500
_TEXT_NAMES = frozenset(QUESTION + RARE_QUESTION)


class Rows:
    """The input is read once and set aside, so that it can be gone through often and may be a pipe."""

    def __init__(self, table: Table, name: str, spool: IO[bytes] | None, documents: bool) -> None:
        """Without a `spool`, the rows are held in memory. Of `documents`, only the path is written."""
        self.name, self.style, self.documents = name, table.style, documents
        self.text_columns: list[str] = []
        self._spool = spool
        self._held: list[Row] = []
        self._count = 0
        columns: dict[str, Column] = {}
        for row in table.rows:
            self._count += 1
            if self._count > MAX_ROWS:
                raise InputError(f"{name}: over the limit of {MAX_ROWS:,} rows; split it into several files")
            for column, cell in row.cells.items():
                if column not in columns:
                    columns[column] = Column(column, ours=documents)
                columns[column].note(cell)
            if spool:
                pickle.dump(row, spool)
            else:
                self._held.append(row)
        self.columns = [columns[PATH]] if documents and columns else list(columns.values())

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        """One pass at a time."""
        if self._spool is None:
            return iter(self._held)
        spool = self._spool
        spool.seek(0)
        return (pickle.load(spool) for _ in range(self._count))

    def kept(self, row: Row) -> Cells:
        """The cells that are written back."""
        return {PATH: row.cells[PATH]} if self.documents else row.cells

    def text(self, row: Row) -> str:
        return text_of(row.cells, self.text_columns)


def path_of(data: Data) -> Path | None:
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else None


@contextmanager
def open_rows(
    data: Data, text: Sequence[str], sheet: str | None, limit: int | None, leave_out: Sequence[Path]
) -> Iterator[Rows]:
    """`text` names the columns to read, or is empty for a guess. `leave_out` are files that are no rows."""
    path = path_of(data)
    documents = path is not None and path != STDIN and path.is_dir()
    if documents and text:
        raise InputError("Each document of a folder is one text; drop --text.")
    name = "the data" if path is None else "stdin" if path == STDIN else str(data)
    with ExitStack() as stack:
        spool = stack.enter_context(tempfile.TemporaryFile(dir=folder())) if path else None
        if path and documents:
            found = whole_texts([path], notify, leave_out)
            table = Table(Row({PATH: shown, TEXT: content}, shown) for shown, content in found)
        else:
            table = stack.enter_context(table_of(data, _with_parts(text), sheet))
        rows = Rows(replace(table, rows=islice(table.rows, limit)), name, spool, documents)
        if not rows and path:
            wanted = "documents" if documents else "rows; a table needs a header and a row below it"
            raise InputError(f"{name}: holds no {wanted}")
        if rows:
            rows.text_columns = [TEXT] if documents else _named(rows, text) if text else [_guess(rows)]
        if path and suffix(path) == LINES and not text and rows.text_columns == [TEXT] == _names(rows):
            notify(f"Each line of {name} is a text. If it is a table, name its column with --text.")
        yield rows


@contextmanager
def table_of(data: Data, names: Sequence[str], sheet: str | None = None) -> Iterator[Table]:
    """`names` are columns that it is expected to have."""
    path = path_of(data)
    if path is None:
        yield Table(_python_rows(data))
    elif path == STDIN or os.path.lexists(path):
        with open_table(path, _hints(names, sheet)) as table:
            yield table
    elif hub := on_hub(os.fspath(data)):
        files = hub_files(hub[0], None, hub[1])
        with closing(row for file in files for row in read_rows(file, _hints(names, sheet))) as rows:
            yield Table(rows)
    else:
        raise InputError(f"{data}: no such file or folder")


def find_column(name: str, columns: Iterable[Any]) -> Any:
    """The column of that name, else the only one that differs in case or punctuation, else None."""
    alike = [column for column in columns if fold(str(column)) == fold(str(name))]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def _hints(names: Sequence[str], sheet: str | None) -> Hints:
    given = {fold(str(name)) for name in names}

    def evidence(cells: list[str]) -> Evidence:
        found = {fold(cell) for cell in cells if len(cell) < 200}
        if not found.isdisjoint(given):
            return Evidence.STRONG
        return Evidence.NONE if found.isdisjoint(_TEXT_NAMES) else Evidence.WEAK

    def is_row(cells: Cells) -> bool:
        return any(isinstance(cell, str) and fold(key) in {TEXT, *given} for key, cell in cells.items())

    return Hints(evidence, is_row=is_row, has_header=bool(given), line_column=TEXT, sheet=sheet)


def _python_rows(data: Any) -> Iterator[Row]:
    if hasattr(data, "to_dicts"):
        data = data.to_dicts()
    elif hasattr(data, "to_pylist"):
        data = data.to_pylist()
    elif hasattr(data, "to_dict") and hasattr(data, "columns"):
        data = data.to_dict("records")
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise InputError("Give the rows as a path, a data frame, or a list of dicts or texts.")
    for number, item in enumerate(data, 1):
        if isinstance(item, Mapping):
            yield Row(dict(item), f"row {number}")
        elif isinstance(item, str) or not as_text(item):
            yield Row({TEXT: item}, f"row {number}")
        else:
            raise InputError(f"row {number} is a {type(item).__name__}; give a dict or a text.")


def _with_parts(text: Sequence[str]) -> list[str]:
    return list(chain(text, *(name.split(",") for name in text)))


def _names(rows: Rows) -> list[str]:
    return [column.name for column in rows.columns]


def _named(rows: Rows, text: Sequence[str]) -> list[str]:
    names, columns = _names(rows), []
    for given in text:
        for part in given.split(",") if find_column(given, names) is None else [given]:
            column = find_column(part, names)
            if column is None:
                raise InputError(f'{rows.name}: no column "{part}" among {listing(names)}; check --text')
            columns.append(column)
    return list(dict.fromkeys(columns))


def _guess(rows: Rows) -> str:
    """The column named `text`, else the one with the most prose."""
    names = _names(rows)
    if len(names) == 1 and names[0] == TEXT:
        return TEXT
    first = list(islice(rows, _ROWS_TO_GUESS_FROM))

    def prose(column: str) -> tuple[int, int]:
        cells = {cell for row in first if isinstance(cell := row.cells.get(column), str)}
        letters = {cell: sum(map(str.isalpha, cell)) for cell in cells}
        # An id or an address has no space. Nor has Chinese, but that is not ASCII.
        words = sum(count for cell, count in letters.items() if " " in cell.strip() or not cell.isascii())
        return words, sum(letters.values())

    named = find_column(TEXT, names)
    if not names:
        raise InputError(f"{rows.name}: its rows are empty")
    column: str = max(names, key=prose) if named is None else named
    notify(f'Labelling the column "{column!s:.60}". To choose another, or several, pass --text.')
    return column
