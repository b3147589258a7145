"""What `eval` and `ablate` share: the flags that choose questions, the progress bar and the report."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from collab_cli.cli.console import Bar, notice
from collab_cli.cli.data_options import data_options, shard_flag, split_options
from collab_cli.cli.model_options import flags, open_model
from collab_cli.cli.results import open_runs, show_report
from collab_cli.errors import CollabError

if TYPE_CHECKING:
    from collab_cli.evaluation.records import Record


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
    shard_flag,
    click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON."),
)

data_flags = flags(
    click.option("--subset", type=click.Choice(["reasoning", "knowledge"]), help="One half of the subjects."),
    split_options,
    data_options,
)


def run_and_report(as_json: bool, baseline: str | None = None, by: str | None = None, **given: Any) -> None:
    """`given` are the arguments of `Collab` and of `Collab.evaluate`."""
    from collab_cli.report.build import build_report
    from collab_cli.report.layout import counted

    with open_model(given) as model, closing(_Progress(baseline, given["out"])) as progress:
        try:
            folder = model.evaluate(watcher=progress, **given).folder
        except KeyboardInterrupt:
            notice("The same command goes on from here.")
            raise
    [run] = open_runs([folder])
    show_report(build_report([run], baseline, by), as_json=as_json)
    if errors := run.scores.errors:
        question = next(iter(errors))
        reason = next(iter(errors[question].values()))
        raise CollabError(
            f"{counted(len(errors), 'question')} failed. Question {question}: {reason}\n"
            "Resuming the run tries its methods' failures again, and keeps the rest."
        )


class _Progress(Bar):
    """A bar, with each method's accuracy over the questions answered since this process began."""

    def __init__(self, baseline: str | None, out: Path | None) -> None:
        super().__init__()
        self._baseline, self._out = baseline, out
        self._scores: dict[str, tuple[float, int]] = {}

    def planned(self, methods: Sequence[str]) -> None:
        """A mistyped baseline should not come to light only after the run."""
        from collab_cli.evaluation.folder import MANIFEST, read_manifest

        stored = read_manifest(self._out).methods if self._out and (self._out / MANIFEST).exists() else []
        if self._baseline and self._baseline not in (known := dict.fromkeys([*stored, *methods])):
            raise click.BadParameter(f"this run has {', '.join(known)}", param_hint="--baseline")

    def answered(self, record: "Record") -> None:
        for name, result in record.results.items():
            if result.correct is not None:
                right, seen = self._scores.get(name, (0, 0))
                self._scores[name] = right + result.correct, seen + 1
        shares = "  ".join(f"{name} {right / seen:.0%}" for name, (right, seen) in self._scores.items())
        self.advanced(shares)
