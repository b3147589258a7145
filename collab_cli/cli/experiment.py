"""What `eval` and `ablate` share: the flags that choose questions, and running with a progress bar."""

import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from collab_cli.cli.console import err, notice
from collab_cli.cli.data_options import data_options, split_options
from collab_cli.cli.model_options import flags

if TYPE_CHECKING:
    from collab_cli.engine.request import Task
    from collab_cli.evaluation.plan import Scope
    from collab_cli.evaluation.records import Manifest, Record
    from collab_cli.evaluation.runner import Job
    from collab_cli.methods.problem import Problem


def _shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


scope_flags = flags(
    click.argument("data"),
    click.option("--limit", type=click.IntRange(1), metavar="N", help="Score a seeded random sample."),
    click.option(
        "--shots",
        type=click.IntRange(0, 200),
        metavar="N",
        help="Examples from the data before each question.  [default: the prompt files' own, as in ask]",
    ),
    click.option("--shots-from", metavar="DATA", help="Take them from here, not from rows left unscored."),
    click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: under runs/]"),
    click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Run one part of N."),
    click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON."),
)

data_flags = flags(
    click.option("--subset", type=click.Choice(["reasoning", "knowledge"]), help="One half of the subjects."),
    split_options,
    data_options,
)


def take_scope(given: dict[str, Any]) -> "Scope":
    """Removes the flags that choose questions from `given`. The papers show no examples but the data's."""
    from dataclasses import fields

    from collab_cli.evaluation.plan import Scope

    if given["preset"] and given["shots"] is None:
        given["shots"] = 0
    return Scope(**{field.name: given.pop(field.name) for field in fields(Scope)})


def run_job(
    job: "Job", manifest: "Manifest", out: Path | None, task: "Callable[[Problem], Task[Record]]"
) -> Path:
    """Runs or resumes it, and returns its folder."""
    from rich import progress as bars

    from collab_cli.evaluation.runner import default_folder
    from collab_cli.report.layout import counted

    folder, total = out or default_folder(manifest), len(job.plan.questions)
    progress = bars.Progress(
        bars.BarColumn(bar_width=16),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}", markup=False),
        console=err(),
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=900,
        disable=not sys.stderr.isatty(),
    )
    bar, running = progress.add_task("", total=total), _Running()

    def on_start(done: int) -> None:
        resumed = f", {done:,} done already" if done else ""
        model = f"{job.engine.name} on {job.engine.device}"
        notice(f"{counted(total, 'question')}{resumed}; {model}; writing to {folder}")
        progress.reset(bar, completed=done)
        progress.start()

    try:
        for record in job.run(folder, manifest, task, on_start):
            progress.update(bar, advance=1, description=running.add(record))
    except KeyboardInterrupt:
        notice("The same command goes on from here.")
        raise
    finally:
        if progress.live.is_started:
            progress.stop()
    if running.errors:
        notice(f"{counted(running.errors.total(), 'question')} failed. {next(iter(running.errors))}")
        notice(f"To try them again, delete their lines from {folder / 'records.jsonl'}.")
    return folder


class _Running:
    """Accuracy over the questions answered since this process began."""

    def __init__(self) -> None:
        self.errors: Counter[str] = Counter()
        self._scores: dict[str, tuple[float, int]] = {}

    def add(self, record: "Record") -> str:
        if record.error:
            self.errors[f"Question {record.id}: {record.error}"] += 1
        for name, result in record.results.items():
            if result.correct is not None:
                right, seen = self._scores.get(name, (0, 0))
                self._scores[name] = right + result.correct, seen + 1
        return "  ".join(f"{name} {right / seen:.0%}" for name, (right, seen) in self._scores.items())
