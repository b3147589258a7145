"""A whole report: a section for each run, and the tables that compare them."""

import json
from collections.abc import Sequence

from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.studies import summarise_study
from collab_cli.analysis.summary import MirrorRow, Summary, mirror, summarise
from collab_cli.errors import InputError
from collab_cli.report import plots, studies, tables
from collab_cli.report.exports import csv_rows
from collab_cli.report.layout import UNDEFINED, Report, Section, Table, percent, points
from collab_cli.report.tables import STARRED, with_change


def build_report(
    runs: Sequence[StoredRun],
    baseline: str | None = None,
    by: str | None = None,
    against: StoredRun | None = None,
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


def _section(title: str, run: StoredRun, summary: Summary) -> Section:
    facts = tables.facts(summary, run.scores) + tables.comparison_facts(summary)
    drawn = plots.plots(summary, run)
    return Section(title, run, summary, facts, tables.tables(summary), drawn, csv_rows(summary))


def _names(runs: Sequence[StoredRun]) -> list[tuple[str, str]]:
    """Each run's model and data, with the settings or else the folder that tell it from its like."""
    plain = [(run.model, _subject(run)) for run in runs]
    found = []
    for run, (model, data) in zip(runs, plain, strict=True):
        alike = [other for other, name in zip(runs, plain, strict=True) if name == (model, data)]
        marks = _marks(run, [other for other in alike if other is not run])
        found.append((model, f"{data} ({', '.join(marks)})" if marks else data))
    return found


def _subject(run: StoredRun) -> str:
    data, experiment = run.manifest.data.name, run.manifest.experiment
    return data if experiment == "eval" else f"{data}, {experiment} study"


def _marks(run: StoredRun, others: list[StoredRun]) -> list[str]:
    """As few settings as set `run` apart, since a preset changes a dozen at once."""
    marks = []
    settings = run.manifest.settings
    for key in sorted(settings, key=lambda key: key not in ("preset", "shots")):
        same = [other for other in others if other.manifest.settings.get(key) == settings[key]]
        if len(same) < len(others):
            marks.append(f"{key}={json.dumps(settings[key], ensure_ascii=False)}".replace('"', ""))
            others = same
    return [*marks, str(run.folders[0])] if others else marks


def side_by_side(summaries: Sequence[Summary], labels: Sequence[tuple[str, str]]) -> list[Table]:
    """A table for each family of methods, so that the two papers' runs do not share empty columns."""
    families: list[list[str]] = []
    for summary in summaries:
        related = [family for family in families if summary.methods.keys() & family]
        merged = dict.fromkeys(name for family in [*related, list(summary.methods)] for name in family)
        families = [family for family in families if family not in related] + [list(merged)]
    return [
        Table(
            "Accuracy (%) side by side",
            ["model", "data", "n", *methods],
            [
                [
                    *label,
                    f"{summary.scored:,}{'' if summary.complete else ' (part)'}",
                    *_cells(summary, methods),
                ]
                for summary, label in zip(summaries, labels, strict=True)
                if summary.methods.keys() & methods
            ],
            STARRED,
            labels=2,
        )
        for methods in families
    ]


def _cells(summary: Summary, methods: list[str]) -> list[str]:
    return [
        with_change(summary.methods[name], summary) if name in summary.methods else UNDEFINED
        for name in methods
    ]


def mirror_tables(rows: Sequence[MirrorRow]) -> list[Table]:
    tables = []
    for model in dict.fromkeys(row.model for row in rows):
        own = [row for row in rows if row.model == model]
        methods = list(dict.fromkeys(name for row in own for name in row.gain))
        cells = [
            [
                row.data,
                f"{row.n:,}",
                percent(row.accuracy["direct"]),
                *map(points, map(row.gain.get, methods)),
            ]
            for row in own
        ]
        title = f"Mirror table for {model}: accuracy (%) of direct, and points gained over it"
        note = "If the split holds, each half gains about as the set below it does."
        tables.append(Table(title, ["data", "n", "direct", *methods], cells, note))
    return tables
