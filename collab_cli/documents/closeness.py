"""A second look at the best matches, for what counting words over a whole passage cannot see."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from collab_cli.documents.passage import TITLE_SEPARATOR, Passage
from collab_cli.documents.words import codes, indexed_terms

LOOKED_AT = 30
_JOINT = r"(?:\.|::)"
_QUALIFIED = re.compile(rf"\b\w++(?:{_JOINT}\w++)++")
_IDENTIFIER = re.compile(
    r"\b(?:\w++(?=\()|(?<=[@`])\w++|(?<=\w\.)\w++|(?=\w*?(?:_|\w[A-Z][a-z]|[a-z][A-Z]))\w++)"
)
"""A word that is typed as code: `pop()`, `@cached`, `queue.pop`, `max_size` or `TTLCache`."""


def closest_first(found: Sequence[Passage], question: str, weights: Mapping[str, float]) -> list[Passage]:
    """A passage gains up to the best match's score if one sentence has the question's words together.

    Its score counts once more if the question names it as code, and again if in full, as `Queue.pop` does.
    So it does if its heading has the question's version or ticket number.
    `weights` are those of the question's words.
    """
    names = tuple(
        TITLE_SEPARATOR + re.sub(_JOINT, TITLE_SEPARATOR, name) for name in _QUALIFIED.findall(question)
    )
    identifiers = tuple(TITLE_SEPARATOR + name for name in _IDENTIFIER.findall(question))
    numbers = set(codes(question))

    def rescored(passage: Passage) -> Passage:
        title = re.sub(_JOINT, TITLE_SEPARATOR, passage.title)
        named = title.endswith(names) + title.endswith(identifiers)
        named += not numbers.isdisjoint(codes(passage.title.rpartition(TITLE_SEPARATOR)[2]))
        score = passage.score + found[0].score * _together(passage, weights)
        return replace(passage, score=score * (1 + named))

    return [*sorted(map(rescored, found[:LOOKED_AT]), key=lambda one: -one.score), *found[LOOKED_AT:]]


def _together(passage: Passage, weights: Mapping[str, float]) -> float:
    """The largest share of the words that one sentence has, with the headings above it."""
    above = set(indexed_terms(passage.title))
    sentences = (passage.text[start:end] for start, end in passage.spans())
    held = (above.union(indexed_terms(sentence)) for sentence in sentences)
    most = max((sum(weights[word] for word in weights if word in words) for words in held), default=0)
    return most / (sum(weights.values()) or 1)
