"""What a report is made of. The terminal, Markdown and HTML all draw these same tables and plots."""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor, log10
from typing import TYPE_CHECKING

from pydantic import BaseModel

from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.summary import MirrorRow
from collab_cli.documents import Quote

if TYPE_CHECKING:
    from matplotlib.axes import Axes

UNDEFINED = "-"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    labels: int = 1
    """How many columns, from the left, hold text. The rest hold figures."""


@dataclass(frozen=True)
class Plot:
    name: str
    """The stem of its file."""
    title: str
    draw: Callable[["Axes"], None]
    """Called only when the plot is wanted, so that a terminal report does not load matplotlib."""
    height: float = 3.6
    """In inches."""


@dataclass(frozen=True)
class Section:
    """All that is said of one run."""

    title: str
    run: StoredRun
    summary: BaseModel
    """What `--json` prints."""
    facts: list[str]
    tables: list[Table]
    plots: list[Plot]
    rows: list[dict[str, object]]
    """The same figures unrounded, for CSV."""


@dataclass(frozen=True)
class Report:
    sections: list[Section]
    overview: list[Table]
    """The tables that set several runs side by side."""
    mirror: list[MirrorRow]
    against: StoredRun | None

    def as_json(self) -> dict[str, object]:
        runs = [section.summary.model_dump(mode="json") for section in self.sections]
        if len(runs) == 1:
            return runs[0]
        return {"runs": runs, "mirror": [row.model_dump() for row in self.mirror]}


def percent(share: float | None) -> str:
    return UNDEFINED if share is None else f"{share * 100:.1f}"


def points(delta: float | None) -> str:
    return UNDEFINED if delta is None else f"{delta * 100:+z.1f}"


def change_span(interval: tuple[float, float]) -> str:
    """A limit near 0 keeps its sign and first digit, since the verdict turns on it."""

    def limit(delta: float) -> str:
        if not delta:
            return "0.0"
        places = max(1, -floor(log10(abs(delta) * 199)))
        return f"{delta * 100:+.{places}f}"

    return span(interval, limit)


def decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:z.2f}"


def span(interval: tuple[float, float] | None, show: Callable[[float], str] = percent) -> str:
    return UNDEFINED if interval is None else f"{show(interval[0])} to {show(interval[1])}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cite(source: Quote) -> str:
    place = f"{source.path} line {source.line}" if source.line else source.place
    return f"{place}: {source.quote}"
