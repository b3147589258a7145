"""Extract, vote on and score outputs that were produced anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from collab_cli.answers import Score, Tally, extract, letter, score, vote
from collab_cli.data.load import load_saved
from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question


@dataclass(frozen=True, slots=True)
class Scored:
    id: str
    outputs: int
    tally: Tally
    score: Score

    def shown(self) -> dict[str, Any]:
        """The row that `collab score --json` prints."""
        return {
            "id": self.id,
            "prediction": self.tally.winner,
            "correct": self.score.correct,
            "confidence": self.tally.confidence,
            "valid": self.tally.valid,
            "tie": self.tally.tie,
            "f1": self.score.f1,
            "contains": self.score.contains,
            "votes": self.tally.votes,
        }


def score_file(path: Path, options: DataOptions | None = None) -> list[Scored]:
    """Every row of the file, so that a bad row is found before anything is printed."""
    return [_scored(question, outputs) for question, outputs in load_saved(path, options or DataOptions())]


def summary(rows: Sequence[Scored]) -> dict[str, str]:
    """The totals, by label."""
    count, correct = len(rows), sum(row.score.correct for row in rows)
    outputs = sum(row.outputs for row in rows)
    return {
        "Correct": f"{correct:,} of {count:,} ({correct / count:.1%})",
        "Token F1": f"{sum(row.score.f1 for row in rows) / count:.1%}",
        "Contains": f"{sum(row.score.contains for row in rows) / count:.1%}",
        "Unparsed": f"{outputs - sum(row.tally.valid for row in rows):,} of {outputs:,} outputs",
        "Ties": f"{sum(row.tally.tie for row in rows):,}",
    }


def _read(output: str, question: Question) -> str | None:
    """Among many options a label such as DE is also a letter. Outputs from elsewhere mean the label."""
    label = output.strip()
    if len(label) > 1 and label in question.choices:
        return letter(question.choices.index(label))
    return extract(output, question.kind, question.choices)


def _scored(question: Question, outputs: Sequence[str]) -> Scored:
    kind = question.kind
    answers = {output: _read(output, question) for output in set(outputs)}
    tally = vote([answers[output] for output in outputs], kind)
    return Scored(question.id, len(outputs), tally, score(tally.winner, question.answers, kind))
