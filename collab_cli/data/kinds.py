"""Decide, for a whole file, whether its answers are numbers or text."""

import re
from collections.abc import Sequence

from collab_cli.answers import parse_number
from collab_cli.data.draft import Draft
from collab_cli.errors import InputError

_CODE = re.compile(r"0\d+")
_STRAY_SHARE = 0.1
# What spreadsheets and data frames write for a negative, missing or failed number.
_SPOILT_NUMBER = re.compile(r"\([\d.,]+\)|[\d.,]+-|#[A-Z/0]+[!?]|#?n/a|nan|-?inf", re.I)
_DECIMAL_COMMA = re.compile(r"\D*(?:0,\d+|[\d. ]+,(?:\d\d?|\d{4,}))\D*")
_ONE_GROUP = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")


def settle_kinds(drafts: Sequence[Draft]) -> None:
    """Words among the answers make them all text, so a year in a set of facts is not a number."""
    numeric = _all_numbers([draft for draft in drafts if draft.kind is None])
    for draft in drafts:
        if draft.kind is None:
            draft.kind = "number" if numeric else "text"
        elif draft.kind == "choice" and not draft.choices:
            raise InputError(f"{draft.where}: a choice question with no options; pass --choices-column")
        elif draft.kind == "number":
            _check_numbers(draft)
    _refuse_unclear_marks([draft for draft in drafts if draft.kind == "number"])


def _all_numbers(drafts: Sequence[Draft]) -> bool:
    """A stray cell is refused, since it would change how every other row is prompted and scored."""
    golds = [(draft, answer) for draft in drafts for answer in draft.answers]
    strays = []
    for draft, answer in golds:
        if _CODE.fullmatch(answer):
            return False
        if parse_number(answer) is None:
            strays.append((draft, answer))
            if len(strays) > _STRAY_SHARE * len(golds) and not _SPOILT_NUMBER.fullmatch(answer):
                return False
    if 0 < len(strays) < len(golds):
        draft, answer = strays[0]
        raise InputError(
            f'{draft.where}: the answer "{answer:.40}" is not a number, and {len(golds) - len(strays):,} '
            "others are; write it like -12.5, empty the cell, or pass --kind text"
        )
    return bool(golds) and not strays


def _check_numbers(draft: Draft) -> None:
    for answer in draft.answers:
        if parse_number(answer) is None:
            raise InputError(f'{draft.where}: the answer "{answer:.40}" is not a number; pass --kind text')


def _refuse_unclear_marks(drafts: Sequence[Draft]) -> None:
    """`1,234` is read as a thousand and more, which is in doubt where the file also holds `3,5`."""
    golds = [(draft, answer) for draft in drafts for answer in draft.answers if not answer.isdigit()]
    comma = next((answer for _, answer in golds if _DECIMAL_COMMA.fullmatch(answer)), None)
    for draft, answer in golds if comma else ():
        if _ONE_GROUP.fullmatch(answer):
            raise InputError(
                f'{draft.where}: beside "{comma}", "{answer}" could be a decimal or thousands; '
                "write decimals with a point and thousands with no mark"
            )
