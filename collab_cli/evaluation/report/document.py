"""A whole report: a section for each run, and the tables that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass

from collab_cli.errors import InputError
from collab_cli.evaluation.report import comparison, plots, tables
from collab_cli.evaluation.report.parts import Section, Table
from collab_cli.evaluation.report.runs import Run
from collab_cli.evaluation.report.summary import Summary, summarise
from collab_cli.evaluation.studies.section import study_section


@dataclass(frozen=True)
class Report:
    sections: list[Section]
    titles: list[str]
    """One for each section."""
    overview: list[Table]
    mirror: list[comparison.MirrorRow]

    def as_json(self) -> dict[str, object]:
        runs = [section.summary.model_dump(mode="json") for section in self.sections]
        if len(runs) == 1:
            return runs[0]
        return {"runs": runs, "mirror": [row.model_dump() for row in self.mirror]}


def build_report(runs: Sequence[Run], baseline: str | None = None, by: str | None = None) -> Report:
    if (baseline or by) and all(run.manifest.experiment != "eval" for run in runs):
        raise InputError("--baseline and --by are for runs of `collab eval`; drop them for a study")
    sections = [_section(run, baseline, by) for run in runs]
    titles = [f"{model} on {data}" for model, data in comparison.names(runs)]
    summaries = [section.summary for section in sections if isinstance(section.summary, Summary)]
    if len(summaries) < 2:
        return Report(sections, titles, [], [])
    compared = [section.run for section in sections if isinstance(section.summary, Summary)]
    names = comparison.names(compared)
    mirror = comparison.mirror(compared, summaries, [data for _, data in names])
    overview = comparison.side_by_side(summaries, names) + comparison.mirror_tables(mirror)
    return Report(sections, titles, overview, mirror)


def _section(run: Run, baseline: str | None, by: str | None) -> Section:
    """Each kind of experiment makes its own Section; nothing after this point tells them apart."""
    if run.manifest.experiment != "eval":
        return study_section(run)
    summary = summarise(run, baseline, by)
    return Section(
        run,
        summary,
        facts=tables.facts(summary, run.scores.errors),
        tables=tables.tables(summary),
        plots=plots.plots(summary, run.scores),
        rows=tables.csv_rows(summary),
    )
