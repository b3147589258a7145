"""The sentences of the passages that support an answer. They are found by matching, and never generated."""

import re
from collections.abc import Sequence

from collab_cli.documents import Passage, Source, terms
from collab_cli.documents.sentences import sentence_spans
from collab_cli.documents.words import all_terms

MOST_SOURCES = 3
_SHARED_TERMS, _SHARED_PART = 3, 0.5
"""A sentence supports one of a long answer if they share this many words, and this part of the shorter."""


def holds(text: str, answer: str) -> bool:
    """Whether the answer's words stand together in `text`, whatever their case, accents and endings."""
    words = all_terms(re.sub(r"(?i)^(?:the|an?) ", "", answer))
    if len(words) > len(answer.split()) and not answer.isascii():
        # Text without spaces is cut into overlapping pieces, which do not follow one another.
        return "".join(answer.casefold().split()) in "".join(text.casefold().split()) or _in_order(
            words, text
        )
    return _in_order(words, text) if words else bool(answer) and answer in text


def _in_order(words: Sequence[str], text: str) -> bool:
    return f" {' '.join(words)} " in f" {' '.join(all_terms(text))} "


def is_yes_or_no(answer: str) -> bool:
    return answer.casefold().strip(" .") in ("yes", "no")


def support(answer: str, question: str, passages: Sequence[Passage]) -> list[Source]:
    """The sentences that hold a short answer, those most like the question first.

    Failing that, those that hold all its words or stand under a title that does. For a yes or a no, the best
    sentence of each passage.
    """
    asked, words = set(terms(question)), set(terms(answer))
    ranked = sorted(
        (
            (len(asked & set(terms(f"{passage.title} {source.quote}"))) - 0.5 * place, passage, source)
            for place, passage in enumerate(passages)
            for source in passage.sentences()
        ),
        key=lambda entry: -entry[0],
    )
    best = {passage: source for match, passage, source in reversed(ranked) if match > 0}
    if is_yes_or_no(answer):
        return [best[passage] for passage in passages if passage in best][:2]
    found = (
        [source for _, _, source in ranked if holds(source.quote, answer)]
        or [
            passage.quote(at, at + len(answer))
            for passage in passages
            if (at := passage.text.find(answer)) >= 0 and holds(passage.text, answer)
        ]
        or [source for _, _, source in ranked if words and words <= set(terms(source.quote))]
        or [source for passage, source in best.items() if holds(passage.title, answer)]
    )
    return list(dict.fromkeys(found))[:MOST_SOURCES]


def support_long(answer: str, passages: Sequence[Passage]) -> list[Source]:
    """For each sentence of a long answer the one that is most like it, the closest matches first."""
    quotes = [(set(terms(source.quote)), source) for passage in passages for source in passage.sentences()]
    found = []
    for start, end in sentence_spans(answer, ()) if quotes else ():
        said = set(terms(answer[start:end]))
        words, source = max(quotes, key=lambda quote: len(said & quote[0]))
        if (shared := len(said & words)) >= max(_SHARED_TERMS, _SHARED_PART * min(len(said), len(words))):
            found.append((shared, source))
    return list(dict.fromkeys(source for _, source in sorted(found, key=lambda pair: -pair[0])))[
        : 2 * MOST_SOURCES
    ]
