"""Stored indexes, one for each set of paths, and bringing them up to date with the files.

A stored index never changes. An update is written to a draft, which is then named after its checksum.
So a kill leaves the old index whole, processes need no locks, and any damage shows when the file is opened.
"""

import hashlib
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import xxhash

from collab_cli.documents import formats, words
from collab_cli.documents.files import File, Notify
from collab_cli.documents.index import Document, Index
from collab_cli.documents.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES, MIB
from collab_cli.documents.splitting import split
from collab_cli.errors import InputError
from collab_cli.paths import cache_dir
from collab_cli.stored import make_folder
from collab_cli.version import __version__

MAX_INDEXES = 32
MAX_BYTES = 2 * 2**30
MAX_IDLE_SECONDS = 30 * 24 * 3600
# Some file systems keep times only to the nearest two seconds.
_CLOCK_STEP_SECONDS = 2
_WORTH_A_NOTICE_BYTES = 10 * MIB


def key_of(file: File) -> bytes:
    """Titles hold the name, and secrets are read only from a named file."""
    return b"\0".join([os.fsencode(file.real), file.name.encode(), b"named" * file.named])


def _path_of(key: bytes) -> bytes:
    return key.partition(b"\0")[0]


def current_index(paths: Sequence[str], files: Sequence[File], notify: Notify) -> Index:
    """The stored index of `paths`, after reading those of its `files` that are new or have changed."""
    _check_total(files)
    cache = _Cache(paths)
    stored = cache.load()
    changed, outdated = _changes(stored, files)
    if stored and not changed and not outdated:
        return stored
    deleted = {path for path in (_path_of(old.key) for old in outdated) if not os.path.lexists(path)}
    if stored and 2 * _count(outdated) > _count(stored.documents().values()):
        # Removing a passage costs as much as adding one, so starting again is quicker.
        stored.close()
        stored, changed, outdated = None, list(files), []
    if sum(min(file.status.st_size, MAX_FILE_BYTES) for file in changed) > _WORTH_A_NOTICE_BYTES:
        notify(f"Indexing {len(changed):,} file{'s' * (len(changed) > 1)}. Later questions reuse the index.")

    def update(index: Index) -> None:
        for document in outdated:
            index.remove(document)
        for file in changed:
            stamp = stamp_of(file)
            add_document(index, key_of(file), formats.read_file(file), stamp)
        index.commit()
        if outdated:
            index.purge()

    try:
        index = cache.store(stored, update)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        notify(
            f"The index cannot be saved in {cache.folder} ({cause}), so the files are read again each time."
        )
        index = Index.create(copy_of=stored)
        update(index)
    finally:
        # Windows cannot remove a file that is open.
        if stored:
            stored.close()
    cache.tidy(deleted)
    return index


def _changes(stored: Index | None, files: Sequence[File]) -> tuple[list[File], list[Document]]:
    """The files to read, and the documents to remove."""
    known = stored.documents() if stored else {}
    stamps = {key: document.stamp for key, document in known.items()}
    changed = [file for file in files if not has_stamp(file, stamps.get(key_of(file), ""))]
    kept = {key_of(file) for file in files} - {key_of(file) for file in changed}
    return changed, [document for key, document in known.items() if key not in kept]


def _count(documents: Iterable[Document]) -> int:
    return sum(document.passages for document in documents)


def _check_total(files: Sequence[File]) -> None:
    sizes = {file.real: file.status.st_size for file in files if file.status.st_size <= MAX_FILE_BYTES}
    # Files are opened only when their sizes alone leave a doubt.
    if (
        sum(sizes.values()) > MAX_TEXT_BYTES
        and sum(size for path, size in sizes.items() if formats.is_text(path)) > MAX_TEXT_BYTES
    ):
        raise InputError(
            f"The files are over the limit of {MAX_TEXT_BYTES // MIB:,} MiB of text; give fewer of them."
        )


def add_document(index: Index, key: bytes, contents: formats.Contents, stamp: str = "") -> None:
    """A file that cannot be read is recorded too, so that it is named each time without being read again."""
    document = index.add(key, (passage for text in contents.texts for passage in split(text, path="")))
    index.record(document._replace(stamp="" if contents.may_pass else stamp, problem=contents.problem))


def stamp_of(file: File) -> str:
    """A file that was just written may change again within the same tick, so its content counts too."""
    recent = time.time() - max(file.status.st_mtime, file.status.st_ctime) < _CLOCK_STEP_SECONDS
    return _content_stamp(file) if recent else _status_stamp(file)


