"""`collab label`: a table in, the same table out, with the rows to check."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from collab_cli.cli.console import Bar, notice, print_json, printable
from collab_cli.cli.data_options import choice_flags, instruction_flag, schema_flag, shard_flag, sheet_flag
from collab_cli.cli.model_options import model_flags, open_model
from collab_cli.errors import CollabError

if TYPE_CHECKING:
    from collab_cli.labelling.summary import CheckedSummary, Summary

_TEXT_WIDTH = 60


@click.command("label")
@click.argument("data", required=False)
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.",
)
@choice_flags
@schema_flag
@instruction_flag
@click.option(
    "--text", metavar="COLUMN", multiple=True, help="Column to read; repeat it.  [default: a guess]"
)
@click.option(
    "--as",
    "name",
    metavar="NAME",
    help="Name of the new column, or with --schema a prefix.  [default: label]",
)
@sheet_flag
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Take only the first N rows.")
@click.option(
    "--sample", type=click.IntRange(1), metavar="N", help="Write N random rows, for you to correct."
)
@click.option("--checked", metavar="FILE", help="Corrected rows to keep and learn from.")
@click.option(
    "--precision",
    type=float,
    metavar="P",
    help="Mark rows for review, so that the rest are right this often, as in 0.95. Needs --checked.",
)
@click.option(
    "--effort", type=click.Choice(["low", "normal", "high"]), help="Low asks only once.  [default: normal]"
)
@click.option("--seed", type=int, metavar="N", help="Seed of --sample.  [default: 0]")
@shard_flag
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@model_flags
def command(data: str | None, out: Path, as_json: bool, **given: Any) -> None:
    """Give each row of a table a label or fields, and say which rows to check.

    DATA is a CSV, TSV, Excel, JSON, Parquet or text file, piped lines, or a folder of documents. OUT has
    your columns, then the label and its confidence. The same command resumes a run that was stopped.

    \b
    Examples:
      collab label tickets.csv --choice billing --choice bug --choice other -o labelled.csv
      collab label tickets.csv --choices-from topics.txt --sample 300 -o check.xlsx
      collab label tickets.csv --choices-from topics.txt --checked check.xlsx --precision 0.95 -o labelled.csv
      collab label receipts/ --schema "company, date, total float: the sum paid" -o receipts.xlsx
    """
    from collab_cli.api.collab import label_to_file

    if data is None and sys.stdin.isatty():
        raise click.UsageError("Name a table or a folder, or pipe in lines.")
    with open_model(given) as model, closing(Bar()) as progress:
        try:
            summary = label_to_file(model, data or "-", out, watcher=progress, **given)
        except KeyboardInterrupt:
            notice("The same command goes on from here.")
            raise
    if as_json:
        print_json(summary.model_dump(mode="json"))
    else:
        print(printable("\n".join(_lines(summary, out, typed=given["schema"] is not None))))
    if given["sample"]:
        notice(f"Correct the values in {out}, delete any last rows that you skip, and pass it as --checked.")
    if summary.failed:
        raise CollabError(
            f"{_rows(summary.failed)} could not be labelled. The last column of {out} says why."
        )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _lines(summary: "Summary", out: Path, typed: bool) -> Iterator[str]:
    from collab_cli.labelling.summary import CheckedSummary

    unlabelled = {"empty": summary.empty, "failed": summary.failed}
    notes = "".join(f", {count:,} {cause}" for cause, count in unlabelled.items() if count)
    yield f"{_rows(summary.rows)} written to {out}{notes}\n"
    for label, count in summary.counts.items():
        if count:
            yield f"{count:8,} {count / summary.rows:7.1%}  {label}"
    if summary.least_sure:
        yield "\nLeast sure"
    for doubt in summary.least_sure:
        text, values = " ".join(doubt.text.split()), _values(doubt.values, typed)
        cut = text[:_TEXT_WIDTH] + "…" * (len(text) > _TEXT_WIDTH)
        yield f"{doubt.confidence:8.2f}  {values}  {doubt.where}: {cut}"
    if isinstance(summary, CheckedSummary):
        yield from _checked_lines(summary, typed)


def _values(values: dict[str, object], named: bool) -> str:
    from collab_cli.labelling.fields import shown

    return ", ".join(
        f"{name}: {shown(value):.40}" if named else shown(value) for name, value in values.items()
    )


def _checked_lines(summary: "CheckedSummary", typed: bool) -> Iterator[str]:
    if summary.accuracy is not None and summary.accuracy_ci95:
        low, high = summary.accuracy_ci95
        rows = f"a random sample of {_rows(summary.random)}" if summary.random else "the checked rows"
        yield f"\nAccuracy {summary.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}), on {rows}"
        if typed:
            yield "A row counts as right if all of its fields are"
        if summary.learned:
            yield f"Without learning from the checked rows it is {summary.accuracy_before:.1%}"
        elif not typed:
            yield "Learning from the checked rows did not clearly help, so the labels are the model's own"
    if summary.confused:
        yield "\nMost confused"
    for mistake in summary.confused:
        field = f"{mistake.field}: " * typed
        yield f"{mistake.count:8,}  {field}{mistake.right} taken for {mistake.given}"
    if summary.threshold is not None and summary.coverage is not None:
        yield (
            f"\n{summary.coverage:.1%} of the rows need no review: those with a confidence of at least "
            f"{summary.threshold:g}"
        )
        yield f"With 95% confidence, at least {100 * (summary.precision or 0):g}% of them are right"
