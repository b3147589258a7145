"""What DATA names: a file, the files of one split in a folder, or a data set on the hub."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from collab_cli.data.columns import named_columns
from collab_cli.data.headers import question_hints
from collab_cli.data.hub import SPLITS, card_files, has_card, hub_files, preferred_split
from collab_cli.data.options import DataOptions
from collab_cli.errors import InputError
from collab_cli.tables.reading import LINES, SUFFIXES, WORKBOOK, read_rows, suffix
from collab_cli.tables.table import Row

_HUB_NAME = re.compile(r"(?P<sure>hf:)?(?P<name>\w[\w.-]*/\w[\w.-]*)(?::(?P<split>\w+))?", re.ASCII)

# What `datasets` writes beside the rows.
_METADATA = re.compile(r"(?:dataset_infos?|dataset_dict|state)\.json|cache-.*\.arrow")


@dataclass(frozen=True)
class DataFile:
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


def data_files(source: str, options: DataOptions, known: Sequence[str] = ()) -> list[DataFile]:
    files = _paths(source, options)
    # From the files' own folder, so that `mmlu` and `mmlu/test` give the same ids.
    top = os.path.commonpath(files)
    return [
        data_file(file, options, f"{file.relative_to(top).as_posix()}:" if len(files) > 1 else "", known)
        for file in files
    ]


def data_file(path: Path, options: DataOptions, prefix: str = "", known: Sequence[str] = ()) -> DataFile:
    """`known` are names that mark a table's header, besides the usual ones and those of the flags."""
    names = [name for given in named_columns(options).values() for name in given]
    return DataFile(read_rows(path, question_hints([*names, *known], options.sheet)), path, prefix)


def _paths(source: str, options: DataOptions) -> list[Path]:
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
    return _question_files(path / (options.config or ""), options.split)


def _files_under(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if suffix(path) in suffixes
        and not _METADATA.fullmatch(path.name)
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def _question_files(folder: Path, split: str | None) -> list[Path]:
    """The files of one split, so that training rows are never scored by accident."""
    if (folder / "triples.jsonl").exists() and (folder / "templates.jsonl").exists():
        return [folder / "triples.jsonl"]
    # Beside other files, a workbook is most likely what they were exported from.
    files = _files_under(folder, SUFFIXES) or _files_under(folder, [WORKBOOK])
    if not files:
        raise InputError(f"{folder}: holds no {', '.join(SUFFIXES)} or {WORKBOOK} file")
    splits = {path: _split_of(path.relative_to(folder)) for path in files}
    present = sorted({name for name in splits.values() if name})
    if split == "all" or (split is None and not present):
        return files
    remedy = f"name one file, or pass --split {' or '.join([*present, 'all'])}"
    if split is None and None in splits.values():
        raise InputError(f"{folder}: only some of its files are named for a split; {remedy}")
    wanted = SPLITS.get(split, split) if split else preferred_split(present, str(folder.resolve()))
    if wanted not in present:
        raise InputError(f'{folder}: no file is named for the split "{split}"; {remedy}')
    return [path for path in files if splits[path] == wanted]


def _split_of(path: Path) -> str | None:
    for part in path.parts:
        words = [word for word in re.split(r"[\W_\d]+", part.lower()) if word in SPLITS]
        if words:
            return SPLITS[words[-1]]
    return None


def mmlu_subject(path: Path) -> str | None:
    """MMLU's files are named SUBJECT_SPLIT.csv."""
    found = re.fullmatch(r"(.+)_(?:test|val|dev)\.csv", path.name)
    return found[1] if found else None
