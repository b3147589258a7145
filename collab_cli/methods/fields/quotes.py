"""Where a field's value stands in the text that it was taken from."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import regex

from collab_cli.answers import parse_number
from collab_cli.answers.normal_form import UNSPACED
from collab_cli.documents import terms
from collab_cli.documents.sentences import Span

_AROUND = 80
"""The most characters of a quote on each side of its value."""
_DIGITS = re.compile(r"\d+(?:[.,'’\u00a0\u202f]\d+)*")
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)")
_WORD = regex.compile(r"\d+|[^\W\d]+")
_LETTER = rf"[^\W\d_{UNSPACED}]"
_LONGEST_VALUE = 2000


def quote(value: Any, text: str, about: str, beside: Sequence[Any] = ()) -> str | None:
    """The value with its line around it.

    Of several, the one with most of the values that belong `beside` it, then of the words `about` it.
    """
    wanted = set(terms(about.replace("_", " ")))

    def fit(line: str) -> tuple[int, int, int]:
        together = [one for one in beside if stands_in(one, line)]
        return (
            sum(isinstance(one, str) for one in together),
            len(together),
            len(wanted.intersection(terms(line))),
        )

    return max((_around(text, *span) for span in _spans(value, text)), key=fit, default=None)


def stands_in(value: Any, text: str) -> bool:
    return bool(_spans(value, text))


def _spans(value: Any, text: str) -> list[Span]:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return list(_numbers(abs(value), text))
    if not isinstance(value, str) or not value.strip() or len(value) > _LONGEST_VALUE:
        return []
    return list(_copies(value.strip(), text)) or list(_reordered(value, text))


def _copies(value: str, text: str) -> Iterator[Span]:
    """Whatever the letter case and the line breaks, but not inside a longer word or number."""

    def edge(character: str) -> str:
        return r"\d" if character.isdigit() else _LETTER if re.match(_LETTER, character) else r"[^\s\S]"

    body = r"\s*".join(map(re.escape, value.split()))
    pattern = rf"(?<!{edge(value[0])}){body}(?!{edge(value[-1])})"
    return (found.span() for found in re.finditer(pattern, text, re.IGNORECASE))


def _numbers(value: float, text: str) -> Iterator[Span]:
    """A point or a comma may be either mark, as in 1.234."""
    for found in [*_DIGITS.finditer(text), *_GROUPED.finditer(text)]:
        digits = re.sub(r"['’\s]", "", found[0])
        readings = map(parse_number, (digits, digits.translate(str.maketrans(".,", ",."))))
        if any(reading is not None and float(reading) == value for reading in readings):
            yield found.span()


def _reordered(value: str, text: str) -> Iterator[Span]:
    """Its words and numbers next to each other in another order, as when a date is written anew."""
    wanted = sorted(_plain(word) for word in _WORD.findall(value))
    words = list(_WORD.finditer(text)) if len(wanted) > 1 else []
    plain = [_plain(word[0]) for word in words]
    for first in range(len(words) - len(wanted) + 1):
        if plain[first] in wanted and sorted(plain[first : first + len(wanted)]) == wanted:
            yield words[first].start(), words[first + len(wanted) - 1].end()


def _plain(word: str) -> str:
    return word.casefold().lstrip("0")


def _around(text: str, start: int, end: int) -> str:
    """A number alone on its line means little, so it gets the line before it too."""
    first, last = text.rfind("\n", 0, start) + 1, (text + "\n").find("\n", end)
    if not any(map(str.isalpha, text[first:last])):
        first = text.rfind("\n", 0, len(text[:first].rstrip())) + 1
    if first < start - _AROUND:
        first = text.find(" ", start - _AROUND, start) + 1 or start - _AROUND
    if last > end + _AROUND:
        last = space if (space := text.rfind(" ", end, end + _AROUND)) >= 0 else end + _AROUND
    return text[first:last].strip()
