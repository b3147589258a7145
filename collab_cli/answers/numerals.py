"""Numbers written in words or in Chinese characters."""

import re
from fractions import Fraction

from collab_cli.answers.cues import tables

_SMALL = {word: n for words in tables("numbers") for n, word in enumerate(words.split()) if word != "_"}
_SMALL |= {word: 10 * n for words in tables("tens") for n, word in enumerate(words.split(), 2)}
_SMALL |= {"quatrevingt": 80, "vingts": 20, "quatrevingts": 80}
SCALES: dict[str, int] = {word: 10**n for scales in tables("scales") for word, n in scales.items()}
_PARTS: dict[str, int] = {word: n for parts in tables("parts") for word, n in parts.items()}
_KANJI_DIGITS = {character: str(n) for n, character in enumerate("〇一二三四五六七八九")}
_KANJI_DIGITS |= {"零": "0", "两": "2", "兩": "2", "点": "."}
_KANJI_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "億": 10**8, "兆": 10**12}
_KANJI_SCALES |= {"萬": 10**4, "亿": 10**8, "천": 10**3, "만": 10**4, "억": 10**8}

SCALE = rf"(?:{'|'.join(SCALES)})s?\b"
_COUNT = rf"(?:{'|'.join(_SMALL)})\b"
_WORD = rf"(?:{_COUNT}|{SCALE}|cents?(?=[ -]{_COUNT}))"
# A scale opens a number only as a whole word of its own: not in "3 million", nor as "bn".
_WORDS = re.compile(
    rf"(?<!\d )\b(?:(?P<halved>half a (?={SCALE}))|(?!(?:[bmt]n|mil\w?|mio|one of)\b|{SCALE}(?<=s)))"
    rf"(?P<whole>{_WORD}(?:(?:(?<=dred|sand) and |[ -](?:et|y)[ -]|[ -]){_WORD}){{0,20}})"
    rf"(?:[ -](?P<part>{'|'.join(_PARTS)})s?\b|(?P<half> and a half\b))?",
    re.IGNORECASE,
)
_SCALE_MARKS = "".join(_KANJI_SCALES)
_KANJI = "[〇零一二三四五六七八九两兩十百千万萬億亿兆]{1,30}(?:点[〇零一二三四五六七八九]{1,9}[万萬億亿]?)?"
_KANJI_FRACTION = re.compile(rf"(?<![\d{_SCALE_MARKS}])(?:(?P<under>{_KANJI})分[之の])?(?P<over>{_KANJI})")
DIGITS_AND_KANJI = (
    rf"(?:\d{{1,4}}(?:\.\d{{1,4}}|,\d{{3}})?\ ?[{_SCALE_MARKS}]{{1,2}}){{1,8}}(?:\d,\d{{3}}|\d{{0,4}})"
)


def as_digits(text: str) -> str:
    """`text` with its numbers in words or kanji written as whole numbers and fractions."""
    return _KANJI_FRACTION.sub(_kanji_fraction, _WORDS.sub(_words_value, text))


def scale_of(word: str) -> int | None:
    return SCALES.get(word) or SCALES.get(word.removesuffix("s"))


def _words_value(found: re.Match[str]) -> str:
    total = group = 0
    for word in re.split("[ -]", re.sub("quatre[ -]vingt", "quatrevingt", found["whole"].lower())):
        scale = 100 if word.startswith("cent") else scale_of(word)
        if scale is None:
            group += _SMALL.get(word, 0)
        elif scale < 1000:
            group = (group or 1) * scale
        else:
            total, group = total + (group or 1) * scale, 0
    part = 2 if found["halved"] else _PARTS.get((found["part"] or "").casefold(), 1)
    return str(Fraction(total + group, part) + Fraction(bool(found["half"]), 2))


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
