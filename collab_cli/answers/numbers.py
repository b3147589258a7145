"""Find numbers in text, as exact fractions, and spell each value in one way."""

import re
from collections.abc import Iterator
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from collab_cli.answers.markup import plain
from collab_cli.answers.numerals import DIGITS_AND_KANJI, KANJI, SCALES, WORDS, kanji_value, words_value

_CURRENCY = "[$€£¥₹₩₽¢]"
_DIGITS = r"""
    [1-9]\d{0,2} (?: (?:,\d{3}){1,20} | (?:,\d\d){1,9},\d{3} ) (?:\.\d{1,60})? (?!\d)
  | [1-9]\d{0,2} (?:[ ']\d{3}){1,20} (?:[.,]\d{1,60})? (?![\d/])
  | [1-9]\d{0,2} (?: (?:\.\d{3}){1,20},\d{1,60} | (?:\.\d{3}){2,20} ) (?!\d)
  | (?<!\d,) \d{1,60},\d{1,60} (?![,.]?\d)
  | \d{1,100} (?:\.\d{1,100})? (?!\d)
  | (?<![.)]) \.\d{1,100} (?!\d)
"""
_NUMBER = re.compile(
    rf"""
    (?P<minus> (?<![A-Za-z\d)%-]) (?<![\d)]\ ) [-–‐] {_CURRENCY}?
      | (?<==\ ) -\  | (?: \bnegative | (?:\A|(?<=\bis\ )) (?:minus|moins) ) \  {_CURRENCY}? | マイナス )?
    (?<![A-Za-z\d_^]) (?<!\^-) (?<!\d\.)
    (?: (?P<kanji>{DIGITS_AND_KANJI})
      | (?P<parts>\d{{1,9}}) 分の (?P<taken>\d{{1,9}})
      | (?: (?P<whole>\d{{1,9}}) \  (?:and\ )? (?=\d{{1,2}}/\d) )?
        (?P<digits>{_DIGITS})
        (?: \ ?/\ ? (?P<under> -?(?:{_DIGITS}) )
          | (?: e | \ ?[×x*]\ ?10\^ ) (?P<exponent>[-+]?\d{{1,3}}) (?!\d)
          | \^ (?P<power>-?\d\d?) (?!\d) )?
        (?: \ ?(?P<scale>{"|".join(SCALES)})s?\b | (?P<thousands>(?-i:k))\b )? )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Number(NamedTuple):
    start: int
    end: int
    value: Fraction


def parse_number(text: str) -> Fraction | None:
    """The value of a text that is one number in digits, perhaps with a currency or percent sign."""
    if len(text) > 400:
        return None
    text = re.sub(rf"{_CURRENCY} ?|%|^\+", "", plain(text).strip()).removesuffix(".").strip()
    found = _NUMBER.fullmatch(text)
    return _value(found) if found else None


def in_digits(text: str) -> Iterator[Number]:
    """The numbers of a plain text that are written in digits."""
    for found in _NUMBER.finditer(text):
        if (value := _value(found)) is not None:
            yield Number(*found.span(), value)


def in_words(text: str) -> Iterator[Number]:
    """The numbers of a plain text that are written in words or kanji."""
    for pattern in (WORDS, KANJI):
        for found in pattern.finditer(text):
            value = words_value(found) if pattern is WORDS else kanji_value(found[0])
            negative = text[: found.start()].lower().endswith(("negative ", "minus ", "moins ", "マイナス"))
            yield Number(*found.span(), -value if negative else value)


def spell(value: Fraction) -> str:
    """An integer, else a decimal where one is exact, else a fraction in lowest terms."""
    context = Context(prec=150)
    decimal = context.divide(value.numerator, value.denominator)
    return f"{decimal:f}" if decimal == value else f"{value.numerator}/{value.denominator}"


def _value(found: re.Match[str]) -> Fraction | None:
    sign = -1 if found["minus"] else 1
    if found["kanji"]:
        return sign * kanji_value(found["kanji"])
    try:
        value = _decimal(found["digits"] or found["taken"]) / _decimal(
            found["under"] or found["parts"] or "1"
        )
        value **= int(found["power"] or 1)
    except (ZeroDivisionError, ValueError):
        return None
    value = (value + int(found["whole"] or 0)) * Fraction(10) ** int(found["exponent"] or 0)
    value *= 1000 if found["thousands"] else SCALES.get((found["scale"] or "").lower(), 1)
    # Python refuses to print an integer of thousands of digits.
    return sign * value if max(value.numerator, -value.numerator, value.denominator) < 10**100 else None


def _decimal(digits: str) -> Fraction:
    """A lone comma before three digits groups thousands; any other lone comma or dot is the decimal mark."""
    if re.fullmatch(r"-?[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3}){2,})", digits):
        return Fraction(re.sub("[.,]", "", digits))
    return Fraction(re.sub(r"[ ']|[.,](?=.*[.,])", "", digits).replace(",", "."))
