"""Figures that take several runs."""

from collections.abc import Sequence

from pydantic import BaseModel

from collab_cli.analysis.runs import Run
from collab_cli.analysis.summary import Group, Summary


class MirrorRow(BaseModel):
    model: str
    data: str
    half: str
    """The half that these questions are, or should behave like."""
    n: int
    accuracy: dict[str, float]
    gain: dict[str, float]
    """Over `direct`."""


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
