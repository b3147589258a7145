"""JSON Lines and JSON arrays, told apart by content: MedMCQA's `dev.json` is JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from collab_cli.data.names import USUAL, fold
from collab_cli.errors import InputError
from collab_cli.notices import notify

# Files joined with `cat` keep their byte order marks.
_SPACE = re.compile(r"[\s\ufeff]*")
_WRAPPERS = ("data", "questions", "rows", "items", "examples", "records")
# A row can have these too, so they hold the rows only where no usual column stands beside them.
_SAVED_WRAPPERS = ("outputs", "samples", "results")
_INSTRUCTIONS = ("task_prefix", "instruction", "instructions")


class _RepeatedKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return cells


# Decimals stay text, so 1.50 keeps its zero. Python writes a missing value as NaN.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name
)


class _Cursor:
    """A place in the text that knows its line."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.at, self.line = 0, 1
        self.move(0)

    @property
    def where(self) -> str:
        return f"{self.name} line {self.line}"

    @property
    def done(self) -> bool:
        return self.at == len(self.text)

    def move(self, to: int) -> None:
        space = _SPACE.match(self.text, to)
        to = space.end() if space else to
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def take(self, mark: str) -> bool:
        found = self.text.startswith(mark, self.at)
        if found:
            self.move(self.at + 1)
        return found

    def value(self) -> Any:
        try:
            value, end = _DECODER.raw_decode(self.text, self.at)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(
                f"{self.where}: not valid JSON ({cause} at line {error.lineno}, column {error.colno}); "
                "mend or remove the row"
            ) from error
        except _RepeatedKeyError as error:
            raise InputError(f'{self.where}: the key "{error!s:.40}" appears twice; keep one') from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{self.where}: nested too deeply or a number too long; remove it") from error
        self.move(end)
        return value


def json_rows(text: str, name: str) -> Iterator[tuple[dict[str, Any], str]]:
    for value, where in _values(_Cursor(text, name)):
        if not isinstance(value, dict):
            raise InputError(f'{where}: a row must be an object, like {{"question": "…", "answer": "…"}}')
        yield value, where


def _values(cursor: _Cursor) -> Iterator[tuple[Any, str]]:
    while not cursor.done:
        if cursor.take("["):
            yield from _items(cursor)
            continue
        where = cursor.where
        value = cursor.value()
        if cursor.done and (items := _wrapped(value)):
            for key in filter(value.get, _INSTRUCTIONS):
                notify(f'{cursor.name}: "{key}" is in no row, so it is not read; add it to each question.')
            yield from ((item, f"{cursor.name} item {number}") for number, item in enumerate(items, 1))
        else:
            yield value, where
        cursor.take(",")


def _items(cursor: _Cursor) -> Iterator[tuple[Any, str]]:
    while not cursor.take("]"):
        where = cursor.where
        yield cursor.value(), where
        if not cursor.take(",") and not cursor.text.startswith("]", cursor.at):
            raise InputError(f'{where}: expected "," or "]" after this row; is the file cut short?')


def _wrapped(value: Any) -> list[Any] | None:
    """The rows of a file like `{"version": 1, "data": [...]}`, or like OpenCompass's `{"0": {...}}`."""
    if not isinstance(value, dict) or "question" in (key.lower() for key in value):
        return None
    if value and all(key.isdecimal() and isinstance(row, dict) for key, row in value.items()):
        return list(value.values())
    is_row = any(fold(key) in USUAL for key in value)
    wrappers = _WRAPPERS if is_row else _WRAPPERS + _SAVED_WRAPPERS
    lists = (items for key, items in value.items() if key.lower() in wrappers and isinstance(items, list))
    return next((items for items in lists if items and isinstance(items[0], dict)), None)
