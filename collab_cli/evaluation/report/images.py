"""Plots as PNG or SVG."""

import re
from io import BytesIO
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

from collab_cli.evaluation.report.document import Report
from collab_cli.evaluation.report.parts import Plot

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
    with style.context(_STYLE, after_reset=True):
        figure = Figure(figsize=(5.6, plot.height), layout="constrained")
        figure.suptitle(plot.title, fontsize=10, fontweight="bold")
        plot.draw(figure.add_subplot())
        file = BytesIO()
        figure.savefig(file, format=image_format, dpi=200, metadata={"Date": None})
    return file.getvalue()


def save_plots(report: Report, folder: Path, image_format: str) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for number, (section, title) in enumerate(zip(report.sections, report.titles, strict=True), 1):
        slug = re.sub(r"\W+", "-", title)[:60].strip("-")
        prefix = f"{number}-{slug}-" if len(report.sections) > 1 else ""
        for plot in section.plots:
            files.append(folder / f"{prefix}{plot.name}.{image_format}")
            files[-1].write_bytes(image(plot, image_format))
    return files
