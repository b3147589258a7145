"""Find the formula with which a statement opens, or an output ends."""

import re

from collab_cli.answers.formulas import DELIMITER, is_formula
from collab_cli.answers.statements import REASON, WINDOW

_MATHS = r"(?:\$\$?|\\[(\[])((?:[^$\\]|\\[^()\[\]])+)(?:\$\$?|\\[)\]])"
_OPENING = re.compile(rf"{_MATHS}[^$\\\d]*")
_LEADS = r"(?:^|\b(?:is|are|be|get|equals|to|that|So|Thus|Therefore|Hence)[:,]? |: )"
_CLOSING = re.compile(rf"{_LEADS}\**{_MATHS}(?: [a-z]+){{0,3}}\W*\Z", re.MULTILINE)
_END = re.compile(rf"[.!](?: |$)|[\n。]|{REASON}")


def opening_formula(text: str) -> str | None:
    sentence = _END.split(text, maxsplit=1)[0].strip("*` ")
    maths = _OPENING.fullmatch(sentence)
    return _formula(maths[1] if maths else sentence)


def closing_formula(text: str) -> str | None:
    """The formula in LaTeX's delimiters at which the last sentence arrives."""
    tail = text[-WINDOW:]
    maths = _CLOSING.search(tail) if "$" in tail or "\\" in tail else None
    return _formula(maths[1]) if maths else None


def _formula(text: str) -> str | None:
    text = DELIMITER.sub("", text).strip().removesuffix(".")
    return " ".join(text.split()) if is_formula(text) and "\\boxed" not in text else None
