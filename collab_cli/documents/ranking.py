"""The best passages for a query. FTS5 finds candidates, which are then scored more carefully."""

import heapq
import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping

from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.documents.word_forms import other_forms
from collab_cli.documents.words import all_terms, asked_codes, closed_up, terms

_TITLE_WEIGHT = 3.0
_NAMED_TITLE_WEIGHT = 0.5
_OTHER_FORM_WEIGHT = 0.5
_CANDIDATES = 200
_MAX_QUERY_CHARS = 20_000
_MAX_QUERY_TERMS = 64
_FTS5_LEAST_WEIGHT = 1e-6

_RAREST = """
    SELECT term, doc FROM vocabulary WHERE term IN (SELECT value FROM json_each(?)) ORDER BY doc, term LIMIT ?
"""
_MATCHES = "SELECT rowid, -bm25(words, ?, 1) FROM words WHERE words MATCH ?"
# The + makes SQLite read a word's list once, where it would otherwise search again for each id.
_MATCHES_AMONG = _MATCHES + " AND +rowid IN (SELECT value FROM json_each(?))"
_TITLES = "SELECT id, title FROM passages WHERE id IN (SELECT value FROM json_each(?))"

Scored = tuple[int, float]
"""A passage's id and its score."""


def rank(
    database: sqlite3.Connection, query: str, k: int, size: int, place: Callable[[int], int]
) -> list[Scored]:
    """`size` is the number of passages. Ties go to the passage whose id has the lower `place`."""

    def best(count: int, scored: Iterable[Scored]) -> list[Scored]:
        return heapq.nsmallest(count, scored, key=lambda pair: (-pair[1], place(pair[0])))

    words = _terms(query)
    forms = other_forms(database, words)
    counts: dict[str, int] = dict(database.execute(_RAREST, (json.dumps(words + forms), _MAX_QUERY_TERMS)))
    if not counts or k <= 0:
        return []
    odds = {word: _odds(count, size) for word, count in counts.items()}
    # Terms hold only letters and digits, so quoting them keeps all of FTS5's syntax out.
    matches = database.execute(_MATCHES, (_TITLE_WEIGHT, " OR ".join(f'"{word}"' for word in odds)))
    ids = json.dumps([id_ for id_, _ in best(max(k, _CANDIDATES), matches)])
    asked = {word: odds[word] for word in odds if word not in forms}
    scores = {id_: _named_title(title, asked) for id_, title in database.execute(_TITLES, (ids,))}
    for word in odds:
        weight = _weight(odds[word]) * (1 if word in asked else _OTHER_FORM_WEIGHT)
        for id_, score in database.execute(_MATCHES_AMONG, (_TITLE_WEIGHT, f'"{word}"', ids)):
            scores[id_] += score * weight / _fts5_weight(odds[word])
    return best(k, scores.items())


def rarities(database: sqlite3.Connection, words: list[str], size: int) -> dict[str, float]:
    counts: dict[str, int] = dict(database.execute(_RAREST, (json.dumps(words), len(words))))
    return {word: _weight(_odds(counts.get(word, 1), size)) for word in words}


def _odds(holders: int, size: int) -> float:
    return (size - holders + 0.5) / (holders + 0.5)


def _terms(query: str) -> list[str]:
    """A question stands at the start or the end of a long request, so the middle is what is left out."""
    if len(query) > _MAX_QUERY_CHARS:
        query = f"{query[: _MAX_QUERY_CHARS // 2]} {query[-_MAX_QUERY_CHARS // 2 :]}"
    return (terms(query) or all_terms(query)) + asked_codes(query) + closed_up(query)


def _weight(odds: float) -> float:
    """Lucene's weight for a word, from the odds against a passage holding it."""
    return math.log1p(odds)


def _fts5_weight(odds: float) -> float:
    """Next to nothing for a word that half of the passages hold, which in a page of notes is most words."""
    return math.log(odds) if odds > 1 else _FTS5_LEAST_WEIGHT


def _named_title(title: str, odds: Mapping[str, float]) -> float:
    """A passage gains when the query holds most of its title, or of its nearest heading."""
    words = set(terms(title.rpartition(TITLE_SEPARATOR)[2]))
    named = [_weight(odds[word]) for word in odds if word in words]
    return _NAMED_TITLE_WEIGHT * sum(named) * (len(named) / len(words)) ** 2 if named else 0.0
