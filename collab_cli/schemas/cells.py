"""A field's value as somebody typed it into a table."""

import json
import re
from contextlib import suppress
from typing import Any

from collab_cli.answers import extract, parse_number
from collab_cli.schemas.shape import Shape
from collab_cli.schemas.values import normal_form

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ONE_NUMBER = re.compile(r"\D*\d(?:[\d.,'\s]*\d)?\D*|\D+")


def read_cell(shape: Shape, typed: str) -> Any:
    """Raises ValueError if the field cannot have it. An empty cell is null, or an empty list."""
    typed = typed.strip()
    if shape.item or "array" in shape.types:
        return _list(shape.item or Shape(), typed)
    if not typed:
        return None
    if shape.types == ("boolean",):
        return _truth(typed)
    if shape.options:
        return named_option(shape.options, typed)
    if shape.fields or shape.types == ("object",):
        return json.loads(typed)
    if shape.types and {"integer", "number"} >= set(shape.types):
        return _number(typed)
    # It keeps a spreadsheet from running a text as a formula.
    return re.sub(r"(?:^|(?<=;))'(?=\s*[=+\-@＝＋－＠])", "", typed)


def named_option(options: tuple[Any, ...], typed: str) -> Any:
    if typed in options:
        return typed
    named = [option for option in options if _plain(option) == _plain(typed)]
    if len(named) != 1:
        raise ValueError(typed)
    return named[0]


def _plain(label: Any) -> str:
    """Without what a spreadsheet changes: the apostrophe that keeps it from a formula, or a number's form."""
    text = label if isinstance(label, str) else normal_form(label)
    try:
        return str(float(text))
    except ValueError:
        return text.casefold().removeprefix("'").replace(";'", ";")


def _truth(typed: str) -> bool:
    if typed.casefold() not in _TRUTH:
        raise ValueError(typed)
    return _TRUTH[typed.casefold()]


def _number(typed: str) -> int | float:
    """It may have a unit or a currency, or be written in words."""
    number = parse_number(typed)
    if number is None and _ONE_NUMBER.fullmatch(typed):
        number = parse_number(extract(re.sub(r"(?<=[^\W\d])(?=\d)", " ", typed), "number") or "")
    if number is None:
        raise ValueError(typed)
    return int(number) if number.denominator == 1 else float(number)


def _list(item: Shape, typed: str) -> list[Any]:
    """As JSON, or with semicolons, line breaks or commas between the items."""
    if typed.startswith("["):
        return list(json.loads(typed))
    with suppress(ValueError):
        if item.options and typed:
            return [read_cell(item, typed)]
    parts = re.split(r"[;\n]" if re.search(r"[;\n]", typed) else ",", typed)
    return [read_cell(item, part) for part in parts if part.strip()]
