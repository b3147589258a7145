"""Noticing that a quote is about a neighbour: it has "finished jobs" where the question has "failed jobs"."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from collab_cli.documents import Passage, Quote, terms
from collab_cli.documents.words import all_terms

_Pair = tuple[str, str]


def on_the_thing_itself(question: str, quotes: Sequence[Quote], passages: Sequence[Passage]) -> list[Quote]:
    """The sentences with a phrase of the question in which the quotes have another word.

    The quotes must lack only that word. If they lack more, the answer rests on several sentences.
    """
    split = {one: one.sentences() for one in passages}
    titles = [one.title for one, own in split.items() if set(quotes).intersection(own)]
    held = set(terms(" ".join([*titles, *(quote.quote for quote in quotes)])))
    sentences = [one for own in split.values() for one in own]
    lacking = set(terms(question)).intersection(terms(" ".join(one.quote for one in sentences))) - held
    quoted = _pairs(quote.quote for quote in quotes)
    replaced = {
        (first, second)
        for first, second in _pairs([question])
        if (lacking == {first} and any(second == pair[1] for pair in quoted))
        or (lacking == {second} and any(first == pair[0] for pair in quoted))
    }
    return [one for one in sentences if replaced & _pairs([one.quote])]


def _pairs(texts: Iterable[str]) -> set[_Pair]:
    """The content words that stand side by side."""
    found: set[_Pair] = set()
    for text in texts:
        content = set(terms(text))
        found |= {pair for pair in pairwise(all_terms(text)) if content.issuperset(pair)}
    return found
