"""Numbers written in English or French words, or in kanji."""

import re
from collections.abc import Iterable
from fractions import Fraction

_ENGLISH = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen"""
_FRENCH = "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize"
_TENS = ("twenty thirty forty fifty sixty seventy eighty ninety", "vingt trente quarante cinquante soixante")

_SMALL = {word: n for words in (_ENGLISH, _FRENCH) for n, word in enumerate(words.split())}
_SMALL |= {word: 10 * n for words in _TENS for n, word in enumerate(words.split(), 2)}
_SMALL |= {"quatrevingt": 80}
SCALES = {"hundred": 100, "thousand": 10**3, "mille": 10**3, "lakh": 10**5, "million": 10**6}
SCALES |= {"crore": 10**7, "billion": 10**9, "milliard": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_KANJI_DIGITS = {character: str(n) for n, character in enumerate("〇一二三四五六七八九")} | {"零": "0"}
_KANJI_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "億": 10**8, "兆": 10**12}


def _any(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_WORD = rf"(?:{_any([*_SMALL, *SCALES])}|vingts|millions|milliards|cents?(?=[ -](?:{_any(_SMALL)})\b))\b"
WORDS = re.compile(
    rf"\b(?P<whole>{_WORD}(?:(?:(?<=dred) and |(?<=sand) and |[ -]et[ -]|[ -]){_WORD}){{0,20}})"
    rf"(?:[ -](?P<part>{_any(_PARTS)})s?\b|(?P<half> and a half\b))?",
    re.IGNORECASE,
)
KANJI = re.compile("[〇零一二三四五六七八九十百千万億兆]{1,30}")
DIGITS_AND_KANJI = r"(?:\d{1,4}(?:\.\d{1,4}|,\d{3})?[十百千万億兆]{1,2}){1,8}(?:\d,\d{3}|\d{0,4})"


def words_value(found: re.Match[str]) -> Fraction:
    """The value of a match of WORDS."""
    total = group = 0
    for word in re.split("[ -]", re.sub("quatre[ -]vingt", "quatrevingt", found["whole"].casefold())):
        scale = 100 if word.startswith("cent") else SCALES.get(word.removesuffix("s"))
        if scale is None:
            group += _SMALL.get(word, _SMALL.get(word.removesuffix("s"), 0))
        elif scale < 1000:
            group = (group or 1) * scale
        else:
            total, group = total + (group or 1) * scale, 0
    part = _PARTS.get((found["part"] or "").casefold(), 1)
    return Fraction(total + group, part) + Fraction(bool(found["half"]), 2)


def kanji_value(text: str) -> Fraction:
    """The value of a number such as 十八 or 1万2000."""
    digits = "".join(_KANJI_DIGITS.get(character, character) for character in text.replace(",", ""))
    total = group = Fraction(0)
    for count, mark in re.findall(r"([\d.]*)([^\d.]?)", digits):
        scale = _KANJI_SCALES.get(mark, 1)
        if scale >= 10**4:
            total, group = total + ((group + Fraction(count or 0)) or 1) * scale, Fraction(0)
        elif count or mark:
            group += Fraction(count or 1) * scale
    return total + group
