"""Where an answer stands in passages. Nothing is generated."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from collab_cli.answers.normal_form import UNSPACED
from collab_cli.documents import Passage, Quote, terms
from collab_cli.documents.sentences import Span, sentence_spans
from collab_cli.documents.words import all_terms

MOST_SOURCES = 3
LIST_MARK = re.compile(r"[\s#*]*(?:\d{1,3}[.)]|[-*•])\**\s")
_HEADING = re.compile(r"^(?:#+ (?:\d+\. )?[^\d\n]*|\*\*(?:\d+\. )?[^\d\n*]*[^\d\n*.!。]\*\*:? *)$", re.M)


class Match(NamedTuple):
    passage: Passage
    span: Span

    @property
    def text(self) -> str:
        return self.passage.text[slice(*self.span)]

    @property
    def source(self) -> Quote:
        return self.passage.quote(*self.span)

    def with_its_list(self) -> "Match":
        """A row or a list's item together with those around it, since a count needs them all."""
        start, end = self.span
        for is_listed, run in groupby(self.passage.spans(), lambda span: _is_item(self.passage, span)):
            spans = list(run)
            if is_listed and spans[0][0] < end and start < spans[-1][1]:
                return Match(self.passage, (min(start, spans[0][0]), max(end, spans[-1][1])))
        return self


def _is_item(passage: Passage, span: Span) -> bool:
    line = passage.text[passage.text.rfind("\n", 0, span[0]) + 1 : span[1]]
    return bool(LIST_MARK.match(line)) or any(start <= span[0] < end for start, end in passage.rows)


def holds(text: str, answer: str) -> bool:
    """Whether the answer's words stand together in `text`, whatever their case, accents and endings."""
    words = _plain_words(answer)
    if not words.strip():
        return bool(answer) and answer in text
    # A script without spaces is cut into overlapping pieces, which do not follow one another.
    unspaced = re.search(f"[{UNSPACED}]", answer) and "".join(answer.split()) in "".join(text.split())
    return bool(unspaced) or words in _plain_words(text)


def _plain_words(text: str) -> str:
    return f" {' '.join(all_terms(_with_whole_numbers(text).lower()))} "


def _with_whole_numbers(text: str) -> str:
    """Each becomes one word, so that 3.30 and -3 do not hold 3."""
    signed = re.sub(r"(?<![\w)\]%°-])[-−](?=\d)", "minus", text)
    return re.sub(r"(?<=\d)[.,](?=\d)", "p", re.sub(r"(?<=\d),(?=\d{3})", "", signed))


def support(answer: str, question: str, passages: Sequence[Passage]) -> list[Quote]:
    """The sentences that hold a short answer, those most like the question first.

    Failing that, those that hold all its words or stand under a title that does.
    """
    asked, words = set(terms(question)), set(terms(_with_whole_numbers(answer)))
    ranked = sorted(
        (
            (len(asked & set(terms(f"{passage.title} {source.quote}"))) - 0.5 * place, passage, source)
            for place, passage in enumerate(passages)
            for source in passage.sentences()
        ),
        key=lambda entry: -entry[0],
    )
    best = {passage: source for match, passage, source in reversed(ranked) if match > 0}
    holding = [(passage, source) for _, passage, source in ranked if holds(source.quote, answer)]
    found = (
        _without_asides(holding, question)
        or [
            passage.quote(at, at + len(answer))
            for passage in passages
            if (at := passage.text.find(answer)) >= 0 and holds(passage.text, answer)
        ]
        or [
            source
            for _, _, source in ranked
            if words and words <= set(terms(_with_whole_numbers(source.quote)))
        ]
        or [source for passage, source in best.items() if holds(passage.title, answer)]
    )
    return list(dict.fromkeys(found))[:MOST_SOURCES]


def _without_asides(sentences: Sequence[tuple[Passage, Quote]], question: str) -> list[Quote]:
    """Drops a sentence if another has all that it shares with the question, and more.

    Content words come first. Words such as "this" only tell apart sentences that share the same ones.
    """
    for words_of in (terms, all_terms):
        asked = set(words_of(question))
        shared = [asked.intersection(words_of(f"{passage.title} {one.quote}")) for passage, one in sentences]
        sentences = [
            sentence
            for sentence, words in zip(sentences, shared, strict=True)
            if not any(words < other for other in shared)
        ]
    return [source for _, source in sentences]


def restates(question: str, sentences: Iterable[Quote]) -> bool:
    """Whether one of the sentences has every word of the question."""
    asked = set(terms(question))
    return any(asked <= set(terms(sentence.quote)) for sentence in sentences)


def nearest(question: str, passages: Sequence[Passage]) -> list[Quote]:
    """Of each of the first passages, the sentence most like the question. Those that share a word, if any."""
    asked = set(terms(question))
    quotes = filter(None, (passage.sentences() for passage in passages[:MOST_SOURCES]))
    best = [max(some, key=lambda source: len(asked & set(terms(source.quote)))) for some in quotes]
    return [one for one in best if asked & set(terms(f"{one.heading or ''} {one.quote}"))] or best


def sentences_of(text: str) -> list[str]:
    """Those that have a word. A rule or a fence says nothing that could be checked."""
    return [text[start:end] for start, end in sentence_spans(text) if all_terms(text[start:end])]


def claims_of(text: str) -> list[str]:
    """Its sentences, without the headings. One with a number may well claim something."""
    return sentences_of(_HEADING.sub("", text))


def without_list_mark(sentence: str) -> str:
    mark = LIST_MARK.match(sentence)
    return sentence[mark.end() :] if mark else sentence


def copied(text: str, passages: Sequence[Passage]) -> list[Match]:
    """The sentences of the passages that the model meant to copy in `text`."""
    return list(dict.fromkeys(filter(None, matches(sentences_of(text), passages))))


def matches(sentences: Sequence[str], passages: Sequence[Passage]) -> list[Match | None]:
    """For each, the sentence of the passages that has most of its words, or two in a row if they have more.

    None if those and their title have fewer than half of its words.
    """
    places = []
    for passage in passages:
        spans = passage.spans()
        title = set(terms(passage.title))
        for start, end in [*spans, *((first[0], second[1]) for first, second in pairwise(spans))]:
            places.append((set(terms(passage.text[start:end])), title, Match(passage, (start, end))))

    def best(sentence: str) -> Match | None:
        said = set(terms(without_list_mark(sentence)))
        words, title, match = max(places, key=lambda place: (len(said & place[0]), -len(place[0])))
        return match if said & words and 2 * len(said & (words | title)) >= len(said) else None

    return [best(sentence) if places else None for sentence in sentences]
