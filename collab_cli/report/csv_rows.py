"""An `eval` run's figures as flat rows, unrounded, for a spreadsheet."""

from collab_cli.analysis.confusion import Confusion
from collab_cli.analysis.statistics import Difference
from collab_cli.analysis.summary import Figures, Group, Summary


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
