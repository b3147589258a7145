"""The tables that set several runs side by side."""

from collections.abc import Sequence

from collab_cli.analysis.mirror import MirrorRow
from collab_cli.analysis.summary import Summary
from collab_cli.report.layout import UNDEFINED, Table, percent, points
from collab_cli.report.tables import STARRED, with_change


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
