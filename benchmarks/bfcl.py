"""Rows of the Berkeley Function Calling Leaderboard as requests, and whether a reply's calls are right."""

import re
from collections.abc import Sequence
from itertools import permutations
from typing import Any

Row = dict[str, Any]
Call = tuple[str, dict[str, Any]]
_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_LEFT_OUT = ""
"""Among an argument's right values, this says that it may be left out."""


def request_of(row: Row) -> dict[str, Any]:
    tools = [{"type": "function", "function": _with_json_types(function)} for function in row["function"]]
    return {"messages": row["question"][0], "tools": tools}


def kind_of(row: Row) -> str:
    return str(row["id"].partition("_")[0])


def is_right(calls: Sequence[Call], row: Row) -> bool:
    """Each expected call is made once, in any order, and no other."""
    expected = [pair for call in row["ground_truth"] for pair in call.items()]
    return len(calls) == len(expected) and any(
        all(
            name == right_name and _matches(arguments, right)
            for (name, arguments), (right_name, right) in zip(order, expected, strict=True)
        )
        for order in permutations(calls)
    )


def _matches(value: Any, right: Any) -> bool:
    """A right object lists the right values of each key."""
    if isinstance(right, dict):
        if not isinstance(value, dict) or not value.keys() <= right.keys():
            return False
        return all(
            any(_matches(value[key], one) for one in options) if key in value else _LEFT_OUT in options
            for key, options in right.items()
        )
    if isinstance(right, list):
        return isinstance(value, list) and len(value) == len(right) and all(map(_matches, value, right))
    if isinstance(right, str):
        return isinstance(value, str) and _plain(value) == _plain(right)
    return value == right and isinstance(value, bool) == isinstance(right, bool)


def _plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def _with_json_types(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {
        key: _TYPES.get(part, part) if key == "type" and isinstance(part, str) else _with_json_types(part)
        for key, part in node.items()
    }
