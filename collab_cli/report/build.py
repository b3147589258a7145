"""A whole report: a section for each run, and the tables that compare them."""

import json
from collections.abc import Sequence

from collab_cli.analysis.mirror import mirror
from collab_cli.analysis.runs import Run
from collab_cli.analysis.studies import summarise_study
from collab_cli.analysis.summary import Summary, summarise
from collab_cli.errors import InputError
from collab_cli.report import plots, studies, tables
from collab_cli.report.csv_rows import csv_rows
from collab_cli.report.layout import Report, Section
from collab_cli.report.overview import mirror_tables, side_by_side


def build_report(
    runs: Sequence[Run], baseline: str | None = None, by: str | None = None, against: Run | None = None
) -> Report:
    if (baseline or by or against) and all(run.manifest.experiment != "eval" for run in runs):
        raise InputError(
            "--baseline, --by and --against are for runs of `collab eval`; drop them for a study"
        )
    sections = [
        _section(title, run, summarise(run, baseline, by, against))
        if run.manifest.experiment == "eval"
        else studies.section(title, run, summarise_study(run))
        for run, title in zip(runs, map(" on ".join, _names(runs)), strict=True)
    ]
    summaries = [section.summary for section in sections if isinstance(section.summary, Summary)]
    if len(summaries) < 2:
        return Report(sections, [], [], against)
    compared = [run for run in runs if run.manifest.experiment == "eval"]
    names = _names(compared)
    rows = mirror(compared, [data for _, data in names])
    return Report(sections, side_by_side(summaries, names) + mirror_tables(rows), rows, against)


def _section(title: str, run: Run, summary: Summary) -> Section:
    facts = tables.facts(summary, run.scores) + tables.comparison_facts(summary)
    drawn = plots.plots(summary, run)
    return Section(title, run, summary, facts, tables.tables(summary), drawn, csv_rows(summary))


def _names(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """Each run's model and data, with the settings or else the folder that tell it from its like."""
    plain = [(run.model, _subject(run)) for run in runs]
    found = []
    for run, (model, data) in zip(runs, plain, strict=True):
        alike = [other for other, name in zip(runs, plain, strict=True) if name == (model, data)]
        marks = _marks(run, [other for other in alike if other is not run])
        found.append((model, f"{data} ({', '.join(marks)})" if marks else data))
    return found


def _subject(run: Run) -> str:
    data, experiment = run.manifest.data.name, run.manifest.experiment
    return data if experiment == "eval" else f"{data}, {experiment} study"


def _marks(run: Run, others: list[Run]) -> list[str]:
    """As few settings as set `run` apart, since a preset changes a dozen at once."""
    marks = []
    settings = run.manifest.settings
    for key in sorted(settings, key=lambda key: key not in ("preset", "shots")):
        same = [other for other in others if other.manifest.settings.get(key) == settings[key]]
        if len(same) < len(others):
            marks.append(f"{key}={json.dumps(settings[key], ensure_ascii=False)}".replace('"', ""))
            others = same
    return [*marks, str(run.folders[0])] if others else marks
