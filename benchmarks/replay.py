"""What adaptive stopping would have answered, read from the chains of a full vote.

Each chain has its own random stream, so a vote that stops early draws the first of the same chains.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from collab_cli.answers import Kind, vote
from collab_cli.errors import InputError
from collab_cli.evaluation.folder import read_manifest, read_records
from collab_cli.evaluation.records import Record
from collab_cli.methods.prediction import read_output
from collab_cli.methods.self_consistency import next_wave


@dataclass
class Replay:
    """`same` and `unanswered` are questions: a full vote with no winner has none to agree with."""

    questions: int = 0
    same: int = 0
    unanswered: int = 0
    chains: int = 0
    full_chains: int = 0
    tokens: int = 0
    full_tokens: int = 0


def replay(folders: Iterable[Path], cap: int) -> Replay:
    total = Replay()
    for folder in folders:
        pool = bool(read_manifest(folder).settings["pool"])
        for record in read_records(folder):
            if not record.error:
                _add(total, record, cap, pool)
    return total


def _add(total: Replay, record: Record, cap: int, pool: bool) -> None:
    outputs = record.work["chains"].outputs[:cap] if "chains" in record.work else []
    if len(outputs) < cap:
        raise InputError(f"--votes-from: give a run of --method sc --stop none -n {cap}.")
    predictions = [read_output(output, "vote", record.kind, record.choices) for output in outputs]
    drawn = _stop(predictions, record.kind, pool)
    early, full = (vote(some, record.kind, pool=pool).winner for some in (predictions[:drawn], predictions))
    total.questions += 1
    total.unanswered += full is None
    total.same += full is not None and early == full
    total.chains += drawn
    total.full_chains += cap
    total.tokens += sum(output.tokens for output in outputs[:drawn])
    total.full_tokens += sum(output.tokens for output in outputs)


def _stop(predictions: Sequence[str | None], kind: Kind, pool: bool) -> int:
    drawn = 0
    while wave := next_wave(
        list(vote(predictions[:drawn], kind, pool=pool).votes.values()), len(predictions) - drawn, "adaptive"
    ):
        drawn += wave
    return drawn
