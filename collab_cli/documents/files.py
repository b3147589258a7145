"""Which files the user's paths stand for."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from collab_cli.documents.limits import MAX_FILES
from collab_cli.errors import InputError
from collab_cli.stored import decode, well_formed

Notify = Callable[[str], None]
AnyPath = str | os.PathLike[str]
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""Git's lists of what to ignore, the strongest first, each with the folder that it is about."""

# Word's lock files start with "~$", and Windows hides them.
_HIDDEN = (".", "~$")
_END = "\0"
"""No name holds this."""


@dataclass(frozen=True, slots=True)
class File:
    shown: str
    """The path as the user would write it."""
    name: str
    """Its path from the folder that holds all of the given paths. Its passages' titles start with this."""
    real: str
    """Absolute and without links, so that a file reached in two ways is read once."""
    status: os.stat_result
    named: bool
    """Given by itself, not found in a folder."""
    is_pipe: bool = False


def find_files(paths: Sequence[str], notify: Notify, leave_out: Iterable[AnyPath] = ()) -> list[File]:
    """In the order given, and by name within a folder."""
    finder = _Finder(_common_folder(paths), {os.path.realpath(path) for path in leave_out if path}, notify)
    found: dict[str, File] = {}
    for path in paths:
        for file in finder.expand(path):
            if file.named or file.real not in found:
                found[file.real] = file
            if len(found) > MAX_FILES:
                raise InputError(f"{path}: over the limit of {MAX_FILES:,} files; give a smaller folder")
    return list(found.values())


def _common_folder(paths: Sequence[str]) -> str:
    """Empty if there is none, as on two of Windows's drives."""
    given = [_absolute(path) for path in paths if not _is_pipe(path)]
    with suppress(ValueError):
        return os.path.commonpath([path if path.is_dir() else path.parent for path in given])
    return ""


def _absolute(path: AnyPath) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def _is_pipe(path: str) -> bool:
    return path.startswith(("/dev/stdin", "/dev/fd/")) or not (Path(path).is_file() or Path(path).is_dir())


@dataclass(frozen=True)
class _Finder:
    top: str
    left_out: set[str]
    notify: Notify

    def expand(self, path: str) -> Iterator[File]:
        try:
            status = os.stat(path)  # noqa: PTH116 (Path("") is the current folder)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{well_formed(path) or 'An empty path'}: {cause}; check the path") from error
        real = Path(path).resolve()
        if _is_pipe(path):
            # A pipe's resolved name, such as pipe:[7], cannot be opened.
            yield File(well_formed(path), well_formed(Path(path).name), path, status, True, is_pipe=True)
        elif str(real) in self.left_out:
            self._skip(path, "it is this command's own data or output")
        elif _is_run_folder(real):
            self._skip(path, "the folder of a run, which holds its answers")
        elif stat.S_ISDIR(status.st_mode):
            yield from self._walk(Path(path), real, real, _rules_above(real))
        else:
            yield File(well_formed(path), self._name(path), str(real), status, named=True)

    def _walk(self, shown: Path, real: Path, root: Path, rules: _Rules) -> Iterator[File]:
        """No link is followed. What one leads to inside `root` is met under its own name."""
        rules = _rules_in(real) + rules
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except OSError as error:
            self._skip(shown, error.strerror)
            return
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(_HIDDEN) or entry.path in self.left_out:
                continue
            if _ignored(entry.path, is_folder, rules):
                continue
            path = shown / entry.name
            try:
                status = entry.stat()
            except OSError as error:
                self._skip(path, error.strerror)
                continue
            # A junction on Windows passes for a plain folder.
            target = os.path.realpath(entry) if is_folder or entry.is_symlink() else entry.path
            if target != entry.path:
                if not Path(target).is_relative_to(root):
                    self._skip(path, "a link out of the folder; name it to have it read")
            elif is_folder and not _is_run_folder(Path(target)):
                yield from self._walk(path, Path(target), root, rules)
            elif stat.S_ISREG(status.st_mode):
                yield File(well_formed(str(path)), self._name(path), target, status, named=False)

    def _name(self, path: AnyPath) -> str:
        name = _absolute(path).relative_to(self.top).as_posix() if self.top else Path(path).name
        return well_formed(name)

    def _skip(self, path: AnyPath, cause: str | None) -> None:
        self.notify(f"Skipped {well_formed(os.fspath(path))}: {cause}.")


def _is_run_folder(folder: Path) -> bool:
    def has(name: str) -> bool:
        return os.path.lexists(folder / name)

    return has("run.json") and (has("records.jsonl") or has(".lock"))


def _rules_above(folder: Path) -> _Rules:
    """Those of the repository around `folder`, unless they ignore the very folder that the user asked for."""
    rules: _Rules = ()
    for inner in (folder, *folder.parents):
        if os.path.lexists(inner / ".git"):
            steps = (step for step in (folder, *folder.parents) if inner in step.parents)
            return () if any(_ignored(str(step), True, rules) for step in steps) else rules
        rules += _rules_in(inner.parent)
    return ()


def _rules_in(folder: Path) -> _Rules:
    prefix = str(folder).rstrip(os.sep) + os.sep
    lists = (_text_of(folder / ".gitignore"), _text_of(_git_folder(folder) / "info" / "exclude"))
    return tuple((prefix, _patterns(text)) for text in lists if text)


def _git_folder(folder: Path) -> Path:
    """In a submodule or a second work tree, .git is a file that says where it is."""
    git = folder / (_text_of(folder / ".git").removeprefix("gitdir:").strip() or ".git")
    return git / _text_of(git / "commondir").strip()


def _text_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return decode(file.read_bytes(), errors="surrogateescape")
    return ""


def _patterns(text: str) -> GitIgnoreSpec:
    """Git passes over a pattern that makes no sense."""
    patterns: list[Any] = []
    for line in filter(str.strip, text.splitlines()):
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([_for_last_name(line)], backend="simple").patterns
    return GitIgnoreSpec(patterns, backend="simple")


def _for_last_name(pattern: str) -> str:
    """Ties a pattern to the end of a path, as `_ignored` marks it.

    pathspec would also match all that is in a matching folder, so that "!docs" brought back docs/a.log.
    """
    body = pattern.rstrip(" ") if not pattern.endswith("\\ ") else pattern
    kind = "d" if body.endswith("/") else "?"
    body = body.removesuffix("/")
    return body + "/*" * body.endswith("/**") + _END + kind


def _ignored(path: str, is_folder: bool, rules: _Rules) -> bool:
    marked = path + _END + ("d" if is_folder else "f")
    for folder, patterns in rules:
        verdict = (
            patterns.check_file(marked.removeprefix(folder)).include if path.startswith(folder) else None
        )
        if verdict is not None:
            return bool(verdict)
    return False
