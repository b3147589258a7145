"""Decide, for a whole file, whether its answers are numbers or text."""

import re
from collections.abc import Sequence

from collab_cli.answers import parse_number
from collab_cli.data.draft import Draft
from collab_cli.errors import InputError

_CODE = re.compile(r"0\d+")


def settle_kinds(drafts: Sequence[Draft]) -> None:
    """One word among the answers makes them all text, so a year in a set of facts is not a number."""
    undecided = [draft for draft in drafts if draft.kind is None]
    golds = [answer for draft in undecided for answer in draft.answers]
    numeric = bool(golds) and all(
        parse_number(gold) is not None and not _CODE.fullmatch(gold) for gold in golds
    )
    for draft in drafts:
        if draft.kind is None:
            draft.kind = "number" if numeric else "text"
        elif draft.kind == "number":
            _check_numbers(draft)
        elif draft.kind == "choice" and not draft.choices:
            raise InputError(f"{draft.where}: a choice question with no options; pass --choices-column")


def _check_numbers(draft: Draft) -> None:
    for answer in draft.answers:
        if parse_number(answer) is None:
            raise InputError(f'{draft.where}: the answer "{answer:.40}" is not a number; pass --kind text')
