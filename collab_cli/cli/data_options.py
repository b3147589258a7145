"""The flags that say how to read a data set, shared by every command that takes one."""

import functools
import re
from pathlib import Path
from typing import Any

import click

from collab_cli.cli.model_options import Command, Flag, flags


def _column(role: str, text: str) -> Flag:
    return click.option(f"--{role}-column", metavar="NAME", help=text)


def _shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _schema(_: click.Context, __: click.Parameter, text: str | None) -> str | Path | None:
    """A text that looks like a path is one, so that a mistyped path is not taken for a field's name."""
    looks_like_path = text and re.fullmatch(r"[^,{|\n]*\.(?:json|txt)|\S*[/\\][^\s,]*", text, re.IGNORECASE)
    return Path(text) if text and looks_like_path and not text.startswith("{") else text


shard_flag = click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Run one part of N.")
sheet_flag = click.option(
    "--sheet", metavar="NAME", help="Sheet of a workbook.  [default: the first that fits]"
)
choice_flags = flags(
    click.option("--choice", "choices", metavar="TEXT", multiple=True, help="A label; repeat it for each."),
    click.option(
        "--choices-from",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help='Labels, one on each line, perhaps followed by ": what it means".',
    ),
)
schema_flag = click.option(
    "--schema",
    metavar="SCHEMA",
    callback=_schema,
    help='Fields to fill in, as in "company, total float", or a JSON Schema, inline or in a file.',
)
instruction_flag = click.option(
    "-i", "--instruction", metavar="TEXT", default="", help="What to ask about each row's text."
)

_COLUMN_FLAGS = flags(
    _column("question", "Column with the question, or its parts in order: a,b."),
    _column("answer", "Column with the gold answers, or several: a,b."),
    _column("choices", "Column with a list of options, or one for each: a,b,c."),
    _column("paraphrases", "Column with other wordings, or several: a,b."),
    _column("subject", "Column with the subject."),
    _column("rationale", "Column with a worked solution."),
    _column("context", 'Column with the row\'s own passages; "" reads none.'),
    _column("id", 'Column with the id; "" numbers the rows.'),
    choice_flags,
    click.option("--separator", metavar="TEXT", help="Split cells of answers, options or wordings here."),
    click.option("--kind", type=click.Choice(["text", "number", "choice"]), help="How answers are compared."),
    click.option(
        "--label-base",
        type=click.Choice(["0", "1", "letter", "text"]),
        help="How an answer names its option: counting from 0 or 1, by letter or by its text.",
    ),
    sheet_flag,
)

_DATA_FLAGS = flags(
    _COLUMN_FLAGS,
    schema_flag,
    instruction_flag,
    click.option("--config", metavar="NAME", help="Configuration of a hub data set."),
    click.option("--split", metavar="NAME", help="Split of a folder or hub data set.  [default: test]"),
)

_SPLIT_FLAGS = flags(
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1),
        help='Share of questions with "=" that makes a subject a reasoning one.  [default: 0.04]',
    ),
    click.option(
        "--clusters",
        metavar="FILE",
        help='JSON lists of related subjects, or "none".  [default: ours, for MMLU]',
    ),
)


def data_options(command: Command) -> Command:
    """Add the flags, and pass them to `command` as one `data_options: DataOptions`."""
    return _DATA_FLAGS(_gathered(command))


def saved_options(command: Command) -> Command:
    """The same for one file of saved outputs."""
    return flags(_column("outputs", "Column with the outputs."), _COLUMN_FLAGS)(_gathered(command))


def _gathered(command: Command) -> Command:
    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        from dataclasses import fields

        from collab_cli.data.options import DataOptions

        names = [field.name for field in fields(DataOptions) if field.name in given]
        options = DataOptions(**{name: given.pop(name) for name in names})
        return command(*args, data_options=options, **given)

    return gather


def split_options(command: Command) -> Command:
    """Add the flags, and pass `command` a `threshold: float` and `clusters: Clusters`."""

    @functools.wraps(command)
    def gather(*args: Any, threshold: float | None, clusters: str | None, **given: Any) -> Any:
        from collab_cli.data.split import THRESHOLD, read_clusters

        threshold = THRESHOLD if threshold is None else threshold
        return command(*args, threshold=threshold, clusters=read_clusters(clusters), **given)

    return _SPLIT_FLAGS(gather)
