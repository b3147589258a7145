"""Which files of a folder hold the questions."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from collab_cli.data.rows import SUFFIXES, WORKBOOK, suffix
from collab_cli.errors import InputError

# In order of preference.
_SPLITS = {
    "test": "test",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "dev",
    "train": "train",
}
# What `datasets` writes beside the rows.
_METADATA = re.compile(r"(?:dataset_infos?|dataset_dict|state)\.json|cache-.*\.arrow")


def preferred_split(splits: Iterable[str], source: str) -> str | None:
    present = set(splits)
    if "medmcqa" in Path(source).name.lower() and not present.isdisjoint(("validation", "dev")):
        # Its test rows were published without answers.
        present.discard("test")
    return next((name for name in _SPLITS if name in present), None)


def _data_files(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if suffix(path) in suffixes
        and not _METADATA.fullmatch(path.name)
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def question_files(folder: Path, split: str | None) -> list[Path]:
    """The files of one split, so that training rows are never scored by accident."""
    if (folder / "triples.jsonl").exists() and (folder / "templates.jsonl").exists():
        return [folder / "triples.jsonl"]
    # Beside other files, a workbook is most likely what they were exported from.
    files = _data_files(folder, SUFFIXES) or _data_files(folder, [WORKBOOK])
    if not files:
        raise InputError(f"{folder}: holds no {', '.join(SUFFIXES)} or {WORKBOOK} file")
    splits = {path: _split_of(path.relative_to(folder)) for path in files}
    present = sorted({name for name in splits.values() if name})
    if split == "all" or (split is None and not present):
        return files
    remedy = f"name one file, or pass --split {' or '.join([*present, 'all'])}"
    if split is None and None in splits.values():
        raise InputError(f"{folder}: only some of its files are named for a split; {remedy}")
    wanted = _SPLITS.get(split, split) if split else preferred_split(present, str(folder.resolve()))
    if wanted not in present:
        raise InputError(f'{folder}: no file is named for the split "{split}"; {remedy}')
    return [path for path in files if splits[path] == wanted]


def _split_of(path: Path) -> str | None:
    for part in path.parts:
        words = [word for word in re.split(r"[\W_\d]+", part.lower()) if word in _SPLITS]
        if words:
            return _SPLITS[words[-1]]
    return None


def mmlu_subject(path: Path) -> str | None:
    """MMLU's files are named SUBJECT_SPLIT.csv."""
    found = re.fullmatch(r"(.+)_(?:test|val|dev)\.csv", path.name)
    return found[1] if found else None
