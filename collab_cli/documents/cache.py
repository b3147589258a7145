"""Indexes in the cache folder, one for each set of paths.

A stored index never changes. An update is written to a draft, which is then named after its checksum.
So a kill leaves the old index whole, processes need no locks, and any damage shows when the file is opened.
"""

import hashlib
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import xxhash

from collab_cli.documents import words
from collab_cli.documents.index import Index
from collab_cli.paths import cache_dir
from collab_cli.version import __version__

FORMAT = 2
"""Raise this when a change to reading, splitting or words makes the stored indexes wrong."""
MAX_INDEXES = 32
MAX_BYTES = 2 * 2**30
MAX_IDLE_SECONDS = 30 * 24 * 3600


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, xxhash.xxh3_64).hexdigest()


class Cache:
    def __init__(self, paths: Sequence[str]) -> None:
        self.folder = cache_dir() / "documents"
        identity = [FORMAT, __version__, words.VERSION, sorted({os.path.realpath(path) for path in paths})]
        self._key = hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]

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
        self.folder.mkdir(parents=True, exist_ok=True)
        outdated = self._versions()
        self._remove_abandoned_drafts()
        # mkstemp keeps the file, which holds the documents' text, from other users.
        handle, name = tempfile.mkstemp(".part", f"{os.getpid()}-", self.folder)
        os.close(handle)
        draft = Path(name)
        try:
            with closing(Index.create(draft, base)) as index:
                update(index)
            file = draft.replace(self._name_for(draft))
            stored = Index.read(file)
        finally:
            draft.unlink(missing_ok=True)
        with suppress(OSError):
            _remove(outdated, but=file)
            _remove(self._surplus(), but=file)
        return stored

    def _name_for(self, file: Path) -> Path:
        return self.folder / f"{self._key}-{checksum(file)}.sqlite"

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


def _remove(files: Sequence[Path], but: Path) -> None:
    for file in files:
        if file != but:
            file.unlink(missing_ok=True)
