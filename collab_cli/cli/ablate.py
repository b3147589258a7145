from typing import Any

import click

from collab_cli.cli.experiment import data_flags, run_and_report, scope_flags
from collab_cli.cli.model_options import Flag, answer_flags, flags, model_flags


def _count(*names: str, text: str, within: tuple[int, int], default: int) -> Flag:
    return click.option(
        *names, type=click.IntRange(*within), metavar="N", default=default, show_default=True, help=text
    )


def _study_flags(*own: Flag) -> Flag:
    return flags(
        scope_flags,
        click.option(
            "--paraphrases-from",
            type=click.Choice(["model", "data"]),
            help="[default: data, if it has paraphrases]",
        ),
        click.option(
            "--wordings",
            type=click.IntRange(2),
            metavar="N",
            help="Draw a question's sets from this many wordings, itself included; fewer is faster.  "
            "[default: all of the data's; 10 from the model]",
        ),
        *own,
        model_flags,
        answer_flags,
        data_flags,
    )


_orders = flags(
    _count("-k", "--paraphrases", text="Most paraphrases to add.", within=(1, 31), default=8),
    _count("--orders", text="Random orders in which to add them.", within=(1, 100), default=5),
)
_sets = flags(
    _count("--set-size", text="Wordings in a set.", within=(2, 32), default=5),
    _count("--sets", text="Sets to draw for each question.", within=(1, 100), default=5),
)
_measures = flags(
    click.option(
        "--parser", metavar="NAME", default="en_core_web_sm", show_default=True, help="spaCy model."
    ),
    click.option(
        "--encoder",
        metavar="NAME",
        default="answerdotai/ModernBERT-base",
        show_default=True,
        help="Hub model or folder that embeds the wordings.",
    ),
)


@click.group("ablate")
def command() -> None:
    """Study how a set of wordings changes the fused answer.

    Studies read, resume and shard like `collab eval`, and `collab report` draws their plots.

    \b
    Examples:
      collab ablate quantity samples/facts.jsonl
      collab ablate all myriadlama/triples.jsonl --shots 5 --limit 100 --wordings 10
    """


@command.command()
@_study_flags(_orders)
def quantity(**given: Any) -> None:
    """Accuracy as paraphrases join the question, one by one.

    \b
    Example:
      collab ablate quantity samples/facts.jsonl -k 4
    """
    run_and_report(study="quantity", **given)


@command.command()
@_study_flags(_sets)
def quality(**given: Any) -> None:
    """Accuracy by how many wordings of a set are right alone.

    \b
    Example:
      collab ablate quality samples/facts.jsonl --sets 3
    """
    run_and_report(study="quality", **given)


@command.command()
@_study_flags(_sets, _measures)
def diversity(**given: Any) -> None:
    """Accuracy by how much the wordings of a set differ.

    It measures lexical, syntactic and semantic diversity, and needs the `diversity` extra. Its sets are
    those of the quality study, so it reports that too.

    \b
    Example:
      collab ablate diversity samples/facts.jsonl
    """
    run_and_report(study="diversity", **given)


@command.command("all")
@_study_flags(_orders, _sets, _measures)
def combined(**given: Any) -> None:
    """All three studies in one run, which shares their work.

    It needs the `diversity` extra.

    \b
    Example:
      collab ablate all samples/facts.jsonl --out runs/studies
    """
    run_and_report(study="combined", **given)
