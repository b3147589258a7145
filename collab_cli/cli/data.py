"""`collab data`: see a data set as collab reads it."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from collab_cli.cli.console import notice, out, print_json, printable
from collab_cli.cli.data_options import data_options, split_options

if TYPE_CHECKING:
    from collab_cli.data.options import DataOptions
    from collab_cli.data.question import Question
    from collab_cli.data.split import Clusters, Split

_PREVIEW = 5
_MARGIN = 13
_OPENING = 160


@click.group("data")
def command() -> None:
    """See a data set as collab reads it.

    \b
    Examples:
      collab data show questions.csv
      collab data split mmlu/test
    """


@command.command()
@click.argument("data")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    help=f"Print only the first N questions.  [default: {_PREVIEW}; all with --json]",
    metavar="N",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each question.")
@data_options
def show(data: str, limit: int | None, as_json: bool, data_options: "DataOptions") -> None:
    """Check all of DATA and print what was understood.

    DATA is a JSON Lines, JSON, CSV, TSV, Excel or Parquet file, a .txt with a question a line, a folder,
    or OWNER/NAME on the Hugging Face hub.

    \b
    Examples:
      collab data show questions.csv
      collab data show quiz.csv --answer-column Key --label-base 1 --json
    """
    from collab_cli.data.load import load

    questions = load(data, data_options)
    if as_json:
        for question in questions[:limit]:
            print_json(question.shown())
    else:
        shown = questions[: _PREVIEW if limit is None else limit]
        _print_pairs(_summary(questions))
        for question in shown:
            print()
            _print_pairs(_card(question))
        if len(shown) < len(questions):
            print(f"\n… and {len(questions) - len(shown):,} more; --limit or --json prints them.")
    if not any(question.answers for question in questions):
        notice("No gold answers were found. If a column holds them, pass --answer-column.")


@command.command()
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print the halves and shares as JSON.")
@split_options
@data_options
def split(
    data: str, as_json: bool, threshold: float, clusters: "Clusters", data_options: "DataOptions"
) -> None:
    """Split subjects into reasoning and knowledge.

    A subject is a reasoning one when enough of its questions hold "=", or when a subject of its
    cluster does. On MMLU the defaults give our reconstruction of the split in arXiv 2604.19395.

    \b
    Examples:
      collab data split mmlu/test
      collab data split exam.csv --threshold 0.1 --clusters none --json
    """
    from dataclasses import asdict

    from collab_cli.data.load import load
    from collab_cli.data.split import mmlu_half, split_subjects

    halves = split_subjects(load(data, data_options), threshold, clusters)
    if as_json:
        print_json(asdict(halves))
    else:
        print("\n".join(_split_lines(halves, threshold)))
    if all(map(mmlu_half, halves.equals_share)):
        notice("This is our reconstruction of the paper's MMLU split, not its own list.")


def _summary(questions: Sequence["Question"]) -> list[tuple[str, str]]:
    kinds = Counter(question.kind for question in questions)
    subjects = {question.subject for question in questions} - {None}
    pairs = [
        ("Questions", ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())),
        ("With gold", f"{sum(bool(question.answers) for question in questions):,}"),
    ]
    counts = {
        "Subjects": len(subjects),
        "Paraphrases": sum(len(question.paraphrases) for question in questions),
        "Rationales": sum(bool(question.rationale) for question in questions),
        "Passages": sum(len(question.context) for question in questions),
    }
    pairs += [(name, f"{count:,}") for name, count in counts.items() if count]
    others = dict.fromkeys(column for question in questions for column in question.columns)
    return [*pairs, ("Columns", ", ".join(others))]


def _card(question: "Question") -> list[tuple[str, str]]:
    from collab_cli.answers import letter

    more = f" (and {len(question.paraphrases) - 1} more)" if len(question.paraphrases) > 1 else ""
    return [
        ("Id", question.id),
        ("Subject", question.subject or ""),
        ("Context", _opening(question.context_text)),
        ("Question", question.question),
        *((f"  {letter(index)}", choice) for index, choice in enumerate(question.choices)),
        ("Paraphrase", "".join(question.paraphrases[:1]) + more),
        ("Answer", " | ".join(question.answers) or "(none: answered, not scored)"),
    ]


def _opening(text: str) -> str:
    return " ".join(text[:_OPENING].split()) + "…" * (len(text) > _OPENING)


def _print_pairs(pairs: Sequence[tuple[str, str]]) -> None:
    from rich.text import Text

    console = out()
    for name, value in (pair for pair in pairs if pair[1]):
        lines = Text(printable(value)).wrap(console, max(console.width - _MARGIN, 20))
        for number, line in enumerate(lines):
            print(f"{'' if number else name:{_MARGIN}}{line.plain}".rstrip())


def _split_lines(halves: "Split", threshold: float) -> list[str]:
    lines = ['Share of questions that hold "="']
    for title, subjects in (("Reasoning", halves.reasoning), ("Knowledge", halves.knowledge)):
        lines += ["", f"{title}: {len(subjects)} of {len(halves.equals_share)} subjects"]
        for subject in subjects:
            share = halves.equals_share[subject]
            note = " (by its cluster)" if subject in halves.reasoning and share < threshold else ""
            lines.append(f"{share:8.1%}  {printable(subject)}{note}")
    return lines
