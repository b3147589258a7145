"""The documents' own words for one that they lack, in any language that joins or inflects its words.

"Saalmiete" is found by "Saal" and "mieten", and "kündige" by "Kündigung".
"""

import json
import sqlite3
from collections.abc import Iterator

from collab_cli.documents.words import terms

_SHORTEST_PART, _LONGEST_WORD, _MOST_LACKING = 4, 40, 20
_HELD = "SELECT term FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))"
_NEXT = "SELECT term FROM vocabulary WHERE term >= ? ORDER BY term LIMIT 1"


def other_forms(database: sqlite3.Connection, words: list[str]) -> list[str]:
    """For each of `words` that no passage holds, those that share its parts, if these make up most of it."""
    held = {word for (word,) in database.execute(_HELD, (json.dumps(words),))}
    lacking = [word for word in dict.fromkeys(words) if word not in held and word.isalpha()]
    forms: list[str] = []
    for word in lacking[:_MOST_LACKING]:
        parts = dict(_parts(database, word[:_LONGEST_WORD]))
        if 2 * sum(map(len, parts)) > len(word):
            forms += [form for form in parts.values() if form not in held and terms(form)]
    return forms


def _parts(database: sqlite3.Connection, rest: str) -> Iterator[tuple[str, str]]:
    """From the left, the longest stretches that begin a word of the documents, each with that word.

    A stretch is all of that word, or reaches to the last letter but one, which may be an ending.
    """
    while len(rest) >= _SHORTEST_PART:
        part, form = rest[0], ""
        for length in range(_SHORTEST_PART, len(rest) + 1):
            found = "".join(database.execute(_NEXT, (rest[:length],)).fetchone() or ())
            if not found.startswith(rest[:length]):
                break
            if length in (len(found), len(rest) - 1, len(rest)):
                part, form = rest[:length], found
        if form:
            yield part, form
        rest = rest[len(part) :]
