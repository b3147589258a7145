"""The self-consistency paper's check of its split: MMLU's halves beside the sets that they should mirror."""

from collections.abc import Sequence

from pydantic import BaseModel

from collab_cli.analysis import statistics
from collab_cli.analysis.runs import Run
from collab_cli.analysis.summary import mmlu_halves


class MirrorRow(BaseModel):
    model: str
    data: str
    half: str
    """The half that these questions are, or should behave like."""
    n: int
    accuracy: dict[str, float]
    gain: dict[str, float]
    """Over `direct`, on the questions that both scored."""


def mirror(runs: Sequence[Run], data: Sequence[str]) -> list[MirrorRow]:
    """Beside a model's MMLU halves, its arithmetic runs (GSM8K) and its other choice runs (MedMCQA)."""
    halves, anchors = [], []
    for run, name in zip(runs, data, strict=True):
        kinds = run.scores.groups("kind")
        if split := mmlu_halves(run.scores):
            for half, rows in split.items():
                halves += _row(run, rows, f"{name}: {half}", half)
        elif list(kinds) == ["number"]:
            anchors += _row(run, kinds["number"], name, "reasoning")
        elif list(kinds) == ["choice"]:
            anchors += _row(run, kinds["choice"], name, "knowledge")
    models = {row.model for row in halves} & {row.model for row in anchors}
    found = [row for row in halves + anchors if row.model in models]
    return sorted(found, key=lambda row: (row.model, row.half != "reasoning"))


def _row(run: Run, rows: list[int], data: str, half: str) -> list[MirrorRow]:
    correct = {name: columns["correct"][rows] for name, columns in run.scores.methods.items()}
    accuracy = {name: mean for name in correct if (mean := statistics.mean(correct[name])) is not None}
    if not {"direct", "cot"} <= accuracy.keys():
        return []
    direct = correct.pop("direct")
    gain = {name: mean for name in correct if (mean := statistics.mean(correct[name] - direct)) is not None}
    n = statistics.count(direct)
    return [MirrorRow(model=run.model, data=data, half=half, n=n, accuracy=accuracy, gain=gain)]