def has_stamp(file: File, stamp: str) -> bool:
    status = _status_stamp(file)
    return stamp == status or (stamp.startswith(status) and stamp == _content_stamp(file))


def _status_stamp(file: File) -> str:
    return f"{file.status.st_size} {file.status.st_mtime_ns} {file.status.st_ctime_ns};"


def _content_stamp(file: File) -> str:
    if file.status.st_size <= MAX_FILE_BYTES:
        with suppress(OSError):
            return _status_stamp(file) + _checksum(Path(file.real))
    return _status_stamp(file)


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, xxhash.xxh3_64).hexdigest()


@cache
def _reader() -> str:
    """Stands for the code that makes an index, so that no other release's reading is ever served."""
    sources = [_checksum(file) for file in sorted(Path(__file__).parent.rglob("*.py"))]
    return _digest([__version__, words.VERSION, sources])[:8]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


class _Cache:
    def __init__(self, paths: Sequence[str]) -> None:
        self.folder = cache_dir() / "documents"
        self._key = f"{_reader()}-{_digest(sorted({os.path.realpath(path) for path in paths}))[:24]}"
        self._outdated: list[Path] = []

    def load(self) -> Index | None:
        for file in self._versions():
            with suppress(OSError, sqlite3.Error):
                if file == self._name_for(file):
                    with suppress(OSError):
                        os.utime(file)
                    return Index.read(file)
        return None

    def store(self, base: Index | None, update: Callable[[Index], None]) -> Index:
        """A copy of `base` after `update`. Raises OSError or sqlite3.Error if it cannot be written."""
        make_folder(self.folder, private=True)
        earlier = self._versions()
        self._remove_abandoned_drafts()
        # mkstemp keeps the file, which holds the documents' text, from other users.
        handle, name = tempfile.mkstemp(".part", f"{os.getpid()}-", self.folder)
        os.close(handle)
        draft = Path(name)
        try:
            with closing(Index.create(draft, base)) as index:
                update(index)
            file = draft.replace(self._name_for(draft))
            self._outdated = [other for other in earlier if other != file]
            return Index.read(file)
        finally:
            draft.unlink(missing_ok=True)

    def tidy(self, deleted: set[bytes]) -> None:
        """Removes the indexes that `store` has outdated, and others that are not worth their room or risk."""
        _remove(self._outdated)
        with suppress(OSError):
            _remove(file for file in self._others() if _is_stale(file, deleted))
            _remove(file for file in self._surplus() if not file.name.startswith(self._key))

    def _others(self) -> Iterator[Path]:
        return (file for file in self.folder.glob("*.sqlite") if not file.name.startswith(self._key))

    def _name_for(self, file: Path) -> Path:
        return self.folder / f"{self._key}-{_checksum(file)}.sqlite"

    def _versions(self) -> list[Path]:
        with suppress(OSError):
            return sorted(self.folder.glob(f"{self._key}-*.sqlite"))
        return []

    def _remove_abandoned_drafts(self) -> None:
        import psutil

        for draft in self.folder.glob("*-*.part"):
            writer = draft.name.partition("-")[0]
            if not writer.isdecimal() or not psutil.pid_exists(int(writer)):
                draft.unlink(missing_ok=True)

    def _surplus(self) -> list[Path]:
        """The least recently used indexes beyond the limits."""
        files = [(file, file.stat()) for file in self.folder.glob("*.sqlite")]
        files.sort(key=lambda pair: -pair[1].st_mtime_ns)
        total = 0
        for number, (_, status) in enumerate(files):
            total += status.st_size
            if number >= MAX_INDEXES or total > MAX_BYTES or time.time() - status.st_mtime > MAX_IDLE_SECONDS:
                return [file for file, _ in files[number:]]
        return []


def _is_stale(file: Path, deleted: set[bytes]) -> bool:
    """Whether another release made the index, it holds a `deleted` file, or all of its files are gone."""
    if file.name.startswith(_reader()):
        with suppress(sqlite3.Error), closing(Index.read(file)) as index:
            paths = set(map(_path_of, index.documents()))
            return bool(paths & deleted) or not any(map(os.path.lexists, paths))
    return True


def _remove(files: Iterable[Path]) -> None:
    """On Windows, one that another command has open stays until the next update."""
    for file in list(files):
        with suppress(OSError):
            file.unlink()
