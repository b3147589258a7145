"""Extract, vote on and score outputs that were produced anywhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from collab_cli.answers import Kind, Score, Tally, extract, letter, normalise, parse_number, score, vote
from collab_cli.data.cells import structure, text, texts
from collab_cli.data.limits import MAX_CHOICES
from collab_cli.data.names import fold
from collab_cli.data.rows import Row, read_rows
from collab_cli.errors import InputError

_SHAPE = 'a row looks like {"answer": "18", "outputs": ["The answer is 18."]}'
_FIELDS = {name: name for name in ("id", "kind", "answer", "choices", "outputs")}
_FIELDS |= {"answers": "answer", "output": "outputs", "options": "choices"}
_LETTERED = re.compile(r"(?:option )?\W?[a-z](?:\W?|[.):] .*)", re.IGNORECASE | re.DOTALL)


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


def score_file(path: Path) -> list[Scored]:
    """Every row of the file, so that a bad row is found before anything is printed."""
    rows = (row for row in read_rows(path, _FIELDS) if any(v not in (None, "") for v in row.cells.values()))
    scored = [_scored(row, number) for number, row in enumerate(rows, 1)]
    if not scored:
        raise InputError(f"{path.name}: holds no rows; {_SHAPE}")
    return scored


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


def _scored(row: Row, number: int) -> Scored:
    cells, where = _cells(row), row.where
    golds = [gold for gold in texts(cells.get("answer"), where, "answer") if gold]
    if not golds:
        raise InputError(f'{where}: no value in column "answer"; {_SHAPE}')
    choices = _choices(cells.get("choices"), where)
    kind = _kind(text(cells.get("kind"), where, "kind").lower(), golds, choices, where)
    outputs = _outputs(cells, where)
    tally = vote([extract(output, kind, choices) for output in outputs], kind)
    result = score(tally.winner, [_gold(gold, kind, choices, where) for gold in golds], kind)
    return Scored(text(cells.get("id"), where, "id") or str(number), len(outputs), tally, result)


def _cells(row: Row) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for column, value in row.cells.items():
        if field := _FIELDS.get(fold(column)):
            if field in cells:
                raise InputError(f'{row.where}: two columns mean "{field}"; rename or remove one')
            cells[field] = value
    return cells


def _choices(value: Any, where: str) -> list[str]:
    choices = texts(value, where, "choices")
    if not any(choices):
        return []
    if not 2 <= len(choices) <= MAX_CHOICES:
        raise InputError(
            f'{where}: "choices" must be a list of 2 to {MAX_CHOICES} options, like ["iron", "tin"]'
        )
    return choices


def _kind(given: str, golds: Sequence[str], choices: Sequence[str], where: str) -> Kind:
    kinds: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
    numeric = all(parse_number(gold) is not None for gold in golds)
    kind = kinds.get(given or ("choice" if choices else "number" if numeric else "text"))
    if kind is None:
        raise InputError(f'{where}: the kind "{given:.40}" is unknown; use text, number or choice')
    return kind


def _gold(gold: str, kind: Kind, choices: Sequence[str], where: str) -> str:
    if kind == "number" and parse_number(gold) is None:
        raise InputError(
            f'{where}: the answer "{gold:.40}" is not a number; mend it, or set "kind" to "text"'
        )
    option = _option(gold, choices) if kind == "choice" else gold
    if option is None:
        raise InputError(f'{where}: the answer "{gold:.40}" names no option; give its letter or its text')
    return option


def _option(gold: str, choices: Sequence[str]) -> str | None:
    """Stricter than reading an output: "iron oxide" does not name the option "iron"."""
    if len(gold) > 1 and gold in choices:
        return letter(choices.index(gold))
    if _LETTERED.fullmatch(gold) and (option := extract(gold, "choice", choices)):
        return option
    kind: Kind = "text" if parse_number(gold) is None else "number"
    named = [
        index for index, choice in enumerate(choices) if normalise(choice, kind) == normalise(gold, kind)
    ]
    return letter(named[0]) if len(named) == 1 else None


def _outputs(cells: dict[str, Any], where: str) -> list[str]:
    """Unlike other cells, a listed output may be of any length, or cut off inside a character."""
    if "outputs" not in cells:
        raise InputError(f'{where}: no column "outputs"; {_SHAPE}')
    items = structure(cells["outputs"])
    if not isinstance(items, list):
        items = texts(cells["outputs"], where, "outputs")
    return [
        item.encode(errors="replace").decode() if isinstance(item, str) else text(item, where, "outputs")
        for item in items
    ]
