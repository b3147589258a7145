"""A study's plots, after figures 2 to 4 of the paper."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from collab_cli.evaluation.report.parts import Plot
from collab_cli.evaluation.report.plots import COLOURS, error_bar
from collab_cli.evaluation.studies.figures import QUINTILES, Bin, Quality, Quintile, Step, StudySummary
from collab_cli.evaluation.studies.tables import UNITS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plots(summary: StudySummary) -> Iterator[Plot]:
    if summary.quantity:
        title = "Accuracy against the number of paraphrases"
        yield Plot("quantity", title, partial(_quantity, summary.quantity))
    if summary.quality:
        title = "Accuracy against the wordings that are right alone"
        yield Plot("quality", title, partial(_quality, summary.quality))
    for measure, quintiles in (summary.diversity or {}).items():
        title = f"Accuracy against {measure} diversity"
        yield Plot(f"diversity-{measure}", title, partial(_diversity, measure, quintiles))


def _fused(axes: "Axes", found: Mapping[int, Step | Bin]) -> None:
    accuracy = [one.accuracy * 100 for one in found.values()]
    bars = np.hstack([error_bar(one.accuracy, one.ci95) for one in found.values()])
    label = "fused, with 95% intervals"
    axes.errorbar(list(found), accuracy, bars, color=COLOURS[0], marker="o", elinewidth=0.8, label=label)
    axes.set_ylabel("accuracy (%)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _quantity(steps: list[Step], axes: "Axes") -> None:
    axes.axhline(steps[0].accuracy * 100, color=COLOURS[1], linestyle="--", label="the question alone")
    _fused(axes, {step.paraphrases: step for step in steps})
    axes.set(xlabel="paraphrases added to the question", xticks=range(0, len(steps), 1 + len(steps) // 16))


def _quality(quality: Quality, axes: "Axes") -> None:
    size = quality.set_size
    axes.plot([0, size], [0, 100], color=COLOURS[1], linestyle="--", label="linear expectation")
    _fused(axes, {level.right_alone: level for level in quality.levels})
    axes.set(xlabel=f"wordings right alone, of {size}", xticks=range(0, size + 1, 1 + size // 16))


def _diversity(measure: str, quintiles: list[Quintile], axes: "Axes") -> None:
    found = {q.quintile: q for q in quintiles}
    alone = [q.alone * 100 for q in quintiles]
    axes.plot(list(found), alone, color=COLOURS[1], linestyle="--", marker="s", label="the wordings alone")
    _fused(axes, found)
    axes.set_xticks(list(found), ["{}\n{:.3g} to {:.3g}".format(q.quintile, *q.range) for q in quintiles])
    axes.tick_params("x", labelsize=8)
    axes.set(xlabel=f"quintile of mean {UNITS[measure]}", xlim=(0.5, QUINTILES + 0.5))
