"""The plots of one `eval` run, each drawn on the axes that it is given, and any plot as PNG or SVG."""

from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from collab_cli.analysis import statistics
from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.scores import Scores, rated
from collab_cli.analysis.statistics import Interval
from collab_cli.analysis.summary import SplitCheck, Summary
from collab_cli.evaluation.records import Manifest
from collab_cli.report.layout import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#999999")
_MARKERS = "osD^vPX*h"
_MOST_POINTS = 400
_FEWEST_ANSWERS = 5
"""The accuracy of fewer is noise, which would hide a curve's shape."""
_STYLE = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "errorbar.capsize": 3,
    "font.size": 9,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    # A fixed salt and no date, so that the same run gives the same bytes.
    "svg.hashsalt": "collab",
    "text.parse_math": False,
}


def image(plot: Plot, image_format: str) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE, after_reset=True):
        figure = Figure(figsize=(5.6, plot.height), layout="constrained")
        figure.suptitle(plot.title, fontsize=10, fontweight="bold")
        plot.draw(figure.add_subplot())
        file = BytesIO()
        figure.savefig(file, format=image_format, dpi=200, metadata={"Date": None})
    return file.getvalue()


def plots(summary: Summary, run: StoredRun) -> list[Plot]:
    methods, scores, counts = summary.methods.values(), run.scores, _sample_counts(run.manifest)
    found = []
    if any(figures.versus for figures in methods):
        title = f"Difference from the {'other run' if summary.against else 'baseline'}, with 95% intervals"
        found.append(Plot("differences", title, partial(_differences, summary)))
    if summary.scored:
        found.append(Plot("tokens", "Accuracy against tokens spent", partial(_tokens, summary)))
    if summary.scored and len(counts) > 1:
        found.append(
            Plot("samples", "Accuracy against the number of samples", partial(_samples, summary, counts))
        )
    if any(figures.ece is not None for figures in methods):
        title = "Reliability of confidence (larger marks hold more answers)"
        found.append(Plot("reliability", title, partial(_reliability, summary, scores)))
        title = "Accuracy when only the surest questions are answered"
        found.append(Plot("coverage", title, partial(_coverage, summary, scores)))
    if summary.split:
        title = f"Gain of cot over direct by subject (AUC {summary.split.auc:.2f})"
        height = 1.4 + 0.14 * len(summary.split.subjects)
        found.append(Plot("subjects", title, partial(_subjects, summary.split), height))
    return found


def error_bar(value: float, interval: Interval | None) -> list[list[float]]:
    """An interval of shares as matplotlib's `yerr` or `xerr`, in percent."""
    low, high = interval or (value, value)
    return [[max(value - low, 0) * 100], [max(high - value, 0) * 100]]


def _style(summary: Summary, name: str) -> dict[str, Any]:
    """A method looks the same in every plot."""
    index = list(summary.methods).index(name)
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)], "label": name}


def _legend(axes: "Axes") -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _differences(summary: Summary, axes: "Axes") -> None:
    compared = {name: figures.versus for name, figures in summary.methods.items() if figures.versus}
    for row, (name, versus) in enumerate(compared.items()):
        bar = error_bar(versus.delta, versus.ci95)
        axes.errorbar(versus.delta * 100, row, xerr=bar, **_style(summary, name))
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(compared)), [f"{name} vs {v.baseline}" for name, v in compared.items()])
    axes.set(xlabel="difference in accuracy (points)", ylim=(len(compared) - 0.5, -0.5))


def _tokens(summary: Summary, axes: "Axes") -> None:
    for name, m in summary.methods.items():
        if m.accuracy is not None:
            bar = error_bar(m.accuracy, m.ci95)
            axes.errorbar(m.tokens_per_question or 0, m.accuracy * 100, yerr=bar, **_style(summary, name))
    axes.set(xlabel="tokens a question", ylabel="accuracy (%)", xlim=(0, None))
    _legend(axes)


def _sample_counts(manifest: Manifest) -> dict[int, str]:
    """A single chain is a vote of one. Where methods have the same count, the first is drawn."""
    counts = {count: name for name in manifest.methods[::-1] if (count := manifest.samples(name))}
    return dict(sorted(counts.items()))


def _samples(summary: Summary, counts: dict[int, str], axes: "Axes") -> None:
    line = []
    for count, name in counts.items():
        m = summary.methods[name]
        if m.accuracy is not None:
            axes.errorbar(
                count, m.accuracy * 100, yerr=error_bar(m.accuracy, m.ci95), **_style(summary, name)
            )
            line.append((count, m.accuracy * 100))
    axes.plot(*zip(*line, strict=True), color="grey", linewidth=1, zorder=1)
    axes.set(xlabel="samples (n)", ylabel="accuracy (%)", xticks=list(counts))
    _legend(axes)


def _reliability(summary: Summary, scores: Scores, axes: "Axes") -> None:
    axes.plot([0, 1], [0, 100], color="grey", linestyle=":", linewidth=1)
    for name in scores.methods:
        bins = statistics.reliability(*rated(scores.with_confidence(name)))
        if bins.count.size:
            style, solid = _style(summary, name), bins.count >= _FEWEST_ANSWERS
            axes.plot(bins.confidence[solid], bins.accuracy[solid] * 100, color=style["color"], linewidth=1)
            sizes = 6 + 150 * bins.count / bins.count.sum()
            axes.scatter(bins.confidence, bins.accuracy * 100, sizes, **style)
    axes.set(xlabel="confidence", ylabel="accuracy (%)", xlim=(-0.04, 1.04), ylim=(-4, 104))
    _legend(axes)


def _coverage(summary: Summary, scores: Scores, axes: "Axes") -> None:
    for name in scores.methods:
        answered, accuracy = statistics.selective_accuracy(*rated(scores.with_confidence(name)))
        if answered.size:
            first = min(int(np.searchsorted(answered, _FEWEST_ANSWERS)), answered.size - 1)
            shown = np.unique(np.linspace(first, answered.size - 1, _MOST_POINTS).astype(int))
            style = _style(summary, name) | ({"marker": ""} if shown.size > 25 else {"markersize": 4})
            axes.plot(answered[shown] / summary.methods[name].scored * 100, accuracy[shown] * 100, **style)
    axes.set(xlabel="coverage: questions answered (%)", ylabel="accuracy of those (%)", xlim=(0, 102))
    _legend(axes)


def _subjects(split: SplitCheck, axes: "Axes") -> None:
    ranked = sorted(split.subjects.items(), key=lambda item: item[1].gain)
    for half, colour in zip(("reasoning", "knowledge"), COLOURS, strict=False):
        bars = {row: subject.gain * 100 for row, (_, subject) in enumerate(ranked) if subject.half == half}
        axes.barh(list(bars), list(bars.values()), color=colour, label=half)
    axes.set_yticks(range(len(ranked)), [name for name, _ in ranked], fontsize=7)
    axes.set(xlabel="gain (points)", ylim=(-1, len(ranked)))
    axes.legend(loc="lower right")
