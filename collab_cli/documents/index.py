"""Passages and their words in an SQLite database."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from collab_cli.documents.passage import Passage
from collab_cli.documents.ranking import rank, rarities
from collab_cli.documents.words import indexed_terms

_SCHEMA = """
    CREATE TABLE documents (id INTEGER PRIMARY KEY, key BLOB, stamp, passages, sha256, problem);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, title, text, line, page, page_label, layout);
    CREATE VIRTUAL TABLE words USING fts5(title, text, content='', tokenize='ascii');
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, 'row');
    INSERT INTO words (words, rank) VALUES ('hashsize', 32000000);
"""
# A passage's id is its document's id above these bits, and its position in the document within them.
_POSITION_BITS = 32


class Document(NamedTuple):
    id: int
    key: bytes
    stamp: str = ""
    """Tells whether the file has changed since."""
    passages: int = 0
    sha256: str = ""
    problem: str = ""
    """Why the file, or a part of it, was not read."""


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # A file is written once and then given its name, so it needs no journal.
        # Sorting stays in memory because piped text must not reach the disk.
        database.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA temp_store=MEMORY;")

    @classmethod
    def create(cls, file: Path | None = None, copy_of: "Index | None" = None) -> Self:
        """In memory, unless a file is given."""
        index = cls(_connect(file or ":memory:"))
        if copy_of:
            copy_of._database.backup(index._database)
        else:
            index._database.executescript(_SCHEMA)
        return index

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(_connect(f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True))

    def commit(self) -> None:
        self._database.commit()

    def close(self) -> None:
        self._database.close()

    def documents(self) -> dict[bytes, Document]:
        return {row[1]: Document(*row) for row in self._database.execute("SELECT * FROM documents")}

    def add(self, key: bytes, passages: Iterable[Passage]) -> Document:
        """Stores the passages. The document is listed once it is given to `record`."""
        [number] = self._database.execute("SELECT coalesce(max(id), 0) + 1 FROM documents").fetchone()
        digest = hashlib.sha256()
        count = 0
        for passage in passages:
            id_ = (number << _POSITION_BITS) + count
            layout = json.dumps([passage.rows, passage.line_starts])
            row = (id_, passage.title, passage.text, passage.line, passage.page, passage.page_label, layout)
            self._database.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self._database.execute(
                "INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)", _words(*row[:3])
            )
            digest.update(f"{passage.title}\0{passage.text}\0".encode())
            count += 1
        return Document(number, key, passages=count, sha256=digest.hexdigest())

    def record(self, document: Document) -> None:
        self._database.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?)", document)

    def remove(self, document: Document) -> None:
        ids = _ids(document)
        rows = self._database.execute("SELECT id, title, text FROM passages WHERE id BETWEEN ? AND ?", ids)
        # The table of words keeps no text, so it must be told which words to forget.
        forget = "INSERT INTO words (words, rowid, title, text) VALUES ('delete', ?, ?, ?)"
        self._database.executemany(forget, (_words(*row) for row in rows))
        self._database.execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", ids)
        self._database.execute("DELETE FROM documents WHERE id = ?", (document.id,))

    def purge(self) -> None:
        """Until this is done, the words of removed documents stay in the file's bytes."""
        self._database.executescript(
            "INSERT INTO words (words) VALUES ('optimize');"
            "PRAGMA temp_store=FILE; VACUUM; PRAGMA temp_store=MEMORY;"
        )

    def passages(self, document: Document, path: str) -> Iterator[Passage]:
        for row in self._database.execute("SELECT * FROM passages WHERE id BETWEEN ? AND ?", _ids(document)):
            yield _passage(row, path)

    def rarities(self, words: Iterable[str], size: int) -> dict[str, float]:
        return rarities(self._database, list(words), size)

    def search(self, query: str, k: int, paths: Mapping[int, str], size: int) -> Iterator[Passage]:
        """`paths` names the documents by id, in the order that settles ties. `size` counts their passages."""
        # Ids depend on the order of past edits, so they must not settle ties between documents.
        shifts = {number: (place - number) << _POSITION_BITS for place, number in enumerate(paths)}
        for id_, score in rank(
            self._database, query, k, size, lambda id_: id_ + shifts[id_ >> _POSITION_BITS]
        ):
            row = self._database.execute("SELECT * FROM passages WHERE id = ?", (id_,)).fetchone()
            yield _passage(row, paths[id_ >> _POSITION_BITS], score)


def _connect(file: Path | str, uri: bool = False) -> sqlite3.Connection:
    """The server searches from several threads at once, and those cannot share cached statements."""
    return sqlite3.connect(file, uri=uri, check_same_thread=False, cached_statements=0)


def _ids(document: Document) -> tuple[int, int]:
    return document.id << _POSITION_BITS, ((document.id + 1) << _POSITION_BITS) - 1


def _words(id_: int, title: str, text: str) -> tuple[int, str, str]:
    return id_, " ".join(indexed_terms(title)), " ".join(indexed_terms(text))


def _passage(row: tuple[Any, ...], path: str, score: float = 0.0) -> Passage:
    _, title, text, line, page, page_label, layout = row
    rows, line_starts = (tuple(map(tuple, pairs)) for pairs in json.loads(layout))
    return Passage(path, title, text, line, page, score, rows, line_starts, page_label)
