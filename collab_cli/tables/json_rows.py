"""JSON Lines and JSON arrays, told apart by content: MedMCQA's `dev.json` is JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from collab_cli.errors import InputError
from collab_cli.notices import notify
from collab_cli.tables.table import Decimal, Hints, Row
from collab_cli.tables.text_file import TextFile

_SPACE = re.compile(r"\s*")
_READ_AHEAD = 2**16
_WRAPPERS = ("data", "questions", "rows", "items", "examples", "records", "outputs", "samples", "results")
"""The keys under which an object may hold the rows."""
_INSTRUCTIONS = ("task_prefix", "instruction", "instructions")


class _RepeatedKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return cells


# Python writes a missing value as NaN.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=Decimal,
    parse_constant=lambda name: None if name == "NaN" else name,
)


class _Cursor:
    """A place in a text that knows its line. It holds little more of the text than the value at hand."""

    def __init__(self, file: TextFile) -> None:
        self.name = file.name
        self._pieces = file.pieces()
        self._text = ""
        self._at, self._line, self._column = 0, 1, 0
        self._move(0)

    @property
    def where(self) -> str:
        return f"{self.name} line {self._line}"

    @property
    def next(self) -> str:
        """The next character that is not white space; empty at the end."""
        return self._text[self._at : self._at + 1]

    def take(self, mark: str) -> bool:
        found = self.next == mark
        if found:
            self._move(self._at + 1)
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._read_on():
                    raise self._invalid(error) from error
            except _RepeatedKeyError as error:
                raise InputError(f'{self.where}: the key "{error!s:.40}" appears twice; keep one') from error
            except (RecursionError, ValueError) as error:
                raise InputError(
                    f"{self.where}: nested too deeply or a number too long; remove it"
                ) from error
            else:
                self._move(end)
                return value

    def _invalid(self, error: json.JSONDecodeError) -> InputError:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        where = self.where
        self._pass(error.pos)
        place = f"line {self._line}, column {self._column + 1}"
        return InputError(f"{where}: not valid JSON ({cause} at {place}); mend or remove the row")

    def _move(self, to: int) -> None:
        """And on past any white space."""
        self._pass(to)
        while True:
            space = _SPACE.match(self._text, self._at)
            self._pass(space.end() if space else self._at)
            if self.next or not self._read_on():
                return

    def _pass(self, to: int) -> None:
        breaks = self._text.count("\n", self._at, to)
        self._column = to - self._text.rfind("\n", 0, to) - 1 if breaks else self._column + to - self._at
        self._at, self._line = to, self._line + breaks

    def _read_on(self) -> bool:
        """At least doubles what is held, so that a large value is not tried too often."""
        held = self._text[self._at :]
        more, size = [], 0
        for piece in self._pieces:
            more.append(piece)
            size += len(piece)
            if size > max(len(held), _READ_AHEAD):
                break
        if more:
            self._text, self._at = held + "".join(more), 0
        return bool(more)


def json_rows(file: TextFile, hints: Hints) -> Iterator[Row]:
    for value, where in _values(_Cursor(file), hints):
        if not isinstance(value, dict):
            raise InputError(f'{where}: a row must be an object, like {{"{hints.line_column}": "…"}}')
        yield Row(value, where)


def _values(cursor: _Cursor, hints: Hints) -> Iterator[tuple[Any, str]]:
    while cursor.next:
        if cursor.take("["):
            yield from _items(cursor)
            continue
        where = cursor.where
        value = cursor.value()
        if not cursor.next and (items := _wrapped(value, hints)):
            for key in filter(value.get, _INSTRUCTIONS):
                notify(f'{cursor.name}: "{key}" is in no row, so it is not read; add it to each row.')
            yield from ((item, f"{cursor.name} item {number}") for number, item in enumerate(items, 1))
        else:
            yield value, where
        cursor.take(",")


def _items(cursor: _Cursor) -> Iterator[tuple[Any, str]]:
    while not cursor.take("]"):
        where = cursor.where
        yield cursor.value(), where
        if not cursor.take(",") and cursor.next != "]":
            raise InputError(f'{where}: expected "," or "]" after this row; is the file cut short?')


def _wrapped(value: Any, hints: Hints) -> list[Any] | None:
    """The rows of a file like `{"version": 1, "data": [...]}`, or like OpenCompass's `{"0": {...}}`."""
    if not isinstance(value, dict) or hints.is_row(value):
        return None
    if value and all(key.isdecimal() and isinstance(row, dict) for key, row in value.items()):
        return list(value.values())
    lists = (items for key, items in value.items() if key.lower() in _WRAPPERS and isinstance(items, list))
    return next((items for items in lists if items and isinstance(items[0], dict)), None)
