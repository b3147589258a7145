"""Passages and their words in an SQLite database, ranked by its BM25."""

import hashlib
import heapq
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from collab_cli.documents.passage import Passage
from collab_cli.documents.words import all_terms, terms

_SCHEMA = """
    CREATE TABLE documents (id INTEGER PRIMARY KEY, key BLOB, stamp, passages, sha256, problem, is_binary);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, title, text, line, page, layout);
    CREATE VIRTUAL TABLE words USING fts5(title, text, content='', tokenize='ascii');
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, 'row');
    INSERT INTO words (words, rank) VALUES ('hashsize', 32000000);
"""
# A passage's id is its document's id above these bits, and its position in the document within them.
_POSITION_BITS = 32
_TITLE_WEIGHT = 3.0
_CANDIDATES = 200
_MAX_QUERY_CHARS = 20_000
_MAX_QUERY_TERMS = 64


class Document(NamedTuple):
    id: int
    key: bytes
    stamp: str = ""
    """Tells whether the file has changed since."""
    passages: int = 0
    sha256: str = ""
    problem: str = ""
    """Why the file, or a part of it, was not read."""
    is_binary: bool = False


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # A file is written once and then given its name, so it needs no journal.
        # Sorting stays in memory because piped text must not reach the disk.
        database.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA temp_store=MEMORY;")

    @classmethod
    def create(cls, file: Path | None = None, copy_of: "Index | None" = None) -> Self:
        """In memory, unless a file is given."""
        index = cls(sqlite3.connect(file or ":memory:", check_same_thread=False))
        if copy_of:
            copy_of._database.backup(index._database)
        else:
            index._database.executescript(_SCHEMA)
        return index

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(
            sqlite3.connect(
                f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True, check_same_thread=False
            )
        )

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
            row = (id_, passage.title, passage.text, passage.line, passage.page, layout)
            self._database.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)", row)
            self._database.execute(
                "INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)", _words(*row[:3])
            )
            digest.update(f"{passage.title}\0{passage.text}\0".encode())
            count += 1
        return Document(number, key, passages=count, sha256=digest.hexdigest())

    def record(self, document: Document) -> None:
        self._database.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)", document)

    def remove(self, document: Document) -> None:
        ids = _ids(document)
        rows = self._database.execute("SELECT id, title, text FROM passages WHERE id BETWEEN ? AND ?", ids)
        # The table of words keeps no text, so it must be told which words to forget.
        forget = "INSERT INTO words (words, rowid, title, text) VALUES ('delete', ?, ?, ?)"
        self._database.executemany(forget, (_words(*row) for row in rows))
        self._database.execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", ids)
        self._database.execute("DELETE FROM documents WHERE id = ?", (document.id,))

    def passages(self, document: Document, path: str) -> Iterator[Passage]:
        for row in self._database.execute("SELECT * FROM passages WHERE id BETWEEN ? AND ?", _ids(document)):
            yield _passage(row, path)

    def search(self, query: str, k: int, paths: Mapping[int, str], size: int) -> list[Passage]:
        """`paths` names the documents by id, in the order that settles ties. `size` counts their passages."""
        counts = self._query_terms(query)
        if not counts or k <= 0:
            return []
        places = {number: place for place, number in enumerate(paths)}
        candidates = self._candidates(counts, min(max(k, _CANDIDATES), size), places)
        scores = self._scores(counts, candidates, size)
        best = sorted(candidates, key=lambda id_: (-scores[id_], places[id_ >> _POSITION_BITS], id_))[:k]
        rows = (
            self._database.execute("SELECT * FROM passages WHERE id = ?", (id_,)).fetchone() for id_ in best
        )
        return [_passage(row, paths[row[0] >> _POSITION_BITS], scores[row[0]]) for row in rows]

    def _query_terms(self, query: str) -> dict[str, int]:
        """The query's rarest terms, each with the number of passages that hold it."""
        if len(query) > _MAX_QUERY_CHARS:
            query = f"{query[: _MAX_QUERY_CHARS // 2]} {query[-_MAX_QUERY_CHARS // 2 :]}"
        wanted = json.dumps(sorted(set(terms(query) or all_terms(query))))
        rarest = """SELECT term, doc FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))
            ORDER BY doc, term LIMIT ?"""
        return dict(self._database.execute(rarest, (wanted, _MAX_QUERY_TERMS)))

    def _candidates(self, words: Iterable[str], limit: int, places: Mapping[int, int]) -> list[int]:
        # Terms hold only letters and digits, so quoting them keeps all of FTS5's syntax out.
        match = " OR ".join(f'"{word}"' for word in words)
        found = "SELECT rowid, bm25(words, ?, 1) FROM words WHERE words MATCH ?"
        rows = self._database.execute(found, (_TITLE_WEIGHT, match))
        ranked = ((score, places[id_ >> _POSITION_BITS], id_) for id_, score in rows)
        return [id_ for _, _, id_ in heapq.nsmallest(limit, ranked)]

    def _scores(self, counts: Mapping[str, int], ids: list[int], size: int) -> dict[int, float]:
        """BM25 with Lucene's weight for a word.

        FTS5 gives no weight to a word that half of the passages hold, which in a page of notes is most words.
        """
        scores = dict.fromkeys(ids, 0.0)
        # The + makes SQLite read the word's list once, where it would otherwise search again for each id.
        alone = """SELECT rowid, -bm25(words, ?, 1) FROM words
            WHERE words MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"""
        for word, count in counts.items():
            odds = (size - count + 0.5) / (count + 0.5)
            correction = math.log1p(odds) / (math.log(odds) if odds > 1 else 1e-6)
            for id_, score in self._database.execute(alone, (_TITLE_WEIGHT, f'"{word}"', json.dumps(ids))):
                scores[id_] += score * correction
        return scores


def _ids(document: Document) -> tuple[int, int]:
    return document.id << _POSITION_BITS, ((document.id + 1) << _POSITION_BITS) - 1


def _words(id_: int, title: str, text: str) -> tuple[int, str, str]:
    return id_, " ".join(all_terms(title)), " ".join(all_terms(text))


def _passage(row: tuple[Any, ...], path: str, score: float = 0.0) -> Passage:
    _, title, text, line, page, layout = row
    rows, line_starts = (tuple(map(tuple, pairs)) for pairs in json.loads(layout))
    return Passage(path, title, text, line, page, score, rows, line_starts)
