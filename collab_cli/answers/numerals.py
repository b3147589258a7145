"""Numbers written in words or in Chinese characters."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from text_to_num import Token, find_numbers  # type: ignore[import-untyped]

from collab_cli.answers.cues import cue, tables

_LANGUAGES = ("en", "fr", "de", "es")
SCALES: dict[str, int] = {word: 10**n for scales in tables("scales") for word, n in scales.items()}
_PARTS: dict[str, int] = {word: n for parts in tables("parts") for word, n in parts.items()}
_KANJI_DIGITS = {character: str(n) for n, character in enumerate("〇一二三四五六七八九")}
_KANJI_DIGITS |= {"零": "0", "两": "2", "兩": "2", "点": "."}
_KANJI_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "億": 10**8, "兆": 10**12}
_KANJI_SCALES |= {"萬": 10**4, "亿": 10**8, "천": 10**3, "만": 10**4, "억": 10**8}

SCALE = rf"(?:{'|'.join(SCALES)})s?\b"
_TOKEN = re.compile(r"\w+(?:-\w+)*|\S")
_NO_NUMBER = re.compile(rf"(?i){cue('homographs')}|(?:{'|'.join(SCALES)})s")
_SCALE_WORD = re.compile(SCALE, re.IGNORECASE)
_DECIMALS = re.compile(r"(?i)(?:^|(?<=\d) )point (\d+(?::\d+)*)")
_PART = re.compile(rf"(?i)(?<![.\d])(\d+)[ -](?:({'|'.join(_PARTS)})s?|(\d+)(?:rd|th)s?)\b")
_SCALE_MARKS = "".join(_KANJI_SCALES)
_KANJI = "[〇零一二三四五六七八九两兩十百千万萬億亿兆]{1,30}(?:点[〇零一二三四五六七八九]{1,9}[万萬億亿]?)?"
_KANJI_FRACTION = re.compile(rf"(?<![\d{_SCALE_MARKS}])(?:(?P<under>{_KANJI})分[之の])?(?P<over>{_KANJI})")
DIGITS_AND_KANJI = (
    rf"(?:\d{{1,4}}(?:\.\d{{1,4}}|,\d{{3}})?\ ?[{_SCALE_MARKS}]{{1,2}}){{1,8}}(?:\d,\d{{3}}|\d{{0,4}})"
)


def as_digits(text: str) -> str:
    """`text` with its numbers in words or kanji written in digits. Ordinals are left as words."""
    written, done, after_number = "", 0, False
    for found in sorted(_in_words(text), key=lambda one: (one.start, -one.end)):
        if found.start < done:
            continue
        gap, words = text[done : found.start], text[found.start : found.end]
        follows = gap in (" ", "-") and after_number
        if _SCALE_WORD.fullmatch(words) and re.search(r"\d $", written[-1:] + gap[-2:]):
            written += gap + words
        elif found.is_ordinal:
            written += gap + (found.digits if follows else words)
        else:
            # "Nineteen eighty-four" is no sum. Joined so, it has no value.
            written += (":" if follows else gap) + found.digits
        done, after_number = found.end, not found.is_ordinal
    written = _PART.sub(_as_fraction, written + text[done:])
    written = re.sub(r"(?i)\bhalf a (1000+)", lambda half: str(int(half[1]) // 2), written)
    written = _DECIMALS.sub(lambda decimals: "." + decimals[1].replace(":", ""), written)
    return _KANJI_FRACTION.sub(_kanji_fraction, written)


def scale_of(word: str) -> int | None:
    return SCALES.get(word) or SCALES.get(word.removesuffix("s"))


class _Found(NamedTuple):
    start: int
    end: int
    digits: str
    is_ordinal: bool


class _Word(Token):  # type: ignore[misc]
    def __init__(self, word: str) -> None:
        # The library fails on half of a surrogate pair.
        self._word = word.encode(errors="replace").decode()

    def text(self) -> str:
        return self._word


def _in_words(text: str) -> Iterator[_Found]:
    """What text2num finds in each language. One word that means something else as well is no number."""
    # The library would read "two-thirds" as one word.
    spans = [
        word.span() for word in _TOKEN.finditer(re.sub(r"-(?=\w+(?:ths?|rds?|half|ters?)\b)", " ", text))
    ]
    words = [_Word(text[start:end].lower()) for start, end in spans]
    for language in _LANGUAGES:
        for found in find_numbers(words, language, 0):
            start, end = spans[found.start][0], spans[found.end - 1][1]
            if not _NO_NUMBER.fullmatch(text[start:end]):
                yield _Found(start, end, found.text.replace(",", "."), found.is_ordinal)


def _as_fraction(found: re.Match[str]) -> str:
    """Of "3 quarters" or "5 7ths"."""
    count, part, ordinal = found.groups()
    return f"{count}/{ordinal or _PARTS[part.casefold()]}"


def _kanji_fraction(found: re.Match[str]) -> str:
    """百分之二十 is a percentage, and so is 20."""
    under = 0 if found[0].startswith("百分之") else kanji_value(found["under"] or "")
    return str(kanji_value(found["over"]) / (under or 1))


def kanji_value(text: str) -> Fraction:
    """The value of a number such as 十八 or 1万2000."""
    digits = "".join(_KANJI_DIGITS.get(character, character) for character in re.sub("[, ]", "", text))
    total = group = Fraction(0)
    for count, mark in re.findall(r"([\d.]*)([^\d.]?)", digits):
        scale = _KANJI_SCALES.get(mark, 1)
        if scale >= 10**4:
            group += Fraction(count or 0)
            # In 3万亿 the larger scale multiplies all that stands before it.
            kept = total if total >= scale else Fraction(0)
            total, group = kept + ((total - kept + group) or Fraction(1)) * scale, Fraction(0)
        elif count or mark:
            group += Fraction(count or 1) * scale
    return total + group
