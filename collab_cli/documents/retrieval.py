"""Finding passages in the order in which to read them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import PurePath

from collab_cli.documents.corpus import Corpus
from collab_cli.documents.passage import TITLE_SEPARATOR, Passage
from collab_cli.documents.words import all_terms, asked_codes, codes, terms, whole_terms

_STARTS, _CANDIDATES, _DEPTH = 4, 10, 100
"""How many first passages are followed up, how many second ones a search offers, and how deep it looks."""
_REST, _WHOLE, _LINKED, _NAMED = 0.5, 0.3, 0.4, 0.3
"""A pair scores its first passage's match, where the best match is 1. These weigh what is added: the second's
match with the rest of the question and with all of it, its being named by the first, and each one's being
named by the question."""


def two_hop_search(corpus: Corpus, question: str, count: int) -> list[Passage]:
    """The best pair of passages, and then the best matches and the other pairs' passages in turn.

    "Where was the author of Holes born?" needs a passage that shares hardly a word with it. So each good
    match is followed by a second search, for the names in it and for the question's words that it lacks.
    """
    found = corpus.search(question, max(_DEPTH, count))
    pairs = [pair for first in found[:_STARTS] for pair in _pairs(corpus, question, first, found)]
    pairs.sort(key=lambda pair: -pair[0])
    matches = {passage: passage.score for passage in found}
    in_pairs = (one for _, *both in pairs for one in sorted(both, key=lambda one: -matches.get(one, 0)))
    exact = [best for best in found[:1] if _is_exact(best, question)]
    paired = list(dict.fromkeys([*exact, *in_pairs]))
    in_turn = filter(None, chain.from_iterable(zip_longest(found, paired[2:])))
    best = list(dict.fromkeys([*paired[:2], *in_turn]))[:count]
    return [replace(passage, score=matches.get(passage, 0)) for passage in best]


def comparing_search(corpus: Corpus, question: str, count: int) -> list[Passage]:
    """The best matches, unless the question compares two things. One's matches may crowd out the other's."""
    paired = two_hop_search(corpus, question, count)
    return paired if are_compared(paired[:2], question) else corpus.search(question, count)


def _is_exact(passage: Passage, question: str) -> bool:
    """Such a passage goes first, since two near misses together may hold every word: OPS-405 and NET-401."""
    text = f"{passage.title} {passage.text}"
    return set(terms(question)) <= set(all_terms(text)) or bool(set(asked_codes(question)) & set(codes(text)))


def _pairs(
    corpus: Corpus, question: str, first: Passage, found: list[Passage]
) -> Iterator[tuple[float, Passage, Passage]]:
    asked, held = set(terms(question)), set(terms(f"{first.title} {first.text}"))
    rest = " ".join(word for word in question.split() if set(terms(word)) - held)
    names = " ".join(
        word for word in re.findall(r"\w+", first.text) if word[0].isupper() and set(terms(word)) - asked
    )
    for_rest = corpus.matching(rest, _DEPTH)
    whole_scores, rest_scores = ({passage: passage.score for passage in one} for one in (found, for_rest))
    in_question, in_first = spelled(question), spelled(first.text)
    for second in dict.fromkeys(
        [*found[:_CANDIDATES], *for_rest[:_CANDIDATES], *corpus.matching(names, 4 * _CANDIDATES)]
    ):
        if second != first:
            match = first.score + _REST * rest_scores.get(second, 0) + _WHOLE * whole_scores.get(second, 0)
            named = [is_named(passage, in_question) for passage in (first, second)]
            linked = not named[1] and _subject(second) != _subject(first) and is_named(second, in_first)
            yield match / (found[0].score or 1) + _LINKED * linked + _NAMED * sum(named), first, second


def _subject(passage: Passage) -> str:
    """Its nearest heading or its file's name, without a remark such as "(film)"."""
    name = passage.title.rpartition(TITLE_SEPARATOR)[2]
    if passage.path.endswith(name):
        return PurePath(name).stem
    return re.sub(r"\s*\([^()]*\)$|\.[a-z]{1,4}$", "", name)


def is_named(passage: Passage, words: str) -> bool:
    """Whether its subject stands in `words`, which come from `spelled`."""
    return bool(terms(subject := _subject(passage))) and spelled(subject) in words


def are_compared(passages: Sequence[Passage], question: str) -> bool:
    """Whether they are about several things, and the question names each."""
    words = spelled(question)
    return len(set(map(_subject, passages))) > 1 and all(is_named(one, words) for one in passages)


class Mentions:
    """What a passage speaks of, beside its own subject."""

    def __init__(self, passage: Passage) -> None:
        self._text, self._title = spelled(passage.text), spelled(passage.title)

    def lead_to(self, other: Passage) -> bool:
        """As the passage on a novel leads to that on its author."""
        return is_named(other, self._text) and not is_named(other, self._title)


def spelled(text: str) -> str:
    return f" {' '.join(whole_terms(text))} "
