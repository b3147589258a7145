"""A cell's value as text, or as a list of texts."""

import ast
import json
import math
import re
import warnings
from typing import Any

from collab_cli.data.limits import MAX_FIELD_CHARS, field_too_long
from collab_cli.errors import InputError

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# Python prints a list with commas and numpy without.
_PRINTED_LIST = re.compile(rf"\[\s*+(?:{_QUOTED}[\s,]*+)*+\]")


def text(value: Any, where: str, column: str) -> str:
    """A single value as it was typed; "" for a missing one."""
    if isinstance(value, str):
        if len(value) > MAX_FIELD_CHARS:
            raise field_too_long(where)
        if not value.isascii() and _SURROGATE.search(value):
            raise InputError(f'{where}: column "{column}" holds half of a \\u escape pair; remove it')
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple | dict | bytes):
        raise InputError(f'{where}: column "{column}" holds a {type(value).__name__} where text belongs')
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def texts(value: Any, where: str, column: str, separator: str | None = None) -> list[str]:
    """The items of a list, of a list printed in a cell, or of a cell split at `separator`."""
    if not isinstance(value, list):
        cell = text(value, where, column)
        value = _printed_list(cell)
        if value is None:
            return [part.strip() for part in cell.split(separator)] if separator else [cell]
    return [text(item, where, column) for item in value]


def outputs(value: Any, where: str, column: str) -> list[str]:
    """Unlike other cells, an output may be of any length, or cut off inside a character."""
    items = structure(value)
    if not isinstance(items, list):
        items = _printed_list(value.strip()) if isinstance(value, str) else None
        items = [value] if items is None else items
    if any(map(_is_likelihood, items)):
        raise InputError(
            f'{where}: column "{column}" holds likelihoods, not text; save the samples of a generating task'
        )
    # A harness keeps a list of outputs for each request.
    flat = (each for item in items for each in (item if isinstance(item, list) else [item]))
    return [
        each.encode(errors="replace").decode() if isinstance(each, str) else text(each, where, column)
        for each in flat
    ]


def _is_likelihood(request: Any) -> bool:
    """lm-evaluation-harness saves one as [-1.5, false], or as a list that holds such a pair."""
    match request:
        case [[score, greedy]] | [score, greedy]:
            return str(greedy) in ("True", "False") and bool(re.fullmatch(r"-?\d[\d.e-]*", str(score)))
    return False


def _printed_list(cell: str) -> list[str] | None:
    """Only quoted items make a list: `[0, 1]` is an interval."""
    if not cell.startswith("[") or not _PRINTED_LIST.fullmatch(cell):
        return None
    try:
        return list(json.loads(cell))
    except ValueError:
        try:
            with warnings.catch_warnings(action="ignore"):
                return [ast.literal_eval(item) for item in re.findall(_QUOTED, cell)]
        except (SyntaxError, ValueError):
            return None


def structure(value: Any) -> Any:
    """`value`, or the JSON array or object that it spells."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            return json.loads(value, parse_float=str)
        except (ValueError, RecursionError):
            pass
    return value
