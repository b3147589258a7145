from contextlib import closing
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from collab_cli.cli.console import notice
from collab_cli.cli.experiment import data_flags, run_job, scope_flags, take_scope
from collab_cli.cli.model_options import Flag, answer_flags, flags, model_flags, take_hardware
from collab_cli.cli.results import show_runs

if TYPE_CHECKING:
    from collab_cli.evaluation.records import Experiment


def _count(*names: str, text: str, within: tuple[int, int], default: int) -> Flag:
    limits = click.IntRange(*within)
    return click.option(*names, type=limits, metavar="N", default=default, show_default=True, help=text)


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
    _run("quantity", **given)


@command.command()
@_study_flags(_sets)
def quality(**given: Any) -> None:
    """Accuracy by how many wordings of a set are right alone.

    \b
    Example:
      collab ablate quality samples/facts.jsonl --sets 3
    """
    _run("quality", **given)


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
    _run("diversity", **given)


@command.command("all")
@_study_flags(_orders, _sets, _measures)
def combined(**given: Any) -> None:
    """All three studies in one run, which shares their work.

    It needs the `diversity` extra.

    \b
    Example:
      collab ablate all samples/facts.jsonl --out runs/studies
    """
    _run("combined", **given)


def _run(
    experiment: "Experiment",
    out: Path | None,
    as_json: bool,
    models: tuple[str, ...],
    prompts: Path | None,
    **given: Any,
) -> None:
    from collab_cli.engine.engine import default_threads, open_engine
    from collab_cli.evaluation.plan import make_plan
    from collab_cli.evaluation.runner import Job
    from collab_cli.evaluation.studies.design import Design
    from collab_cli.evaluation.studies.diversity import Diversity, require_libraries
    from collab_cli.evaluation.studies.trial import METHODS, study
    from collab_cli.methods.prompter import Prompter
    from collab_cli.methods.prompts import load_prompts
    from collab_cli.methods.settings import make_settings

    if measures := {name: given.pop(name) for name in ("parser", "encoder") if name in given}:
        require_libraries()
    hardware, scope = take_hardware(given), take_scope(given)
    design = Design(**{field.name: given.pop(field.name, None) for field in fields(Design)})
    settings, prompt_files = make_settings(**given), load_prompts(prompts)
    plan = make_plan(scope, settings.seed)
    source = design.source(plan.selection.questions, given["paraphrases_from"])
    settings = settings.model_copy(update={"paraphrases_from": source})
    measure = Diversity(**measures, threads=hardware.threads or default_threads()) if measures else None
    with closing(open_engine(models, hardware, notice)) as engine:
        job = Job(engine, Prompter(engine, settings, prompt_files), plan)
        manifest = job.manifest(METHODS, experiment)
        manifest.settings |= asdict(design) | measures
        manifest.versions |= measure.versions if measure else {}
        folder = run_job(job, manifest, out, partial(study, design=design, measure=measure))
    show_runs([folder], as_json=as_json)
