"""Which questions an experiment has, settled before any model is loaded."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from collab_cli.data import split
from collab_cli.data.load import load
from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question
from collab_cli.data.sample import Selection, default_examples, select
from collab_cli.documents import Corpus
from collab_cli.errors import InputError
from collab_cli.evaluation.records import Fingerprint, checked_shard


@dataclass(frozen=True)
class Scope:
    """Each field is the flag of the same name."""

    data: str
    data_options: DataOptions = field(default_factory=DataOptions)
    limit: Annotated[int, Field(ge=1)] | None = None
    shots: Annotated[int, Field(ge=0, le=200)] | None = None
    """None shows the examples in the prompt files, as `ask` does."""
    shots_from: str | None = None
    subset: split.Half | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] = split.THRESHOLD
    clusters: split.Clusters = split.CLUSTERS
    shard: Annotated[tuple[int, int], AfterValidator(checked_shard)] = (1, 1)
    open_book: bool | None = None
    """Whether rows are read with their own passages. None reads those of any layout but HotpotQA's."""


@dataclass(frozen=True)
class Plan:
    data: Fingerprint
    selection: Selection
    scope: Scope
    draw: Callable[[], Selection]
    """Selects again, with no preference among the examples."""
    corpus: Corpus | None = None
    """The documents of -f, which take the place of the rows' own passages."""

    @property
    def questions(self) -> list[Question]:
        """Those of this shard."""
        index, shards = self.scope.shard
        return self.selection.questions[index - 1 :: shards]

    def shots_for(self, question: Question) -> Sequence[Question] | None:
        return None if self.scope.shots is None else self.selection.shots_for(question)

    def reads(self, question: Question) -> bool:
        """Whether the question is answered from documents."""
        if self.corpus is not None:
            return True
        own = self.scope.open_book if self.scope.open_book is not None else not question.closed_book
        return own and bool(question.context)

    @cached_property
    def documents(self) -> str | None:
        """The hash of all that the questions can read. None in a closed-book run."""
        if self.corpus is not None:
            return self.corpus.sha256
        read = [[q.id, q.context] for q in self.selection.questions if self.reads(q)]
        return hashlib.sha256(json.dumps(read).encode()).hexdigest() if read else None

    def corpus_for(self, question: Question) -> AbstractContextManager[Corpus | None]:
        if self.corpus is None and self.reads(question):
            return Corpus.of(question.context, "context")
        return nullcontext(self.corpus)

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
            "documents": self.documents and self.documents[:12],
        }


def make_plan(scope: Scope, seed: int, corpus: Corpus | None = None) -> Plan:
    if scope.shots_from and not scope.shots:
        raise InputError("--shots-from needs --shots, the number of examples to show.")
    questions = load(scope.data, scope.data_options)
    data = Fingerprint(name=_name(scope.data), sha256=_digest(questions))
    if scope.subset:
        questions = split.subset(questions, scope.subset, scope.threshold, scope.clusters)
    examples = None
    if scope.shots_from:
        examples = load(scope.shots_from, scope.data_options)
    elif scope.shots:
        examples = default_examples(scope.data, scope.data_options)
    draw = partial(select, questions, limit=scope.limit, shots=scope.shots or 0, seed=seed, examples=examples)
    selection = draw()
    if scope.shots and any(row.rationale for row in examples or questions):
        # Examples with worked solutions serve every method, so they are preferred if there are enough.
        with suppress(InputError):
            selection = draw(need_rationale=True)
    return Plan(data, selection, scope, draw, corpus)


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
        if q.meanings or q.instruction:
            row += [q.meanings, q.instruction]
        if q.schema:
            row.append(json.dumps(q.schema.json))
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()
