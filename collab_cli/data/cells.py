"""A cell's value as text, or as a list of texts such as a row's gold answers."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any

from collab_cli.data.limits import MAX_FIELD_CHARS
from collab_cli.data.names import fold
from collab_cli.errors import InputError
from collab_cli.tables.table import Row

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# Python prints a list with commas and numpy without.
_PRINTED_LIST = re.compile(rf"\[\s*+(?:{_QUOTED}[\s,]*+)*+\]")

WITHHELD = "<unk>"
"""TriviaQA's test rows have this for an answer."""


def text(value: Any, where: str, column: str) -> str:
    """A single value as it was typed; "" for a missing one."""
    if isinstance(value, str):
        if len(value) > MAX_FIELD_CHARS:
            raise InputError(
                f"{where}: a cell is over the limit of {MAX_FIELD_CHARS:,} characters; shorten it"
            )
        if not value.isascii() and _SURROGATE.search(value):
            raise InputError(f'{where}: column "{column}" holds half of a \\u escape pair; remove it')
        return str(value).strip()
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


def distinct_texts(row: Row, columns: Sequence[str], separator: str | None) -> list[str]:
    """The distinct texts in `columns`."""
    found: list[str] = []
    for column in columns:
        for part in _parts(row.cells[column]):
            found += texts(part, row.where, column, separator)
    return list(dict.fromkeys(filter(None, found)))


def _parts(value: Any) -> list[Any]:
    """SQuAD has {"text": [...]} or [{"text": ...}], and TriviaQA {"value": ..., "aliases": [...]}."""
    if isinstance(value, list) and value and all(isinstance(item, dict) and "text" in item for item in value):
        return [item["text"] for item in value]
    if not isinstance(value, dict):
        return [value]
    fields = {fold(key): item for key, item in value.items()}
    if fields.get("value") == WITHHELD:
        return []
    return [fields[key] for key in ("text", "value", "aliases") if key in fields] or [value]
