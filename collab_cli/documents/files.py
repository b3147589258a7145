"""Which files the user's paths stand for."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from collab_cli.documents.formats.plain import well_formed
from collab_cli.documents.limits import MAX_FILES
from collab_cli.errors import InputError

if TYPE_CHECKING:
    from dulwich.ignore import IgnoreFilter

Notify = Callable[[str], None]
_Rules = tuple[tuple[str, "IgnoreFilter"], ...]
"""The .gitignore files in force, innermost first, each with its folder."""

# Word's lock files start with "~$", and Windows hides them.
_HIDDEN = (".", "~$")


@dataclass(frozen=True, slots=True)
class File:
    shown: str
    """The path as the user would write it."""
    real: str
    """Absolute and without links, so that a file reached in two ways is read once."""
    status: os.stat_result
    named: bool
    """Given by itself, not found in a folder."""
    is_pipe: bool = False

    @property
    def name(self) -> str:
        return Path(self.shown).name


def find_files(paths: Sequence[str], notify: Notify) -> list[File]:
    """In the order given, and by name within a folder."""
    found: dict[str, File] = {}
    for path in paths:
        for file in _expand(path, notify):
            if file.named or file.real not in found:
                found[file.real] = file
            if len(found) > MAX_FILES:
                raise InputError(f"{path}: over the limit of {MAX_FILES:,} files; give a smaller folder")
    return list(found.values())


def _expand(path: str, notify: Notify) -> Iterator[File]:
    try:
        status = os.stat(path)  # noqa: PTH116 (Path("") is the current folder)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{well_formed(path) or 'An empty path'}: {cause}; check the path") from error
    real = Path(path).resolve()
    if stat.S_ISDIR(status.st_mode):
        yield from _walk(Path(path), real, _rules_above(real), notify)
    elif stat.S_ISREG(status.st_mode) and not path.startswith(("/dev/stdin", "/dev/fd/")):
        yield File(well_formed(path), str(real), status, named=True)
    else:
        # A pipe's resolved name, such as pipe:[7], cannot be opened.
        yield File(well_formed(path), path, status, named=True, is_pipe=True)


def _walk(shown: Path, real: Path, rules: _Rules, notify: Notify) -> Iterator[File]:
    """Links to files are followed, and links to folders are not."""
    rules = _rules_in(real) + rules
    try:
        entries = sorted(os.scandir(real), key=lambda entry: entry.name)
    except OSError as error:
        notify(f"Skipped {well_formed(str(shown))}: {error.strerror}.")
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name.startswith(_HIDDEN) or _ignored(entry.path + "/" * is_folder, rules):
            continue
        if is_folder:
            yield from _walk(shown / entry.name, Path(entry.path), rules, notify)
            continue
        name = well_formed(str(shown / entry.name))
        try:
            status = entry.stat()
        except OSError as error:
            notify(f"Skipped {name}: {error.strerror}.")
            continue
        if stat.S_ISREG(status.st_mode):
            yield File(
                name, os.path.realpath(entry) if entry.is_symlink() else entry.path, status, named=False
            )


def _rules_above(folder: Path) -> _Rules:
    """Those of the repository around `folder`, unless they ignore the very folder that the user asked for."""
    rules: _Rules = ()
    for inner in (folder, *folder.parents):
        if os.path.lexists(inner / ".git"):
            return () if _ignored(f"{folder}/", rules) else rules
        rules += _rules_in(inner.parent)
    return ()


def _rules_in(folder: Path) -> _Rules:
    try:
        if not (folder / ".gitignore").is_file():
            return ()
        lines = BytesIO((folder / ".gitignore").read_bytes().removeprefix(BOM_UTF8))
    except OSError:
        return ()
    from dulwich.ignore import IgnoreFilter, read_ignore_patterns

    return ((str(folder).rstrip(os.sep) + os.sep, IgnoreFilter(read_ignore_patterns(lines))),)


def _ignored(path: str, rules: _Rules) -> bool:
    for folder, patterns in rules:
        verdict = patterns.is_ignored(os.fsencode(path.removeprefix(folder).replace(os.sep, "/")))
        if verdict is not None:
            return verdict
    return False
