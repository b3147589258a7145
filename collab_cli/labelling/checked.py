"""The random sample that a user is given to check, and the rows that come back."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any

from collab_cli.errors import InputError
from collab_cli.labelling.fields import Field
from collab_cli.labelling.rows import PATH, Data, Rows, find_column, path_of, table_of
from collab_cli.labelling.store import digest
from collab_cli.tables.table import Cells, Row, listing
from collab_cli.tables.writing import as_text, text_of

Values = dict[str, Any]
"""By the name of the field."""

_MOST_LEFT_OUT = 0.1
"""Rows are still the sample if this share of it is missing. The missing ones count as wrong."""
_FEWEST_AMONG_OTHERS = 30
"""Any rows may hold the first few of a sample by chance."""


def draw(rows: Rows, count: int, seed: int) -> list[Row]:
    """Rows with a text, in a random order that depends on the seed. A larger sample extends a smaller one."""
    numbered = ((digest(f"{seed} {number}"), row) for number, row in enumerate(rows) if rows.text(row))
    return [row for _, row in heapq.nsmallest(count, numbered, key=lambda pair: pair[0])]


class Checked:
    """The user's values. They hold for every row with the same text."""

    def __init__(self) -> None:
        self.by_text: dict[str, list[tuple[Cells, Values]]] = {}

    def __len__(self) -> int:
        return sum(map(len, self.by_text.values()))

    def values(self, text: str, cells: Cells) -> Values | None:
        """Where equal texts were given different values, those of the row that is most like `cells`."""

        def likeness(checked: tuple[Cells, Values]) -> int:
            return sum(as_text(cell) == as_text(checked[0].get(column)) for column, cell in cells.items())

        return max(self.by_text[text], key=likeness)[1] if text in self.by_text else None

    def sample(self, rows: Rows, seed: int) -> list[Row]:
        """The longest sample that `draw` gives of which nearly every row was checked; often none."""
        unused = Counter({text: len(checked) for text, checked in self.by_text.items()})
        drawn = draw(rows, 2 * len(self), seed)
        found = length = 0
        for place, row in enumerate(drawn, 1):
            if unused[rows.text(row)]:
                unused[rows.text(row)] -= 1
                found += 1
                length = place if place - found <= _MOST_LEFT_OUT * place else length
        return drawn[:length] if length >= min(len(self), _FEWEST_AMONG_OTHERS) else []


def read_checked(data: Data, rows: Rows, fields: Sequence[Field]) -> Checked:
    """A row is checked if it has a text and a value. It need not be one of `rows`."""
    path = path_of(data)
    name = path.name if path else "checked"
    keys = [PATH] if rows.documents else rows.text_columns
    with table_of(data, [*keys, *(field.name for field in fields)]) as table:
        given = list(table.rows)
    present = list(dict.fromkeys(column for row in given for column in row.cells))
    columns = {}
    for wanted in [*keys, *(field.name for field in fields)]:
        columns[wanted] = find_column(wanted, present)
        if columns[wanted] is None:
            role = "the text" if wanted in keys else "the right values"
            raise InputError(f'{name}: no column "{wanted}" among {listing(present)}; it must hold {role}')
    documents = _documents(rows, given, columns[PATH]) if rows.documents else None
    checked = Checked()
    for row in given:
        text = text_of({key: row.cells.get(columns[key]) for key in keys}, keys)
        typed = {field.name: as_text(row.cells.get(columns[field.name])).strip() for field in fields}
        # In a sample that collab wrote, fields that are rightly empty still have their confidence.
        was_filled = any(
            as_text(row.cells.get(f"{field.name}_confidence")) for field in fields if field.shape.may_be_empty
        )
        if text and (any(typed.values()) or was_filled):
            values = {field.name: _value(field, typed[field.name], row.where) for field in fields}
            checked.by_text.setdefault(documents[text] if documents else text, []).append((row.cells, values))
    if not checked:
        raise InputError(f"{name}: no row has both a text and a value")
    return checked


def _value(field: Field, typed: str, where: str) -> Any:
    try:
        return field.read(typed)
    except ValueError:
        fault = f"is none of {listing(field.labels)}" if field.options else f'cannot be a "{field.name}"'
        raise InputError(f'{where}: "{typed:.40}" {fault}; mend it, or empty the cell') from None


def _documents(rows: Rows, given: Sequence[Row], column: str) -> dict[str, str]:
    """The text of each document that a checked row names."""
    named = {text_of(row.cells, [column]): row for row in given}
    named.pop("", None)
    texts = {}
    for row in rows:
        for spelling in {row.cells[PATH], f"'{row.cells[PATH]}"} & named.keys():
            texts[spelling] = rows.text(row)
    for path in named.keys() - texts.keys():
        raise InputError(f'{named[path].where}: "{path:.80}" is no document of {rows.name}; remove the row')
    return texts
