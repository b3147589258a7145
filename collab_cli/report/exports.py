"""A report as Markdown, for people, as CSV, for spreadsheets, and as files of plots."""

import csv
import re
from io import StringIO
from pathlib import Path

from collab_cli.analysis.scores import Confusion
from collab_cli.analysis.statistics import Difference
from collab_cli.analysis.summary import Figures, Group, Summary
from collab_cli.report.layout import Report, Table
from collab_cli.report.plots import image
from collab_cli.stored import write_whole
from collab_cli.tables.writing import inert

# An underscore inside a word is plain text, and subjects are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_OVERRIDE = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def as_markdown(report: Report) -> str:
    blocks = [_table(table) for table in report.overview]
    for section in report.sections:
        blocks.append(f"## {_text(section.title)}")
        blocks += [f"**Incomplete:** {_text(gap)}" for gap in section.run.gaps]
        blocks += map(_text, section.facts)
        blocks += map(_table, section.tables)
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    rule = ["---" if column < table.labels else "---:" for column in range(len(table.header))]
    rows = [map(_text, table.header), rule, *(map(_text, row) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {_text(table.title)}\n\n{grid}\n\n{_text(table.note)}".rstrip()


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(_plain(text).split()))
    # Not every renderer honours a backslash before a tag.
    return escaped.replace("\\<", "&lt;")


def as_csv(report: Report) -> str:
    """A row for each run, group and method."""
    rows = [
        {
            "run": section.title,
            "model": section.run.model,
            "data": section.run.manifest.data.name,
            "complete": not section.run.gaps,
            **row,
        }
        for section in report.sections
        for row in section.rows
    ]
    file = StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return file.getvalue()


def _cell(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    return inert(_plain(value))


def _plain(text: str) -> str:
    return without_overrides(_CONTROL.sub("\N{REPLACEMENT CHARACTER}", text))


def without_overrides(text: str) -> str:
    """A direction override in a name would show the figures after it backwards."""
    return _OVERRIDE.sub("\N{REPLACEMENT CHARACTER}", text)


def save_plots(report: Report, folder: Path, image_format: str) -> int:
    """Returns how many were saved."""
    for number, section in enumerate(report.sections, 1):
        slug = re.sub(r"\W+", "-", section.title)[:60].strip("-")
        prefix = f"{number}-{slug}-" if len(report.sections) > 1 else ""
        for plot in section.plots:
            write_whole(folder / f"{prefix}{plot.name}.{image_format}", image(plot, image_format))
    return sum(len(section.plots) for section in report.sections)


def csv_rows(summary: Summary) -> list[dict[str, object]]:
    groups: list[tuple[str | None, str | None, Group]] = [(None, None, summary)]
    groups += [("half", half, group) for half, group in (summary.halves or {}).items()]
    groups += [(summary.by, value, group) for value, group in (summary.groups or {}).items()]
    rows: list[dict[str, object]] = [
        {"by": by, "group": value, "method": name, "n": group.n, "scored": figures.scored}
        | _flat(figures)
        | ({"against": summary.against.folders[0]} if summary.against else {})
        for by, value, group in groups
        for name, figures in group.methods.items()
    ]
    return rows + (_confusion_rows(summary.confusion) if summary.confusion else [])


def _confusion_rows(confusion: Confusion) -> list[dict[str, object]]:
    return [
        {"by": "confusion", "group": gold, "method": name, "n": sum(row), "predicted": given, "count": count}
        for name, counts in confusion.methods.items()
        for gold, row in zip(confusion.labels, counts, strict=True)
        for given, count in zip([*confusion.labels, None], row, strict=True)
        if count or not confusion.is_large
    ]


def _flat(figures: Figures) -> dict[str, object]:
    versus = dict(figures.versus or dict.fromkeys(Difference.model_fields))
    low, high = figures.ci95 or (None, None)
    delta_low, delta_high = versus.pop("ci95") or (None, None)
    last = {
        "test": versus.pop("test"),
        "paired": versus.pop("paired"),
    }
    # New columns go at the end, where they move none that a spreadsheet refers to.
    newer = ("answered", "thoughts_cut", "failed", "search_recall", "quote_support", "abstained")
    last |= {name: getattr(figures, name) for name in newer}
    return {
        "accuracy": figures.accuracy,
        "ci95_low": low,
        "ci95_high": high,
        **figures.model_dump(exclude={*last, "scored", "accuracy", "ci95", "versus"}),
        **versus,
        "delta_ci95_low": delta_low,
        "delta_ci95_high": delta_high,
        **last,
    }
