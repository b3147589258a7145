"""The three kinds of question, and the letters of a choice question's options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal

Kind = Literal["text", "number", "choice"]

_LETTERED = re.compile(r"[(\[（]?([A-Za-z])(?:[)\]）:：．、]|\.(?![A-Za-z]\.)| [-–—] )\s*(\S.*)", re.DOTALL)


def letter(index: int) -> str:
    """The letter of an option: "A" for 0, and after "Z" "AA", as for a spreadsheet's columns."""
    before, last = divmod(index, len(ascii_uppercase))
    return (letter(before - 1) if before else "") + ascii_uppercase[last]


def by_letter(choices: Sequence[str]) -> dict[str, str]:
    return {letter(index): text for index, text in enumerate(choices)}


def unlettered(options: Sequence[str]) -> tuple[str, ...]:
    """The texts of `(A) iron`, `(B) tin` and so on. Empty unless each begins with the letter of its place."""
    found = zip(ascii_uppercase, map(_LETTERED.fullmatch, options), strict=False)
    bare = tuple(option[2] for own, option in found if option and option[1].upper() == own)
    return bare if len(bare) == len(options) else ()
