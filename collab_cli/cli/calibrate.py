from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING

import click

from collab_cli.cli.console import notice, print_json, printable
from collab_cli.cli.results import open_runs

if TYPE_CHECKING:
    from collab_cli.analysis.calibration import Fit


@click.command("calibrate")
@click.argument("paths", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--method", metavar="METHOD", help="Calibrate only this method, such as auto or sc@5.")
@click.option(
    "--precision",
    type=float,
    metavar="SHARE",
    help="Also find the confidence from which this share of answers is right, such as 0.8.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the calibrations as JSON.")
def command(paths: tuple[Path, ...], method: str | None, precision: float | None, as_json: bool) -> None:
    """Learn from a run how often each confidence is right.

    The fit is stored for the run's model, method and kind of question, and `collab ask` then shows p_correct.
    RUN is a folder from `collab eval`, or its shards.

    \b
    Examples:
      collab calibrate runs/facts
      collab calibrate runs/facts --method auto --precision 0.8
    """
    if precision is not None and not 0 < precision < 1:
        raise click.BadParameter("give a share between 0 and 1, such as 0.8", param_hint="--precision")
    from collab_cli.analysis.calibration import ENOUGH_ANSWERS, calibrate
    from collab_cli.analysis.runs import only_run
    from collab_cli.methods.calibration import store

    fits, skipped = calibrate(only_run(open_runs(paths)), method, precision)
    files = [store(fit.calibration) for fit in fits]
    for reason in skipped:
        notice(f"Skipped {reason}.")
    if (fewest := min(fit.calibration.n for fit in fits)) < ENOUGH_ANSWERS:
        notice(f"Warning: a fit on {fewest} answers is rough; about {ENOUGH_ANSWERS} give a good one.")
    if (shots := fits[0].calibration.settings.get("shots")) is not None:
        notice(
            f"Warning: the run had --shots {shots}, and `collab ask` shows the prompt files' examples, so it "
            "will not apply this calibration. Evaluate without --shots and --preset for one that it does."
        )
    if as_json:
        print_json({"calibrations": [_as_json(fit, file) for fit, file in zip(fits, files, strict=True)]})
    else:
        click.echo(printable("\n\n".join(map(_as_text, fits))))
        notice(f"Saved in {files[0].parent}")


def _as_json(fit: "Fit", file: Path) -> dict[str, object]:
    extra = {"raw_ece": fit.raw_ece, "chance_ece": fit.chance_ece, "no_threshold": fit.no_threshold}
    return {**fit.calibration.model_dump(mode="json"), **extra, "file": str(file)}


def _as_text(fit: "Fit") -> str:
    stored = fit.calibration
    questions = f"{stored.kind} questions" + " with documents" * stored.documents
    levels = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
    lines = [
        f"{fit.name} on {questions}, from {stored.n:,} answers",
        "  confidence " + "".join(f"{level:6.2f}" for level in levels),
        "  p_correct  " + "".join(f"{stored.p_correct(level):6.2f}" for level in levels),
        f"  Calibration error: {stored.ece:.3f} cross-validated, from {fit.raw_ece:.3f} raw.",
        f"  On this many answers a perfect fit would show about {fit.chance_ece:.3f}.",
    ]
    if stored.threshold is not None:
        lines += [
            # Every digit, as a rounded threshold would let other answers through.
            f"  Threshold: confidence {stored.threshold!r} or more, with coverage {stored.coverage:.1%}.",
            f"  Its precision is at least {stored.precision:g}, by a one-sided 95% bound.",
            f'  `collab ask --abstain --method {stored.method}` answers "not sure" below it.',
        ]
    if fit.no_threshold:
        lines += wrap(f"No threshold: {fit.no_threshold}.", 78, initial_indent="  ", subsequent_indent="  ")
    return "\n".join(lines)
