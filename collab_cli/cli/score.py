"""`collab score`: score outputs that were produced anywhere, with no model."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from collab_cli.cli.console import out, print_json, printable
from collab_cli.cli.data_options import saved_options

if TYPE_CHECKING:
    from collab_cli.data.options import DataOptions
    from collab_cli.evaluation.outputs import Scored

_PREVIEW = 40


@click.command("score")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each row.")
@saved_options
def command(file: Path, as_json: bool, data_options: "DataOptions") -> None:
    """Extract, vote on and score saved outputs, with no model.

    FILE is read as `collab eval` reads its data. Each row has "answer" (one, or a list of accepted ones) and
    "outputs", and may have "id", "choices" and "kind" (text, number or choice):

    \b
      {"answer": "18", "outputs": ["The answer is 18.", "She earns $18.00"]}

    \b
    Examples:
      collab score outputs.jsonl
      collab score outputs.jsonl --json > scores.jsonl
      collab score results.csv --answer-column key --outputs-column reply
    """
    from collab_cli.evaluation.outputs import score_file, summary

    rows = score_file(file, data_options)
    if as_json:
        for row in rows:
            print_json(row.shown())
        return
    _print_rows(rows[:_PREVIEW])
    if len(rows) > _PREVIEW:
        print(f"… and {len(rows) - _PREVIEW:,} more; --json prints them.")
    print()
    for label, value in summary(rows).items():
        print(f"{label:<10}{value}")


def _print_rows(rows: Sequence["Scored"]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for name, width in (
        ("id", 24),
        ("prediction", 26),
        ("correct", None),
        ("votes", None),
        ("unparsed", None),
    ):
        table.add_column(name, max_width=width, no_wrap=True)
    for row in rows:
        tally = row.tally
        votes = f"{max(tally.votes.values(), default=0)}/{tally.valid}" + " tie" * tally.tie
        texts = (printable(" ".join(text[:200].split())) for text in (row.id, tally.winner or "(none)"))
        table.add_row(*texts, "yes" if row.score.correct else "no", votes, str(row.outputs - tally.valid))
    out().print(table)
