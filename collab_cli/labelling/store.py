"""What a model found in each text, kept so that no text is computed twice, in this run or a later one.

A store holds values and quotes from the texts, and numbers that tell much about them, so it is private.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collab_cli.errors import CollabError
from collab_cli.labelling.fields import Field, Finding, Findings
from collab_cli.paths import cache_dir
from collab_cli.stored import make_folder

_DAYS_KEPT = 30
_SETUP = """
PRAGMA journal_mode = TRUNCATE;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS findings (
    text BLOB, field INTEGER, found TEXT, probabilities BLOB, state BLOB, PRIMARY KEY (text, field)
);
"""


def folder() -> Path:
    path = cache_dir() / "labels"
    make_folder(path, private=True)
    return path


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class Store:
    def __init__(self, database: sqlite3.Connection, fields: Sequence[Field]) -> None:
        self._database = database
        self._names = [field.name for field in fields]

    def __contains__(self, text: str) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM findings WHERE text = ?", [digest(text)]).fetchall()
        )

    def get(self, text: str) -> Findings | None:
        query = "SELECT field, found, probabilities, state FROM findings WHERE text = ?"
        findings = {}
        for place, found, probabilities, state in self._database.execute(query, [digest(text)]).fetchall():
            value, confidence, quote = json.loads(found)
            arrays = _array(probabilities, np.float32), _array(state, np.float16)
            findings[self._names[place]] = Finding(value, confidence, quote, *arrays)
        return findings or None

    def put(self, text: str, findings: Findings) -> None:
        """Once this returns, the findings outlive the process."""
        with self._database:
            for place, name in enumerate(self._names):
                one = findings[name]
                found = json.dumps([one.value, one.confidence, one.quote])
                self._database.execute(
                    "INSERT OR IGNORE INTO findings VALUES (?, ?, ?, ?, ?)",
                    [digest(text), place, found, _bytes(one.probabilities), _bytes(one.state)],
                )


@contextmanager
def open_store(identity: object, fields: Sequence[Field]) -> Iterator[Store]:
    """Runs of the same `identity` share a store, even at the same time."""
    path = folder() / f"{digest(json.dumps(identity)).hex()}.sqlite"
    path.touch(0o600)
    _remove_unused()
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.executescript(_SETUP)
            yield Store(database, fields)
    except sqlite3.Error as error:
        damaged = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        remedy = "delete it to start again" if damaged else "mend that, and the same command goes on"
        raise CollabError(f"cannot keep the labels in {path}: {error}; {remedy}") from error


@contextmanager
def distinct(texts: Iterable[str]) -> Iterator[tuple[int, Iterator[str]]]:
    """How many different texts there are, and each of them in order. They wait in a file with no name."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE texts (digest BLOB UNIQUE, text TEXT)")
        added = database.executemany(
            "INSERT OR IGNORE INTO texts VALUES (?, ?)", ((digest(t), t) for t in texts)
        )
        yield added.rowcount, (text for (text,) in database.execute("SELECT text FROM texts ORDER BY rowid"))


def _remove_unused() -> None:
    for path in folder().glob("*.sqlite"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _DAYS_KEPT * 24 * 3600:
                path.unlink()
                path.with_suffix(".sqlite-journal").unlink()


def _bytes(array: NDArray[Any] | None) -> bytes | None:
    return None if array is None else array.tobytes()


def _array(data: bytes | None, kind: type[np.generic]) -> NDArray[Any] | None:
    return None if data is None else np.frombuffer(data, kind)
