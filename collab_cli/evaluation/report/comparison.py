"""Several runs together: the model-by-method table, and MMLU's halves beside the sets they should mirror."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from collab_cli.evaluation.report.parts import UNDEFINED, Table, percent, points
from collab_cli.evaluation.report.runs import Run
from collab_cli.evaluation.report.summary import Group, Summary
from collab_cli.evaluation.report.tables import STARRED, with_change


class MirrorRow(BaseModel):
    model: str
    data: str
    half: str
    """The half that these questions are, or should behave like."""
    n: int
    accuracy: dict[str, float]
    gain: dict[str, float]
    """Over `direct`."""


def names(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """Each run's model and data, with the settings or else the folder that tell it from its like."""
    plain = [(run.model, _subject(run)) for run in runs]
    found = []
    for run, (model, data) in zip(runs, plain, strict=True):
        alike = [other for other, name in zip(runs, plain, strict=True) if name == (model, data)]
        marks = _marks(run, [other for other in alike if other is not run])
        found.append((model, f"{data} ({', '.join(marks)})" if marks else data))
    return found


def _subject(run: Run) -> str:
    data, experiment = run.manifest.data.name, run.manifest.experiment
    return data if experiment == "eval" else f"{data}, {experiment} study"


def _marks(run: Run, others: list[Run]) -> list[str]:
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
    return [with_change(summary.methods[name]) if name in summary.methods else UNDEFINED for name in methods]


def mirror(runs: Sequence[Run], summaries: Sequence[Summary], data: Sequence[str]) -> list[MirrorRow]:
    """Beside a model's MMLU halves, its arithmetic runs (GSM8K) and its other choice runs (MedMCQA)."""
    halves, anchors = [], []
    for run, summary, name in zip(runs, summaries, data, strict=True):
        kinds = set(run.scores.groups("kind"))
        if summary.halves:
            for half, group in summary.halves.items():
                halves += _mirror_row(summary.model, f"{name}: {half}", half, group)
        elif kinds in ({"number"}, {"choice"}):
            anchors += _mirror_row(
                summary.model, name, "reasoning" if "number" in kinds else "knowledge", summary
            )
    models = {row.model for row in halves} & {row.model for row in anchors}
    rows = [row for row in halves + anchors if row.model in models]
    return sorted(rows, key=lambda row: (row.model, row.half != "reasoning"))


def _mirror_row(model: str, data: str, half: str, group: Group) -> list[MirrorRow]:
    accuracy = {name: m.accuracy for name, m in group.methods.items() if m.accuracy is not None}
    if not {"direct", "cot"} <= accuracy.keys():
        return []
    gain = {name: value - accuracy["direct"] for name, value in accuracy.items() if name != "direct"}
    return [MirrorRow(model=model, data=data, half=half, n=group.scored, accuracy=accuracy, gain=gain)]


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
