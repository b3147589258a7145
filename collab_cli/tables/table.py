"""What a table is made of, what a reader is told about one, and the largest that is read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self

from collab_cli.errors import InputError

# docs/data.md states the same figures.
MAX_FILE_BYTES = 2**30
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_SHEET_CELLS = 10_000_000

Cells = dict[str, Any]
Record = tuple[int, list[str]]
"""The line that a record of a grid starts on, and its cells."""


@dataclass(slots=True)
class Row:
    cells: Cells
    where: str
    """Such as `questions.csv line 14`."""


class Shown(str):
    """A cell as its file shows it, such as `25%`. It keeps its value, so that it can be written back."""

    value: Any = None
    number_format: str | None = None

    @classmethod
    def of(cls, text: str, value: Any, number_format: str | None = None) -> Self:
        cell = cls(text)
        cell.value, cell.number_format = value, number_format
        return cell


class Decimal(str):
    """A number of a JSON file as it was typed, so that 1.50 keeps its zero."""


@dataclass(frozen=True)
class Style:
    """How a table was saved, for writing another like it."""

    delimiter: str = ","
    byte_order_mark: bool = False
    """Excel needs one to read a CSV file as UTF-8."""
    types: dict[str, Any] = field(default_factory=dict)
    """The Arrow type of each column that has one."""


@dataclass(frozen=True)
class Table:
    rows: Iterator[Row]
    style: Style = field(default_factory=Style)


class Evidence(IntEnum):
    """How much the words of a record say that it is the header."""

    NONE = 0
    WEAK = 1
    STRONG = 2


@dataclass(frozen=True)
class Hints:
    """What the caller expects of a table, by which a header is told from a title or a row."""

    evidence: Callable[[list[str]], Evidence] = lambda cells: Evidence.NONE
    implied_header: Callable[[list[Record]], Record | None] = lambda records: None
    """For a known layout that has no header: the line before its rows, and names for its columns."""
    is_row: Callable[[Cells], bool] = lambda cells: False
    """Whether a lone JSON object is a row, whatever lists it holds."""
    has_header: bool = False
    """Whether even a text file is known to be a table."""
    line_column: str = "text"
    """The name for the lines of a text file that is no table."""
    sheet: str | None = None
    tidy: bool = False
    """Whether to drop empty rows and the spaces around a grid's cells, and to end every line alike."""


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name}: over the limit of 1 GiB a file; split it into several files")


def listing(names: Iterable[str]) -> str:
    quoted = [f'"{name!s:.30}"' for name in names]
    return ", ".join(quoted[:12]) + (", …" if len(quoted) > 12 else "")
