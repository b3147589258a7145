"""A table of texts with the right value of each field of a schema, in the column of its name."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from collab_cli.data.limits import MAX_ROWS
from collab_cli.data.names import ID, QUESTION, RARE_QUESTION, fold
from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question
from collab_cli.data.sources import data_files
from collab_cli.errors import InputError
from collab_cli.notices import notify
from collab_cli.schemas.cells import read_cell
from collab_cli.schemas.schema import Schema
from collab_cli.schemas.shape import Place, Shape, name_of
from collab_cli.schemas.values import at
from collab_cli.stored import well_formed
from collab_cli.tables.table import Row, listing
from collab_cli.tables.writing import as_text, text_of

_LONGEST_COLUMN = 100
"""A longer cell is of no use for a breakdown."""


def load_fields(source: str, options: DataOptions, schema: Schema) -> list[Question]:
    """Each question's one answer is JSON: the right values, by the names of their fields."""
    names = [name_of(place) for place, _ in schema.shape.columns()]
    files = data_files(source, options, known=names)
    numbered = ((f"{file.prefix}{number}", row) for file in files for number, row in enumerate(file.rows, 1))
    rows = list(
        islice((pair for pair in numbered if any(map(as_text, pair[1].cells.values()))), MAX_ROWS + 1)
    )
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"{source}: must hold 1 to {MAX_ROWS:,} rows below its header")
    present = {fold(column): column for _, row in rows for column in row.cells}
    golden = {place: shape for place, shape in schema.shape.columns() if _column(place, present)}
    if lacking := [name for name in names if name not in map(name_of, golden)]:
        notify(f"{source} has no column for {listing(lacking)}, so that is not scored.")
    taken = {_column(place, present) for place in golden}
    others = {name: column for name, column in present.items() if column not in taken}
    text_columns = _text_columns(source, options, others)
    questions = []
    for number, row in rows:
        text = text_of(row.cells, text_columns)
        if not text:
            raise InputError(
                f'{row.where}: no text in column "{text_columns[0]}"; fill it in or remove the row'
            )
        golds = {name_of(place): _gold(row, place, shape, present) for place, shape in golden.items()}
        cells = {
            column: as_text(row.cells.get(column)) for column in others.values() if column not in text_columns
        }
        questions.append(
            Question(
                id=number,
                question=text,
                answers=(well_formed(json.dumps(golds, ensure_ascii=False)),) if golds else (),
                columns={
                    column: well_formed(cell)
                    for column, cell in cells.items()
                    if 0 < len(cell) <= _LONGEST_COLUMN
                },
                labels=True,
                instruction=options.instruction.strip(),
                schema=schema,
            )
        )
    return list(_with_own_ids(questions, options, others))


def _column(place: Place, present: dict[str, str]) -> str | None:
    """That of its name, or the one that holds the object that it belongs to."""
    return present.get(fold(name_of(place))) or present.get(fold(name_of(place[:1])))


def _gold(row: Row, place: Place, shape: Shape, present: dict[str, str]) -> Any:
    column = _column(place, present) or ""
    cell = row.cells.get(column)
    try:
        if fold(column) != fold(name_of(place)):
            cell = at(json.loads(as_text(cell) or "null"), place[1:])
        return read_cell(shape, as_text(cell))
    except ValueError:
        raise InputError(
            f'{row.where}: "{as_text(cell):.40}" cannot be a "{name_of(place)}"; mend it, or the schema'
        ) from None


def _text_columns(source: str, options: DataOptions, others: dict[str, str]) -> list[str]:
    if named := options.question_column:
        wanted = [named] if fold(named) in others else named.split(",")
    else:
        usual = [name for name in ("text", *QUESTION, *RARE_QUESTION) if name in others]
        wanted = usual[:1] or [name for name in others if name not in ID]
    if (not named and len(wanted) != 1) or any(fold(name) not in others for name in wanted):
        among = listing(list(others.values())) if others else "no other column"
        raise InputError(f"{source}: name the column with the text by --question-column; it has {among}")
    return [others[fold(name)] for name in wanted]


def _with_own_ids(
    questions: list[Question], options: DataOptions, others: dict[str, str]
) -> Iterator[Question]:
    """If a column gives each row another."""
    names = ID if options.id_column is None else [fold(options.id_column)]
    column = next((others[name] for name in names if name in others), "")
    ids = [question.columns.get(column, "") for question in questions]
    usable = all(ids) and len(set(ids)) == len(ids)
    return (
        replace(question, id=own) if usable else question
        for question, own in zip(questions, ids, strict=True)
    )
