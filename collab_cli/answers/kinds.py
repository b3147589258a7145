"""The three kinds of question, and the letters of a choice question's options."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal

Kind = Literal["text", "number", "choice"]


def letter(index: int) -> str:
    """The letter of an option, "A" for 0. There are 26."""
    return ascii_uppercase[index]


def by_letter(choices: Sequence[str]) -> dict[str, str]:
    return {letter(index): text for index, text in enumerate(choices)}
