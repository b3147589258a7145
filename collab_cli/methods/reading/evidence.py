"""How far passages bear on a question, and their sentences that support an answer. Nothing is generated."""

import re
from collections.abc import Sequence

from collab_cli.answers.normal_form import UNSPACED
from collab_cli.documents import Corpus, Passage, Quote, terms
from collab_cli.documents.sentences import sentence_spans
from collab_cli.documents.words import all_terms

MOST_SOURCES = 3
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(number) for number, word in enumerate(all_terms(_NUMBER_WORDS))}
_YES_AND_NO = "yes no oui nein sí はい いいえ 是 是的 不是 否"
_NAME = re.compile(r"(?<!^)(?<![.?!:] )\b[A-Z][\w'’-]*(?: [A-Z][\w'’-]*)*", re.MULTILINE)
_SHARED_TERMS, _SHARED_PART = 3, 0.5
"""A sentence supports one of a long answer if they share this many words, and this part of the shorter."""


def coverage(question: str, passages: Sequence[Passage], corpus: Corpus) -> float:
    """The share of the question's words that the best two passages hold. Rare words count for more."""
    weights = corpus.rarities(terms(question))
    held = [weights.keys() & terms(f"{passage.title} {passage.text}") for passage in passages]
    best = max((sum(weights[word] for word in one | other) for one in held for other in held), default=0)
    return best / sum(weights.values()) if weights else 1


def names(question: str) -> list[str]:
    """Runs of capitalised words, apart from a sentence's first word."""
    return [name for name in _NAME.findall(question) if terms(name)]


def missing_names(question: str, passages: Sequence[Passage]) -> float:
    """The share of the question's names that no passage has."""
    text, asked = " . ".join(f"{passage.title} . {passage.text}" for passage in passages), names(question)
    return sum(not holds(text, name) for name in asked) / len(asked) if asked else 0


def holds(text: str, answer: str) -> bool:
    """Whether the answer's words stand together in `text`, whatever their case, accents and endings."""
    words = _plain_words(re.sub(r"(?i)^(?:the|an?) ", "", answer))
    if not words.strip():
        return bool(answer) and answer in text
    # A script without spaces is cut into overlapping pieces, which do not follow one another.
    unspaced = re.search(f"[{UNSPACED}]", answer) and "".join(answer.split()) in "".join(text.split())
    return bool(unspaced) or words in _plain_words(text)


def _plain_words(text: str) -> str:
    """Numbers are spelled one way, since a model writes "3 years" for "three years"."""
    words = all_terms(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return f" {' '.join(_NUMBERS.get(word, word) for word in words)} "


def is_yes_or_no(answer: str) -> bool:
    return answer.casefold().strip(" .。") in _YES_AND_NO.split()


def support(answer: str, question: str, passages: Sequence[Passage]) -> list[Quote]:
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


def support_long(answer: str, passages: Sequence[Passage]) -> list[Quote]:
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
