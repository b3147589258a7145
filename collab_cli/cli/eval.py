import re
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from collab_cli.cli.console import notice
from collab_cli.cli.experiment import data_flags, run_job, scope_flags, take_scope
from collab_cli.cli.model_options import answer_flags, method_flags, model_flags, take_hardware
from collab_cli.cli.results import show_runs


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
    help="From auto, origin, paraavg, collab, direct, cot and sc.  "
    "[default: origin,collab,auto; for choices and numbers direct,cot,sc]",
)
@click.option(
    "-n",
    "--samples",
    metavar="N,N,...",
    multiple=True,
    callback=_listed,
    help="Chains to vote over.  [default: 5]",
)
@click.option("--paraphrases-from", type=click.Choice(["model", "data"]), help="[default: model]")
@click.option("--baseline", metavar="METHOD", help="Compare every method with this one.")
@click.option("--by", metavar="COLUMN", help="Break accuracy down by subject, kind or any column.")
@model_flags
@method_flags
@answer_flags
@data_flags
def command(
    methods: list[str] | None,
    out: Path | None,
    as_json: bool,
    baseline: str | None,
    by: str | None,
    models: tuple[str, ...],
    prompts: Path | None,
    **given: Any,
) -> None:
    """Measure methods side by side on a set of questions.

    DATA is a JSONL, JSON, CSV, TSV or Parquet file, a folder, or a hub data set. The same command resumes a
    run that was stopped.

    \b
    Examples:
      collab eval samples/facts.jsonl
      collab eval hotpot.jsonl --method origin,collab --shots 5 --limit 200
      collab eval mmlu/test --method direct,cot,sc -n 3,5,20 --out runs/mmlu
    """
    from collab_cli.engine.engine import open_engine
    from collab_cli.evaluation.lineup import line_up
    from collab_cli.evaluation.runner import Job, evaluate
    from collab_cli.methods.prompter import Prompter
    from collab_cli.methods.prompts import load_prompts
    from collab_cli.methods.settings import make_settings

    hardware, scope = take_hardware(given), take_scope(given)
    settings, prompt_files = make_settings(**given), load_prompts(prompts)
    plan, found = line_up(scope, settings, methods, notice)
    names = [method.name for method in found]
    if baseline and baseline not in names:
        raise click.BadParameter(f"this run has {', '.join(names)}", param_hint="--baseline")
    with closing(open_engine(models, hardware, notice)) as engine:
        job = Job(engine, Prompter(engine, settings, prompt_files), plan)
        folder = run_job(job, job.manifest(found), out, partial(evaluate, methods=found))
    show_runs([folder], as_json=as_json, baseline=baseline, by=by)
