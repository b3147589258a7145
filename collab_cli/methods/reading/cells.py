"""Whether an answer from a table stands in the row and the column that the question asks for."""

import csv
from collections.abc import Sequence

from collab_cli.documents import Passage, Quote, terms
from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.methods.reading.evidence import holds

_SEPARATED_FILES = (".csv", ".tsv")


def is_from_another_cell(
    answer: str, sources: Sequence[Quote], question: str, passages: Sequence[Passage]
) -> bool:
    """Whether its table has a row that is more like the question, or the cell asked for is empty."""
    asked = set(terms(question))
    for passage in passages:
        header, rows = _table(passage)
        sought = asked.difference(*map(terms, header))
        likeness = {row: len(sought.intersection(terms(row.quote))) for row in rows}
        quoted = max((source for source in sources if source in rows), key=likeness.__getitem__, default=None)
        if quoted is None:
            continue
        if likeness[quoted] < max(likeness.values()):
            return True
        named = [place for place, name in enumerate(header) if terms(name) and set(terms(name)) <= asked]
        cells = [cell for place, cell in enumerate(rows[quoted]) if place in named and cell]
        if len(cells) < len(named) and not any(holds(cell, answer) for cell in cells):
            return True
    return False


def header_for(passage: Passage, quotes: Sequence[str]) -> list[str]:
    """The line with the columns' names, if any of the quotes is a row of the passage's table."""
    header, rows = _table(passage)
    is_needed = " | " not in passage.title and any(row.quote in quotes for row in rows)
    return [" | ".join(header)] * is_needed


def _table(passage: Passage) -> tuple[list[str], dict[Quote, list[str]]]:
    """The names of the columns, and each row's cells. A table that began earlier has them in the title."""
    above = passage.title.rpartition(TITLE_SEPARATOR)[2]
    mark = "|"
    if passage.path.lower().endswith(_SEPARATED_FILES):
        mark = max("\t;,|", key=passage.text.count)
    lines = {passage.quote(start, end): passage.text[start:end] for start, end in passage.spans()}
    rows = {source: _cells(line, mark) for source, line in lines.items() if mark in line}
    if " | " in above or not rows:
        return _cells(above, "|"), rows
    return rows.pop(next(iter(rows))), rows


def _cells(line: str, mark: str) -> list[str]:
    [cells] = csv.reader(
        [" ".join(line.removeprefix("|").splitlines())], delimiter=mark, skipinitialspace=True
    )
    return [cell.strip() for cell in cells]
