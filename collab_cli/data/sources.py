"""What DATA names: a file, a folder or a data set on the hub."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from collab_cli.data.columns import named_columns
from collab_cli.data.folders import question_files
from collab_cli.data.options import DataOptions
from collab_cli.data.rows import SUFFIXES, Row, read_rows, suffix
from collab_cli.errors import InputError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Table:
    rows: Iterator[Row]
    path: Path | None = None
    prefix: str = ""
    """Sets its ids apart from those of the other files in a folder."""


def hub_name(source: str) -> str | None:
    """`owner/name`, unless that is more likely a path."""
    if source.startswith("hf:"):
        return source.removeprefix("hf:")
    if not _HUB_NAME.fullmatch(source) or suffix(Path(source)) in SUFFIXES:
        return None
    return None if os.path.lexists(Path(source).parent) else source


def tables(source: str, options: DataOptions) -> list[Table]:
    names = [name for given in named_columns(options).values() for name in given]
    path = Path(source).expanduser()
    if not source or not os.path.lexists(path):
        raise InputError(f"{source}: no such file or folder; a data set on the hub is named hf:OWNER/NAME")
    if not path.is_dir():
        return [Table(read_rows(path, names), path)]
    files = question_files(path, options.split)
    # From the files' own folder, so that `mmlu` and `mmlu/test` give the same ids.
    top = os.path.commonpath(files)
    return [
        Table(read_rows(file, names), file, f"{file.relative_to(top).as_posix()}:" if len(files) > 1 else "")
        for file in files
    ]
