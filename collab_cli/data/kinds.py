"""Decide, for a whole file, whether its answers are numbers or text."""

import re
from collections.abc import Sequence

from collab_cli.answers import normalise, parse_number
from collab_cli.answers.formulas import is_formula
from collab_cli.data.entry import Entry
from collab_cli.errors import InputError
from collab_cli.notices import notify

# AIME pads its answers to three digits. Five or more with a leading zero are a postcode or the like.
_PADDED = re.compile(r"0\d{1,3}")
_CODE = re.compile(r"0\d{4,}")
_STRAY_SHARE = 0.1
# What spreadsheets and data frames write for a negative, missing or failed number.
_SPOILT_NUMBER = re.compile(r"\([\d.,]+\)|[\d.,]+-|#[A-Z/0]+[!?]|#?n/a|nan|-?inf", re.I)
_DECIMAL_COMMA = re.compile(r"\D*(?:0,\d+|[\d. ]+,(?:\d\d?|\d{4,}))\D*")
_ONE_GROUP = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")


def settle_kinds(entries: Sequence[Entry], *, saved: bool = False) -> None:
    """Words among the answers make them all text, so a year in a set of facts is not a number.

    Mathematics goes row by row. So do `saved` outputs, whose prompts a kind can no longer change.
    """
    for entry in entries:
        if entry.kind == "choice" and not entry.choices and not saved:
            raise InputError(f"{entry.where}: a choice question with no options; pass --choices-column")
        if entry.kind == "number":
            _check_numbers(entry)
    unsettled = [entry for entry in entries if entry.kind is None]
    if _is_mathematics(unsettled):
        for entry in unsettled:
            _settle_mathematics(entry)
            if saved and any(map(_is_formula, entry.answers)):
                # As a number, a formula is also found at the end of a chain that states no answer.
                entry.kind = "number"
    elif saved:
        for entry in unsettled:
            entry.kind = "number" if all(map(_is_number, entry.answers)) else "text"
    else:
        numeric = _all_numbers(unsettled)
        for entry in unsettled:
            entry.kind = "number" if numeric else "text"
        _drop_padding(unsettled if numeric else [])
        _refuse_unclear_marks([entry for entry in entries if entry.kind == "number"])


def _is_number(answer: str) -> bool:
    plain = len(answer) < 20 and answer.isascii() and answer.isdigit()
    return plain or parse_number(answer) is not None


def _is_formula(answer: str) -> bool:
    return not _is_number(answer) and is_formula(answer) and not _SPOILT_NUMBER.fullmatch(answer)


def _is_mathematics(entries: Sequence[Entry]) -> bool:
    """The golds come from boxes, or some are formulas and most are formulas or numbers."""
    golds = [answer for entry in entries for answer in entry.answers]
    if 2 * sum(entry.boxed for entry in entries) > len(golds):
        return True
    formulas = words = 0
    for answer in golds:
        if not _is_number(answer):
            formula = _is_formula(answer)
            formulas, words = formulas + formula, words + (not formula)
            if 2 * words >= len(golds):
                return False
    return formulas > 0


def _settle_mathematics(entry: Entry) -> None:
    """Here `1,2` is a list of solutions, and not a decimal."""
    numeric = all(_is_number(answer) and not _DECIMAL_COMMA.fullmatch(answer) for answer in entry.answers)
    entry.kind = "number" if numeric else "text"
    if numeric:
        entry.answers = [
            normalise(answer, "number") if "frac" in answer or _PADDED.fullmatch(answer) else answer
            for answer in entry.answers
        ]


def _all_numbers(entries: Sequence[Entry]) -> bool:
    """A stray cell is refused, since it would change how every other row is prompted and scored."""
    golds = [(entry, answer) for entry in entries for answer in entry.answers]
    strays = []
    for entry, answer in golds:
        if _CODE.fullmatch(answer):
            return False
        if not _is_number(answer):
            strays.append((entry, answer))
            if 2 * len(strays) >= len(golds) and not _SPOILT_NUMBER.fullmatch(answer):
                return False
    if not strays or len(strays) == len(golds) or any(_PADDED.fullmatch(answer) for _, answer in golds):
        return bool(golds) and not strays
    entry, answer = strays[0]
    numbers = len(golds) - len(strays)
    fault = f'{entry.where}: the answer "{answer:.40}" is not a number, and {numbers:,} others are'
    if all(_SPOILT_NUMBER.fullmatch(answer) for _, answer in strays[int(_STRAY_SHARE * len(golds)) :]):
        raise InputError(f"{fault}; write it like -12.5, empty the cell, or pass --kind text")
    notify(f"{fault}, so all are read as text. Mend it, or pass --kind text.")
    return False


def _drop_padding(entries: Sequence[Entry]) -> None:
    padded = [(entry, answer) for entry in entries for answer in entry.answers if _PADDED.fullmatch(answer)]
    for entry, answer in padded:
        entry.answers[entry.answers.index(answer)] = str(int(answer))
    for entry, answer in padded[:1]:
        notify(
            f'{entry.where}: "{answer}" is read as the number {int(answer)}. '
            "For codes, or to resume a run that read them as text, pass --kind text."
        )


def _check_numbers(entry: Entry) -> None:
    for answer in entry.answers:
        if not _is_number(answer) and not is_formula(answer):
            raise InputError(f'{entry.where}: the answer "{answer:.40}" is not a number; pass --kind text')


def _refuse_unclear_marks(entries: Sequence[Entry]) -> None:
    """`1,234` is read as a thousand and more, which is in doubt where the file also holds `3,5`."""
    golds = [(entry, answer) for entry in entries for answer in entry.answers if not answer.isdigit()]
    comma = next((answer for _, answer in golds if _DECIMAL_COMMA.fullmatch(answer)), None)
    for entry, answer in golds if comma else ():
        if _ONE_GROUP.fullmatch(answer):
            raise InputError(
                f'{entry.where}: beside "{comma}", "{answer}" could be a decimal or thousands; '
                "write decimals with a point and thousands with no mark"
            )
