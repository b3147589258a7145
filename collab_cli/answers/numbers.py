"""Find numbers in text, as exact fractions, and spell each value in one way."""

import re
from collections.abc import Iterator
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from collab_cli.answers.cues import cue
from collab_cli.answers.markup import plain
from collab_cli.answers.numerals import DIGITS_AND_KANJI, SCALE, kanji_value, scale_of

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
    (?=[-–‐\d.nmмマ负負])
    (?P<minus> (?<![A-Za-z\d)%-]) (?<![\d)]\ ) [-–‐] {_CURRENCY}?
      | (?<==\ ) -\  | (?<![\d)]\ ) {cue("minus")} \ ? {_CURRENCY}? )?
    (?P<money> (?<={_CURRENCY}) )?
    (?<![A-Za-z\d_^]) (?<!\^-) (?<!\d\.)
    (?: (?P<kanji>{DIGITS_AND_KANJI})
      | (?P<parts>\d{{1,9}}) 分[の之] (?P<taken>\d{{1,9}})
      | (?: (?P<whole>\d{{1,9}}) \  (?:and\ )? (?=\d{{1,2}}/\d) )?
        (?P<digits>{_DIGITS})
        (?: \ ?/\ ? (?P<under> -?(?:{_DIGITS}) )
          | (?: e | \ ?[×x*]\ ?10\^ ) (?P<exponent>[-+]?\d{{1,3}}) (?!\d)
          | \^ (?P<power>-?\d\d?) (?!\d) )?
        (?P<half> \ and\ a\ half\b )?
        (?: (?P<scales> (?:\ ?{SCALE}){{1,2}} )
          # Without a currency, 5m is a length, 300K a temperature and 0.5M a concentration.
          | (?P<short> (?(money) [kmbt](?!\$)
                       | (?-i: k | K(?=\ (?:dollars|euros|USD))
                            | (?<!\b0\.\d)(?<!\b0\.\d\d) M (?!\ (?:[A-Z]|sol)) ) ) )\b )? )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
_AROUND = re.compile(rf"[+ ]*(?:{_CURRENCY} ?)*#(?: ?(?:{_CURRENCY}|%))* ?\.?")


class Number(NamedTuple):
    start: int
    end: int
    value: Fraction | None
    """None where it has none of its own, as in `5 or 6`."""


def parse_number(text: str) -> Fraction | None:
    """The value of a text that is one number in digits, perhaps with a currency or percent sign."""
    # Alone, 2k is twice a variable.
    if len(text) > 400 or (len(text) == 2 and text.endswith("k")):
        return None
    if text.isdecimal() and len(text) <= 100:
        return Fraction(int(text))
    text = re.sub(rf"(?<={_CURRENCY}) ", "", plain(text).strip())
    found = _NUMBER.search(text)
    alone = found and _AROUND.fullmatch(f"{text[: found.start()]}#{text[found.end() :]}")
    return _value(found) if found and alone else None


def in_digits(text: str) -> Iterator[Number]:
    """The numbers of a plain text that are written in digits."""
    return (Number(*found.span(), _value(found)) for found in _NUMBER.finditer(text))


def spell(value: Fraction) -> str:
    """An integer, else a decimal where one is exact, else a fraction in lowest terms."""
    if value.denominator == 1:
        return str(value.numerator)
    context = Context(prec=150)
    decimal = context.divide(value.numerator, value.denominator)
    return f"{decimal:f}" if decimal == value else f"{value.numerator}/{value.denominator}"


def _value(found: re.Match[str]) -> Fraction | None:
    if found["kanji"]:
        return kanji_value(found["kanji"]) * (-1 if found["minus"] else 1)
    try:
        value = _decimal(found["digits"] or found["taken"])
        if under := found["under"] or found["parts"]:
            value /= _decimal(under)
        if found["power"]:
            value **= int(found["power"])
    except (ZeroDivisionError, ValueError):
        return None
    if found["whole"] or found["exponent"]:
        value = (value + int(found["whole"] or 0)) * Fraction(10) ** int(found["exponent"] or 0)
    if found["half"]:
        value += Fraction(1, 2)
    for word in (found["scales"] or found["short"] or "").lower().split():
        value *= scale_of(word) or _SHORT_SCALES.get(word, 1)
    # Python refuses to print an integer of thousands of digits.
    if max(abs(value.numerator), value.denominator) >= 10**100:
        return None
    return -value if found["minus"] else value


def _decimal(digits: str) -> Fraction:
    """A lone comma before three digits groups thousands; any other lone comma or dot is the decimal mark."""
    if digits.isdecimal():
        return Fraction(int(digits))
    if re.fullmatch(r"-?[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3}){2,})", digits):
        return Fraction(int(re.sub("[.,]", "", digits)))
    return Fraction(re.sub(r"[ ']|[.,](?=.*[.,])", "", digits).replace(",", "."))
