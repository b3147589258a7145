"""A file as rows of named cells. Text stays as typed: nothing here guesses a type."""

import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from collab_cli.errors import InputError
from collab_cli.tables import table
from collab_cli.tables.grid import csv_table, table_or_lines
from collab_cli.tables.json_rows import json_rows
from collab_cli.tables.table import Hints, Row, Style, Table, check_file_size
from collab_cli.tables.text_file import TextFile

_JSON = (".jsonl", ".json", ".ndjson")
_DELIMITED = (".csv", ".tsv")
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")
_COLUMNAR = (".parquet", ".arrow")
SUFFIXES = (*_JSON, *_DELIMITED, *_COLUMNAR)
WORKBOOK = ".xlsx"
LINES = ".txt"
STDIN = Path("-")
"""It is read like a text file."""
# Narrower than a bracket, since a line of text can begin with [MASK].
_JSON_STARTS = ('{"', "{}", "[{", "[]")


def suffix(path: Path) -> str:
    return LINES if path == STDIN else Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(path: Path, hints: Hints) -> Iterator[Row]:
    with open_table(path, hints) as opened:
        yield from opened.rows


@contextmanager
def open_table(path: Path, hints: Hints) -> Iterator[Table]:
    """A JSON Lines, JSON, CSV, TSV, Excel, Parquet, Arrow or text file. Rows are read as they are taken."""
    name = "stdin" if path == STDIN else path.name

    def rows(opened: Table) -> Iterator[Row]:
        with _plain_errors(path):
            yield from opened.rows

    with ExitStack() as stack:
        with _plain_errors(path):
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            if path == STDIN or not file.seekable():
                file = _copy(file, stack.enter_context(tempfile.TemporaryFile()), name)
            check_file_size(name, os.fstat(file.fileno()).st_size)
            opened = _table(file, name, suffix(path), hints)
        yield Table(rows(opened), opened.style)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _copy(pipe: IO[bytes], copy: IO[bytes], name: str) -> IO[bytes]:
    while piece := pipe.read(2**20):
        copy.write(piece)
        check_file_size(name, copy.tell())
    copy.seek(0)
    return copy


def _table(file: IO[bytes], name: str, ending: str, hints: Hints) -> Table:
    if ending == WORKBOOK:
        from collab_cli.tables.workbook import workbook_rows

        return Table(workbook_rows(file, name, hints), Style(byte_order_mark=True))
    if ending in _OTHER_WORKBOOKS:
        raise InputError(f"{name}: {ending} is not read; save it as .xlsx, or save the sheet as CSV UTF-8")
    if ending in _COLUMNAR:
        return _columnar_table(file, name, ending)
    text = TextFile(file, name, hints.tidy)
    opening = text.opening()
    if ending == LINES and not opening.startswith(_JSON_STARTS):
        return table_or_lines(text, hints)
    if ending in _JSON or (ending not in _DELIMITED and opening.startswith(("{", "["))):
        return Table(json_rows(text, hints))
    return csv_table(text, hints)


def _columnar_table(file: IO[bytes], name: str, ending: str) -> Table:
    import pyarrow.parquet

    @contextmanager
    def undamaged() -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(f"{name}: damaged or in another format; export it again ({cause})") from error

    def rows(batches: Any) -> Iterator[Row]:
        number = unpacked = 0
        with undamaged():
            for batch in batches:
                unpacked += batch.nbytes
                if unpacked > table.MAX_UNPACKED_BYTES:
                    raise InputError(f"{name}: unpacks to over the limit of 4 GiB; use a part of it")
                for cells in batch.to_pylist():
                    number += 1
                    yield Row(cells, f"{name} row {number}")

    with undamaged():
        if ending == ".arrow":
            batches = pyarrow.ipc.open_stream(file)
            schema = batches.schema
        else:
            parquet = pyarrow.parquet.ParquetFile(file)
            batches, schema = parquet.iter_batches(batch_size=512, use_threads=False), parquet.schema_arrow
        return Table(rows(batches), Style(types=dict(zip(schema.names, schema.types, strict=True))))
