"""A report in the terminal, for `eval`, `ablate` and `report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from collab_cli.cli.console import notice, out, print_json, printable

if TYPE_CHECKING:
    from rich.console import Console

    from collab_cli.analysis.runs import StoredRun
    from collab_cli.report.layout import Report, Table

_WIDEST_LABEL = 24
"""A longer label may wrap when the table is short of room."""


def open_runs(paths: Sequence[Path], *, rescore: bool = False) -> "list[StoredRun]":
    from collab_cli.analysis.runs import load_runs
    from collab_cli.evaluation import grading

    runs = load_runs(paths, grading.rescore if rescore else None)
    for run in runs:
        for gap in run.gaps:
            notice(f"Warning: {gap}.")
    return runs


def show_report(report: "Report", *, as_json: bool) -> None:
    if as_json:
        print_json(report.as_json())
        return
    console = out()
    for number, section in enumerate(report.sections):
        if number:
            console.print()
        title = printable(section.title) + " (incomplete)" * bool(section.run.gaps)
        console.print(title, style="bold underline")
        for fact in section.facts:
            console.print(printable(fact))
        for table in section.tables:
            show_table(console, table)
    for table in report.overview:
        show_table(console, table)


def show_table(console: "Console", table: "Table") -> None:
    """No figure is cut or wrapped: columns that do not fit go on in a block below."""
    from rich.cells import cell_len
    from rich.table import Table as Grid

    rows = [[" ".join(printable(cell).split()) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= console.width else 1
    labels = range(table.labels)
    room = console.width - sum(min(widths[column], _WIDEST_LABEL) + gap for column in labels) + gap
    console.print()
    console.print(printable(table.title), style="bold")
    for block in _blocks({c: widths[c] + gap for c in range(table.labels, len(widths))}, room):
        grid = Grid(box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="dim")
        for column in labels:
            grid.add_column(rows[0][column], overflow="fold")
        for column in block:
            grid.add_column(rows[0][column], justify="right", no_wrap=True)
        for row in rows[1:]:
            grid.add_row(*(row[column] for column in [*labels, *block]))
        console.print(grid)
    if table.note:
        console.print(printable(table.note), style="dim")


def _blocks(widths: dict[int, int], room: int) -> list[list[int]]:
    blocks: list[list[int]] = []
    for column, width in widths.items():
        if not blocks or sum(widths[other] for other in blocks[-1]) + width > room:
            blocks.append([])
        blocks[-1].append(column)
    return blocks
