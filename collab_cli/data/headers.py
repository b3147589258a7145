"""What the header of a table of questions looks like, which tells it from a title or a row."""

from collections.abc import Collection
from functools import partial
from string import ascii_uppercase

from collab_cli.data.names import ANSWER, QUESTION, RARE_QUESTION, USUAL, fold
from collab_cli.tables.table import Cells, Evidence, Hints, Record

_SAVED = ("outputs", "samples", "results")


def question_hints(names: Collection[str] = (), sheet: str | None = None) -> Hints:
    """`names` are unusual names of columns that the table is known to have."""
    given = {fold(name) for name in names if name}
    return Hints(
        evidence=partial(_evidence, given),
        implied_header=partial(_mmlu_header, USUAL | given),
        is_row=_is_row,
        has_header=bool(names),
        line_column="question",
        sheet=sheet,
        tidy=True,
    )


def _evidence(given: set[str], cells: list[str]) -> Evidence:
    names = {fold(cell) for cell in cells if len(cell) < 200}
    if "question" in names or names & given:
        return Evidence.STRONG
    if names.isdisjoint(QUESTION):
        rare = not names.isdisjoint(RARE_QUESTION) and not names.isdisjoint(ANSWER)
        return Evidence.WEAK if rare else Evidence.NONE
    return Evidence.STRONG if len(names & USUAL) > 1 else Evidence.WEAK


def _mmlu_header(known: Collection[str], records: list[Record]) -> Record | None:
    """MMLU has a question, its options and a letter, with no header."""
    table = [record for record in records if len(record[1]) > 2]
    lettered = [cells for _, cells in table if len(cells) > 3 and _ends_in_letter(cells)]
    if 2 * len(lettered) <= len(table) or lettered[0] is not table[0][1]:
        return None
    line, first = table[0]
    if fold(first[0]) in known:
        return None
    return line - 1, ["question", *ascii_uppercase[: len(first) - 2], "answer"]


def _ends_in_letter(cells: list[str]) -> bool:
    options = len(cells) - 2
    return options <= len(ascii_uppercase) and cells[-1].upper() in list(ascii_uppercase[:options])


def _is_row(cells: Cells) -> bool:
    """Saved outputs are a list too, so beside a usual column they are not the rows."""
    names = set(map(fold, cells))
    return "question" in names or not (names.isdisjoint(USUAL) or names.isdisjoint(_SAVED))
