import os
from pathlib import Path

import click

from collab_cli.cli.console import notice
from collab_cli.cli.results import open_runs, show_report

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_STDOUT = Path("-")
_OTHER_NAMES_OF_STDOUT = (Path("/dev/stdout"), Path("/dev/fd/1"))


@click.command("report")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--against",
    metavar="RUN",
    type=click.Path(path_type=Path),
    help="Compare with this run, question by question, such as one with another prompt or model.",
)
@click.option("--baseline", metavar="METHOD", help="Compare every method with this one.")
@click.option("--by", metavar="COLUMN", help="Break accuracy down by subject, kind, route or any column.")
@click.option("--rescore", is_flag=True, help="Score the stored outputs again, with no model.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--html", type=_FILE, help="Write one offline page with tables, plots and questions.")
@click.option("--markdown", type=_FILE, help="Write the tables as Markdown.")
@click.option("--csv", type=_FILE, help="Write the figures as CSV.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Save each plot here.")
@click.option("--plot-format", type=click.Choice(["png", "svg"]), default="png", show_default=True)
def command(
    runs: tuple[Path, ...],
    against: Path | None,
    baseline: str | None,
    by: str | None,
    rescore: bool,
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    csv: Path | None,
    plots: Path | None,
    plot_format: str,
) -> None:
    """Show, compare and export the results of runs.

    RUN is a run folder, or a folder of them. The shards of one run are merged, and different runs are set
    side by side. A FILE of - is stdout.

    \b
    Examples:
      collab report runs/hotpot
      collab report runs/mmlu/shard-* --by subject --baseline direct
      collab report runs/new-prompt --against runs/old-prompt
      collab report runs/small runs/large --html report.html
    """
    from collab_cli.analysis.runs import only_run
    from collab_cli.report.build import build_report
    from collab_cli.report.exports import as_csv, as_markdown, save_plots
    from collab_cli.report.html import as_html
    from collab_cli.stored import write_whole

    html, markdown, csv = (
        _STDOUT if file in _OTHER_NAMES_OF_STDOUT else file for file in (html, markdown, csv)
    )
    _check_outputs([file for file in (html, markdown, csv, _STDOUT if as_json else None) if file])
    other = only_run(open_runs([against], rescore=rescore)) if against else None
    report = build_report(open_runs(runs, rescore=rescore), baseline, by, other)
    exports = ((markdown, as_markdown), (csv, as_csv), (html, as_html))
    texts = {file: export(report) for file, export in exports if file}
    for file, text in texts.items():
        if file != _STDOUT:
            # Without the byte order mark, Excel reads UTF-8 as the local code page.
            write_whole(file, text.encode("utf-8-sig" if file == csv else "utf-8"))
            notice(f"Wrote {file}")
    if plots:
        notice(f"Wrote {save_plots(report, plots, plot_format)} plots to {plots}")
    # Stdout comes last, as a reader that leaves early, such as `head`, ends the command.
    if _STDOUT in texts:
        click.echo(texts[_STDOUT].encode(), nl=False)
    else:
        show_report(report, as_json=as_json)


def _check_outputs(files: list[Path]) -> None:
    from collab_cli.evaluation.folder import MANIFEST, RECORDS, UPDATES

    targets = {Path(os.path.realpath(file)) for file in files}
    if len(targets) < len(files):
        raise click.UsageError("two outputs would go to the same place; give each its own file")
    if any(file.name in (MANIFEST, RECORDS, UPDATES) for file in [*files, *targets]):
        raise click.UsageError(
            f"{MANIFEST}, {RECORDS} and {UPDATES} are a run's own files; pick another name"
        )
