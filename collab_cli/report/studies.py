"""A study's tables, each narrow enough for 80 columns, and its plots, after figures 2 to 4 of the paper."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.statistics import Difference
from collab_cli.analysis.studies import QUINTILES, Bin, Quality, Quintile, Step, StudySummary
from collab_cli.report.layout import (
    UNDEFINED,
    Plot,
    Section,
    Table,
    change_span,
    counted,
    percent,
    points,
    span,
)
from collab_cli.report.plots import COLOURS, error_bar
from collab_cli.report.tables import facts, tests_used

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNITS = {"lexical": "Jaccard distance", "syntactic": "tree edits", "semantic": "embedding distance"}
_BIN_HEADER = ["sets", "questions", "fused", "95% interval", "alone", "gain"]
_STAR = "* marks a distinguishable difference."


def section(title: str, run: StoredRun, summary: StudySummary) -> Section:
    lines = facts(summary, run.scores) + _left_out(summary)
    return Section(title, run, summary, lines, [*_tables(summary)], [*_plots(summary)], [*_csv_rows(summary)])


def _left_out(summary: StudySummary) -> list[str]:
    size = summary.settings.get("set_size")
    short = summary.scored - (summary.quality.questions if summary.quality else 0)
    if not (size and short):
        return []
    return [f"Left out of the sets of {size}: {counted(short, 'question')} with fewer wordings than that."]


def _tables(summary: StudySummary) -> Iterator[Table]:
    if summary.quantity:
        yield _quantity(summary.quantity)
    if summary.quality:
        yield _quality(summary.quality)
    for measure, quintiles in (summary.diversity or {}).items():
        yield _diversity(measure, quintiles)


def _quantity(steps: list[Step]) -> Table:
    header = ["paraphrases", "questions", "accuracy", "95% interval", "change", "95% interval"]
    rows = [
        [str(s.paraphrases), f"{s.questions:,}", percent(s.accuracy), span(s.ci95), *_change(s.versus)]
        for s in steps
    ]
    note = f"Change: points against the question alone; {_STAR} "
    note += tests_used((f"row {step.paraphrases}", step.versus) for step in steps if step.versus)
    if steps[-1].questions < steps[0].questions:
        note += " A question with fewer paraphrases is in every row's accuracy, with all that it has."
    return Table("Quantity: accuracy (%) by paraphrases added to the question", header, rows, note)


def _change(versus: Difference | None) -> list[str]:
    if not versus:
        return [UNDEFINED, UNDEFINED]
    return [points(versus.delta) + "*" * versus.distinguishable, change_span(versus.ci95)]


def _quality(quality: Quality) -> Table:
    rows = [[f"{level.right_alone} of {quality.set_size}", *_cells(level)] for level in quality.levels]
    change, interval = _change(quality.versus)
    return Table(
        "Quality: accuracy (%) by the wordings of a set that are right alone",
        ["right alone", *_BIN_HEADER],
        [*rows, ["all", *_cells(quality)[:-1], change]],
        "Alone: the wordings' mean accuracy by themselves, which is the linear expectation. "
        f"The 95% interval of the gain over all sets is {interval}; {_STAR} "
        + tests_used([("all", quality.versus)] if quality.versus else []),
    )


def _diversity(measure: str, quintiles: list[Quintile]) -> Table:
    rows = [[str(q.quintile), span(q.range, "{:.3g}".format), *_cells(q)] for q in quintiles]
    title = f"{measure.capitalize()} diversity: accuracy (%) by quintile of mean {_UNITS[measure]}"
    return Table(title, ["quintile", "range", *_BIN_HEADER], rows)


def _cells(found: Bin) -> list[str]:
    counts = [f"{found.sets:,}", f"{found.questions:,}"]
    gain = points(found.accuracy - found.alone)
    return [*counts, percent(found.accuracy), span(found.ci95), percent(found.alone), gain]


def _csv_rows(summary: StudySummary) -> Iterator[dict[str, object]]:
    for step in summary.quantity or ():
        yield _row("quantity", step.paraphrases, step)
    if quality := summary.quality:
        yield from (_row("quality", level.right_alone, level) for level in quality.levels)
        yield _row("quality", "all", quality)
    for measure, quintiles in (summary.diversity or {}).items():
        for q in quintiles:
            yield _row(measure, q.quintile, q) | {"range_low": q.range[0], "range_high": q.range[1]}


def _row(study: str, level: object, found: Step | Bin) -> dict[str, object]:
    low, high = found.ci95 or (None, None)
    row = {"study": study, "level": level} | found.model_dump(include=set(Bin.model_fields) - {"ci95"})
    row |= {"ci95_low": low, "ci95_high": high}
    if isinstance(found, Step | Quality) and found.versus:
        row |= found.versus.model_dump(include={"baseline", "delta", "p", "test"})
    return row


def _plots(summary: StudySummary) -> Iterator[Plot]:
    if summary.quantity:
        title = "Accuracy against the number of paraphrases"
        yield Plot("quantity", title, partial(_draw_quantity, summary.quantity))
    if summary.quality:
        title = "Accuracy against the wordings that are right alone"
        yield Plot("quality", title, partial(_draw_quality, summary.quality))
    for measure, quintiles in (summary.diversity or {}).items():
        title = f"Accuracy against {measure} diversity"
        yield Plot(f"diversity-{measure}", title, partial(_draw_diversity, measure, quintiles))


def _draw_fused(axes: "Axes", found: Mapping[int, Step | Bin]) -> None:
    accuracy = [one.accuracy * 100 for one in found.values()]
    bars = np.hstack([error_bar(one.accuracy, one.ci95) for one in found.values()])
    label = "fused, with 95% intervals"
    axes.errorbar(list(found), accuracy, bars, color=COLOURS[0], marker="o", elinewidth=0.8, label=label)
    axes.set_ylabel("accuracy (%)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _draw_quantity(steps: list[Step], axes: "Axes") -> None:
    axes.axhline(steps[0].accuracy * 100, color=COLOURS[1], linestyle="--", label="the question alone")
    _draw_fused(axes, {step.paraphrases: step for step in steps})
    axes.set(xlabel="paraphrases added to the question", xticks=range(0, len(steps), 1 + len(steps) // 16))


def _draw_quality(quality: Quality, axes: "Axes") -> None:
    size = quality.set_size
    axes.plot([0, size], [0, 100], color=COLOURS[1], linestyle="--", label="linear expectation")
    _draw_fused(axes, {level.right_alone: level for level in quality.levels})
    axes.set(xlabel=f"wordings right alone, of {size}", xticks=range(0, size + 1, 1 + size // 16))


def _draw_diversity(measure: str, quintiles: list[Quintile], axes: "Axes") -> None:
    found = {q.quintile: q for q in quintiles}
    alone = [q.alone * 100 for q in quintiles]
    axes.plot(list(found), alone, color=COLOURS[1], linestyle="--", marker="s", label="the wordings alone")
    _draw_fused(axes, found)
    axes.set_xticks(list(found), ["{}\n{:.3g} to {:.3g}".format(q.quintile, *q.range) for q in quintiles])
    axes.tick_params("x", labelsize=8)
    axes.set(xlabel=f"quintile of mean {_UNITS[measure]}", xlim=(0.5, QUINTILES + 0.5))
