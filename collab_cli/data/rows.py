"""A file as rows of named cells. Text stays as typed: nothing here guesses a type."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from collab_cli.data.csv_rows import csv_rows, table_or_lines
from collab_cli.data.json_rows import json_rows
from collab_cli.data.limits import MAX_UNPACKED_BYTES, check_file_size
from collab_cli.errors import InputError

_JSON = (".jsonl", ".json", ".ndjson")
_TABLES = (".csv", ".tsv")
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")
_COLUMNAR = (".parquet", ".arrow")
SUFFIXES = (*_JSON, *_TABLES, *_COLUMNAR)
WORKBOOK = ".xlsx"
LINES = ".txt"
# Narrower than a bracket, since a line of text can begin with [MASK].
_JSON_START = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+[{\]])')


@dataclass(slots=True)
class Row:
    cells: dict[str, Any]
    where: str
    """Such as `questions.csv line 14`."""


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(path: Path, header_names: Collection[str] = (), sheet: str | None = None) -> Iterator[Row]:
    """The rows of a JSON Lines, JSON, CSV, TSV, Excel, Parquet, Arrow or text file.

    `header_names` are unusual column names that tell a table's header from a title above it.
    """
    try:
        for cells, where in _read(path, header_names, sheet):
            yield Row(cells, where)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _read(
    path: Path, header_names: Collection[str], sheet: str | None
) -> Iterator[tuple[dict[str, Any], str]]:
    check_file_size(path.name, path.stat().st_size)
    ending = suffix(path)
    if ending == WORKBOOK:
        from collab_cli.data.workbook import workbook_rows

        return workbook_rows(path, header_names, sheet)
    if ending in _OTHER_WORKBOOKS:
        raise InputError(
            f"{path.name}: {ending} is not read; save it as .xlsx, or save the sheet as CSV UTF-8"
        )
    if ending in _COLUMNAR:
        return _columnar_rows(path)
    text = _unfenced(_text(path))
    if ending == LINES and not _JSON_START.match(text):
        return table_or_lines(text, path.name, header_names)
    if ending in _JSON or (ending not in _TABLES and text[:1000].lstrip().startswith(("{", "["))):
        return json_rows(text, path.name)
    return csv_rows(text, path.name, header_names)


def _text(path: Path) -> str:
    data = bytearray()
    # In pieces, because neither a pipe nor a compressed file tells its size beforehand.
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while piece := file.read(2**20):
            data += piece
            check_file_size(path.name, len(data))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path.name} line {line}: not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path.name} line {line}: holds a NUL byte; save the file as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unfenced(text: str) -> str:
    """Without the code fence around rows pasted from a chat. The lines keep their numbers."""
    opening = re.match(r"\s*+```\w*+(?=\n)", text)
    if not opening or not text.rstrip().endswith("\n```"):
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")


def _columnar_rows(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    import pyarrow.parquet

    number = unpacked = 0
    try:
        with path.open("rb") as file:
            if suffix(path) == ".arrow":
                batches = pyarrow.ipc.open_stream(file)
            else:
                batches = pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=512, use_threads=False)
            for batch in batches:
                unpacked += batch.nbytes
                if unpacked > MAX_UNPACKED_BYTES:
                    raise InputError(f"{path.name}: unpacks to over the limit of 4 GiB; use a part of it")
                for cells in batch.to_pylist():
                    number += 1
                    yield cells, f"{path.name} row {number}"
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path.name}: damaged or in another format; export it again ({cause})") from error
