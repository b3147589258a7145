"""What DATA names: a file, a folder or a data set on the hub."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from collab_cli.data.columns import named_columns
from collab_cli.data.folders import question_files
from collab_cli.data.hub import card_files, has_card, hub_files
from collab_cli.data.options import DataOptions
from collab_cli.data.rows import LINES, SUFFIXES, WORKBOOK, Row, read_rows, suffix
from collab_cli.errors import InputError

_HUB_NAME = re.compile(r"(?P<sure>hf:)?(?P<name>\w[\w.-]*/\w[\w.-]*)(?::(?P<split>\w+))?", re.ASCII)


@dataclass(frozen=True)
class Table:
    rows: Iterator[Row]
    path: Path
    prefix: str
    """Sets its ids apart from those of the other files in a folder."""


def on_hub(source: str) -> tuple[str, str | None] | None:
    """The name and split of `[hf:]OWNER/NAME[:SPLIT]`, unless that is more likely a path."""
    found = _HUB_NAME.fullmatch(source)
    if not found:
        return None
    path = Path(found["name"])
    if not found["sure"] and (suffix(path) in (*SUFFIXES, WORKBOOK, LINES) or os.path.lexists(path.parent)):
        return None
    return found["name"], found["split"]


def tables(source: str, options: DataOptions) -> list[Table]:
    files = _files(source, options)
    # From the files' own folder, so that `mmlu` and `mmlu/test` give the same ids.
    top = os.path.commonpath(files)
    return [
        one_table(file, options, f"{file.relative_to(top).as_posix()}:" if len(files) > 1 else "")
        for file in files
    ]


def one_table(path: Path, options: DataOptions, prefix: str = "", known: Sequence[str] = ()) -> Table:
    """`known` are names that mark a table's header, besides the usual ones and those of the flags."""
    names = [name for given in named_columns(options).values() for name in given]
    return Table(read_rows(path, [*names, *known], options.sheet), path, prefix)


def _files(source: str, options: DataOptions) -> list[Path]:
    if hub := on_hub(source):
        return hub_files(hub[0], options.config, hub[1] or options.split)
    path = Path(source)
    if not source or not os.path.lexists(path):
        raise InputError(f"{source}: no such file or folder; a data set on the hub is named hf:OWNER/NAME")
    if not path.is_dir():
        return [path]
    if has_card(path):
        return card_files(str(path.resolve()), options.config, options.split)
    if options.config and not (path / options.config).is_dir():
        raise InputError(f'{source}: has no folder "{options.config}"; check --config')
    return question_files(path / (options.config or ""), options.split)
