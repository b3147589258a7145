"""The labelled table: its new columns, and a file that takes the place of nothing that a user made."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from pathlib import Path

from collab_cli.errors import InputError
from collab_cli.labelling import store
from collab_cli.labelling.fields import Field, Findings
from collab_cli.labelling.rows import Rows
from collab_cli.notices import notify
from collab_cli.stored import WriteError, write_chunks, write_whole
from collab_cli.tables.table import Cells, Style
from collab_cli.tables.writing import Column, as_text, check_ending, write_table


class NewColumns:
    """None has the name of one of the user's, in any letter case."""

    def __init__(self, rows: Rows, fields: Sequence[Field], reviewing: bool) -> None:
        self._fields = fields
        self._taken = {str(column.name).casefold() for column in rows.columns}
        self._own: list[Column] = []
        for field in fields:
            choices = [as_text(option) for option in field.shape.options]
            self._own.append(Column(field.name, field.types, ours=True, choices=choices))
            self._own.append(Column(f"{field.name}_confidence", {float}, ours=True))
            self._own += [Column(f"{field.name}_quote", {str}, ours=True)] * field.quoted
        for column in self._own:
            if column.name.casefold() in self._taken:
                raise InputError(
                    f'{rows.name} already has a column "{column.name}", which is never overwritten; '
                    "pass --as NAME to give the new one another name, or with --schema a prefix."
                )
            self._taken.add(column.name.casefold())
        self.review = self._free("review") if reviewing else None
        self.error: str | None = None

    def add_error(self) -> None:
        """For a table in which some row has failed."""
        self.error = self._free("error")

    @property
    def columns(self) -> list[Column]:
        return [*self._own, *(Column(name, {str}, ours=True) for name in (self.review, self.error) if name)]

    def cells(self, findings: Findings | None, review: bool, error: str | None) -> Cells:
        cells: Cells = dict.fromkeys(column.name for column in self._own)
        for field in self._fields if findings else ():
            finding = (findings or {})[field.name]
            cells |= {field.name: finding.value, f"{field.name}_confidence": finding.confidence}
            if field.quoted:
                cells[f"{field.name}_quote"] = finding.quote
        if self.review:
            cells[self.review] = "yes" if review else "no"
        if self.error:
            cells[self.error] = error
        return cells

    def _free(self, wanted: str) -> str:
        name = wanted
        while name.casefold() in self._taken:
            name = f"{self._fields[0].name}_{name}"
        if name != wanted:
            notify(f'The table has a column "{wanted}", so the new one is called "{name}".')
        return name


@dataclass(frozen=True)
class Output:
    path: Path
    inputs: Sequence[Path]
    """The table first."""

    def check(self) -> None:
        """Before any work is done, and again before the file is replaced."""
        path = self.path
        check_ending(path)
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in self.inputs):
                raise InputError(f"{path} is an input, which is never overwritten; give -o another name.")
            if not path.is_file() or (path.stat().st_size and not is_as_written(path)):
                raise InputError(
                    f"{path} has been edited, or was not written by `collab label`, so it is kept; "
                    "give -o another name, or remove it."
                )
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
            raise InputError(f"{path} cannot be written; give -o another name.")

    def write(self, columns: Sequence[Column], rows: Iterable[Cells], style: Style) -> None:
        with tempfile.TemporaryFile(dir=store.folder()) as file:
            try:
                write_table(file, self.path, columns, rows, style)
            except OSError as error:
                raise WriteError(f"cannot write {self.path}: {error.strerror or error}") from error
            self.check()
            file.seek(0)
            mark = _mark(file)
            write_whole(mark, private=True)
            file.seek(0)
            write_chunks(self.path, iter(partial(file.read, 2**20), b""), private=self._is_private())
            write_whole(mark, _time_saved(self.path), private=True)

    def _is_private(self) -> bool:
        """A copy of a table that only its owner can read is private too."""
        table = self.inputs[0] if self.inputs else None
        return bool(table and table.exists() and not table.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH))


def is_as_written(path: Path) -> bool:
    """Whether `collab label` wrote just these bytes."""
    with path.open("rb") as file:
        return _mark(file).exists()


def is_unsaved(path: Path) -> bool:
    """Whether nobody has saved the file since `collab label` wrote it, not even unchanged."""
    with path.open("rb") as file:
        mark = _mark(file)
    return mark.exists() and mark.read_bytes() == _time_saved(path)


def _mark(file: BufferedIOBase) -> Path:
    return store.folder() / "written" / hashlib.file_digest(file, "sha256").hexdigest()


def _time_saved(path: Path) -> bytes:
    return str(path.stat().st_mtime_ns).encode()
