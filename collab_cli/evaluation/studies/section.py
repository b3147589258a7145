"""A study's part of a report."""

from collab_cli.evaluation.report.parts import Section
from collab_cli.evaluation.report.runs import Run
from collab_cli.evaluation.report.tables import facts
from collab_cli.evaluation.studies import plots, tables
from collab_cli.evaluation.studies.figures import summarise_study


def study_section(run: Run) -> Section:
    summary = summarise_study(run)
    return Section(
        run,
        summary,
        facts=facts(summary, run.scores.errors) + tables.facts(summary),
        tables=list(tables.tables(summary)),
        plots=list(plots.plots(summary)),
        rows=list(tables.csv_rows(summary)),
    )
