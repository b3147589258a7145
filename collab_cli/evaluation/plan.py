"""Which questions an experiment has, settled before any model is loaded."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from collab_cli.data import split
from collab_cli.data.load import load
from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question
from collab_cli.data.sample import Selection, default_examples, select
from collab_cli.errors import InputError
from collab_cli.evaluation.records import Source


@dataclass(frozen=True)
class Scope:
    """Each field is the flag of the same name."""

    data: str
    data_options: DataOptions = field(default_factory=DataOptions)
    limit: int | None = None
    shots: int | None = None
    """None shows the examples in the prompt files, as `ask` does."""
    shots_from: str | None = None
    subset: split.Half | None = None
    threshold: float = split.THRESHOLD
    clusters: split.Clusters = split.CLUSTERS
    shard: tuple[int, int] = (1, 1)


@dataclass(frozen=True)
class Plan:
    data: Source
    selection: Selection
    scope: Scope

    @property
    def questions(self) -> list[Question]:
        """Those of this shard."""
        index, shards = self.scope.shard
        return self.selection.questions[index - 1 :: shards]

    def shots_for(self, question: Question) -> Sequence[Question] | None:
        return None if self.scope.shots is None else self.selection.shots_for(question)

    def settings(self) -> dict[str, JsonValue]:
        """Examples and a subset are named by their content, so that a change to either is noticed."""
        scope, questions = self.scope, self.selection.questions
        shots = dict.fromkeys(shot for question in questions for shot in self.selection.shots_for(question))
        subjects = sorted({question.subject or "" for question in questions}) if scope.subset else None
        return {
            "limit": scope.limit,
            "shots": scope.shots,
            "shots_from": _digest(shots)[:12] if shots else None,
            "subset": scope.subset,
            "subset_subjects": list(subjects) if subjects else None,
        }


def make_plan(scope: Scope, seed: int, chains: bool = False) -> Plan:
    """With `chains`, examples are drawn from the rows that have a worked solution, if any has."""
    if scope.shots_from and not scope.shots:
        raise InputError("--shots-from needs --shots, the number of examples to show.")
    questions = load(scope.data, scope.data_options)
    data = Source(name=_name(scope.data), sha256=_digest(questions))
    if scope.subset:
        questions = split.subset(questions, scope.subset, scope.threshold, scope.clusters)
    examples = None
    if scope.shots_from:
        examples = load(scope.shots_from, scope.data_options)
    elif scope.shots:
        examples = default_examples(scope.data, scope.data_options)
    selection = select(
        questions,
        limit=scope.limit,
        shots=scope.shots or 0,
        seed=seed,
        examples=examples,
        need_rationale=chains and any(row.rationale for row in examples or questions),
    )
    return Plan(data, selection, scope)


def _name(source: str) -> str:
    """With its folder where the name alone, such as test.jsonl, says nothing."""
    path = Path(source).resolve()
    if not path.exists():
        return source
    plain = path.stem.lower() in ("test", "dev", "train", "val", "validation", "data")
    return f"{path.parent.name}/{path.name}" if plain else path.name


def _digest(questions: Iterable[Question]) -> str:
    """Of what was understood, so that saving a file in another way is no change."""
    digest = hashlib.sha256()
    for q in questions:
        row = [q.id, q.question, q.kind, q.answers, q.choices, q.subject, q.paraphrases, q.rationale]
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()
