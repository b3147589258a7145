"""The three kinds of question, and the letters of a choice question's options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal

Kind = Literal["text", "number", "choice"]

_LETTERED = re.compile(
    r"[(\[（]?([A-Za-z]{1,2})(?:[)\]）:：．、]|\.(?![A-Za-z]\.)| [-–—] )\s*(\S.*)", re.DOTALL
)


def letter(index: int) -> str:
    """The letter of an option: "A" for 0, and after "Z" "AA", as for a spreadsheet's columns."""
    before, last = divmod(index, len(ascii_uppercase))
    return (letter(before - 1) if before else "") + ascii_uppercase[last]


def letter_index(letters: str) -> int | None:
    """The inverse of `letter`: 0 for "A" and 26 for "AA". None for anything but such capitals."""
    if not (letters.isascii() and letters.isalpha() and letters.isupper()):
        return None
    number = 0
    for capital in letters:
        number = number * len(ascii_uppercase) + ascii_uppercase.index(capital) + 1
    return number - 1


def by_letter(choices: Sequence[str]) -> dict[str, str]:
    return {letter(index): text for index, text in enumerate(choices)}


def unlettered(options: Sequence[str]) -> tuple[str, ...]:
    """The texts of `(A) iron`, `(B) tin` and so on. Empty unless each begins with the letter of its place."""
    texts = []
    for index, option in enumerate(options):
        parts = _LETTERED.fullmatch(option)
        if not parts or parts[1].upper() != letter(index):
            return ()
        texts.append(parts[2])
    return tuple(texts)
