"""The plain arithmetic that a text spells out, such as `32 + 18 + 2 × 6 = 62`, worked out exactly."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from collab_cli.answers.numbers import parse_number

_NUMBER = r"\d{1,30}(?:[.,]\d{1,30}){0,9}"
_EQUATION = re.compile(
    rf"(?:^|[:=]|\\\[|\\\(|\$\$) *({_NUMBER}(?: [-+×*] {_NUMBER}){{1,200}}) = ({_NUMBER})"
    r"(?![.,]?\d| *[-+×*/^÷%\\] *[\d(a-z]|%)",
    re.MULTILINE,
)
"""It must begin a line or a formula, and end with one number, so that no part is taken for the whole."""

_AMBIGUOUS = re.compile(r"(?<![\d,])[1-9]\d{0,2}\.\d{3}(?!\d)")
"""1.200 is more than a thousand in German."""


class Slip(NamedTuple):
    stated: Fraction
    right: Fraction


def slips(text: str) -> Iterator[Slip]:
    """The results that are wrong by more than rounding."""
    for left, result in _EQUATION.findall(text.replace("\\times", "×")):
        if _AMBIGUOUS.search(f"{left} {result}"):
            continue
        stated, right = parse_number(result), _value(left)
        if stated is not None and right is not None and abs(stated - right) >= _last_digit(stated):
            yield Slip(stated, right)


def _value(expression: str) -> Fraction | None:
    words = ["+", *expression.split()]
    parts: list[Fraction] = []
    for sign, digits in zip(words[::2], words[1::2], strict=True):
        if (number := parse_number(digits)) is None:
            return None
        parts.append(number if sign == "+" else -number if sign == "-" else parts.pop() * number)
    return sum(parts, Fraction(0))


def _last_digit(number: Fraction) -> Fraction:
    unit = Fraction(1)
    while number % unit:
        unit /= 10
    return unit
