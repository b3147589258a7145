import re
from typing import Any

import click

from collab_cli.cli.experiment import data_flags, run_and_report, scope_flags
from collab_cli.cli.model_options import answer_flags, method_flags, model_flags, plugin_flag


def _listed(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str] | None:
    return re.findall(r"[^\s,]+", " ".join(texts).lower()) or None


@click.command("eval")
@scope_flags
@click.option(
    "--method",
    "methods",
    metavar="M,M,...",
    multiple=True,
    callback=_listed,
    help="From auto, chat, origin, paraavg, collab, direct, cot, sc and your own.  "
    "[default: origin,collab,auto; for choices and numbers direct,cot,sc; "
    "with documents, labels or a schema origin,auto]",
)
@click.option(
    "-n",
    "--samples",
    metavar="N,N,...",
    multiple=True,
    callback=_listed,
    help="Chains to vote over.  [default: 5]",
)
@click.option("-f", "--file", "files", metavar="PATH", multiple=True, help="Answer from this file or folder.")
@click.option("--passages", type=int, metavar="K", help="Most passages to read.  [default: 4]")
@click.option(
    "--open-book/--closed-book",
    default=None,
    help="Read each row's own passages, or nothing.  [default: open, but for HotpotQA's layout and presets]",
)
@click.option("--paraphrases-from", type=click.Choice(["model", "data"]), help="[default: model]")
@click.option("--baseline", metavar="METHOD", help="Compare every method with this one.")
@click.option("--by", metavar="COLUMN", help="Break accuracy down by subject, kind, route or any column.")
@plugin_flag
@model_flags
@method_flags
@answer_flags
@data_flags
def command(**given: Any) -> None:
    """Measure methods side by side on a set of questions.

    DATA is a JSONL, JSON, CSV, TSV, Excel, Parquet or text file, a folder, or a hub data set. The same
    command resumes a run that was stopped and tries again what failed. With one more method, it computes
    only that one.

    \b
    Examples:
      collab eval samples/facts.jsonl
      collab eval hotpot.jsonl --method origin,collab --shots 5 --limit 200
      collab eval questions.jsonl -f handbook/
      collab eval tickets.csv --choice billing --choice bug --choice other
      collab eval mmlu/test --method direct,cot,sc -n 3,5,20 --out runs/mmlu
    """
    run_and_report(**given)
