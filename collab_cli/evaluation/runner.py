"""Runs methods on the questions of a plan, many at once, into a run folder."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from collab_cli.data.question import Question
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Task
from collab_cli.evaluation.folder import RunWriter, open_run
from collab_cli.evaluation.grading import blank_record, graded
from collab_cli.evaluation.identity import revised
from collab_cli.evaluation.plan import Plan
from collab_cli.evaluation.records import Experiment, Fingerprint, Manifest, Record
from collab_cli.llama import library
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem, prepare
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.registry import run_methods
from collab_cli.notices import notify
from collab_cli.version import __version__


class Watcher(Protocol):
    """Is told how a run goes. The command line draws its progress bar from this."""

    def planned(self, methods: Sequence[str]) -> None:
        """Before the model is loaded."""

    def started(self, done: int, total: int) -> None:
        """Of the questions in this shard."""

    def answered(self, record: Record) -> None:
        """The record is on disk."""


def compare(problem: Problem, methods: Sequence[Method], record: Record) -> Task[Record]:
    return graded(record, (yield from run_methods(problem, methods)), problem.settings.pool)


@dataclass(frozen=True)
class Evaluation:
    engine: Engine
    prompter: Prompter
    plan: Plan
    methods: Sequence[Method]
    experiment: Experiment = "eval"
    task: Callable[[Problem, Sequence[Method], Record], Task[Record]] = compare
    """Gives the record with these methods' results added."""
    versions: dict[str, str] = field(default_factory=dict)
    model_hashes: tuple[str, ...] = ()
    """By which the run knows its models, where those are not their own."""

    @cached_property
    def manifest(self) -> Manifest:
        engine, prompter = self.engine, self.prompter
        documents, first = bool(self.plan.documents), self.plan.selection.questions[0]
        definitions = {
            method.name: method.definition(prompter, documents, first.labels, typed=first.schema is not None)
            for method in self.methods
        }
        settings = prompter.setting_values()
        # A study's design is among the settings of its one method.
        design = self.methods[0].overrides if self.experiment != "eval" else {}
        hashes = self.model_hashes or [file.sha256() for file in engine.files]
        return Manifest(
            experiment=self.experiment,
            models=[
                Fingerprint(name=file.name, sha256=digest)
                for file, digest in zip(engine.files, hashes, strict=True)
            ],
            data=self.plan.data,
            questions=len(self.plan.selection.questions),
            shard=self.plan.scope.shard,
            methods=list(definitions),
            definitions=definitions,
            settings=settings | self.plan.settings() | {"ctx": engine.hardware.ctx} | design,
            prompts={name: prompt.sha256() for name, prompt in prompter.prompts.items()},
            versions={"collab": __version__, "llama-cpp-python": library.version(), **self.versions},
            device=engine.device,
        )

    def run(self, folder: Path, watcher: Watcher | None) -> None:
        """Computes the results that the folder lacks."""
        with open_run(folder, self.manifest) as run:
            methods, total = self._unchanged_methods(run, folder), len(self.plan.questions)
            left = [
                (question, missing)
                for question in self.plan.questions
                if (missing := [one for one in methods if one.name not in run.done.get(question.id, ())])
            ]
            done = total - len(left)
            resumed = f", {done:,} done already" if done and methods else ""
            model = f"{self.engine.name} on {self.engine.device}"
            notify(f"{total:,} question{'s' * (total != 1)}{resumed}; {model}; writing to {folder}")
            if watcher:
                watcher.started(done, total)
            tasks = (self._answer(question, missing, run) for question, missing in left)
            with closing(self.engine.jobs(tasks)) as jobs:
                for job in jobs:
                    record, is_news = job.result
                    record.usage += job.usage
                    if is_news:
                        run.write(record)
                    if watcher:
                        watcher.answered(record)

    def _unchanged_methods(self, run: RunWriter, folder: Path) -> list[Method]:
        changed = revised(run.manifest, self.manifest)
        for name in changed:
            notify(
                f"{name} has changed since it gave the results in {folder}. They are kept, and none is "
                f"added; pass another --out to run today's {name}."
            )
        return [method for method in self.methods if method.name not in changed]

    def _answer(
        self, question: Question, methods: Sequence[Method], run: RunWriter
    ) -> Task[tuple[Record, bool]]:
        """The record, and whether it has more to say than the one on disk."""
        earlier = run.earlier(question.id) or blank_record(question, self.plan.reads(question))
        earlier.errors = earlier.failures(run.manifest.methods)
        try:
            shots = self.plan.shots_for(question)
            with self.plan.corpus_for(question) as corpus:
                problem = prepare(self.prompter, question, shots=shots, corpus=corpus)
                record = yield from self.task(problem, methods, earlier)
        # Whatever goes wrong with one question must not cost the others.
        except Exception as error:
            record = graded(earlier, {method.name: error for method in methods}, pool=False)
        return record, record.errors != earlier.errors or len(record.results) > len(earlier.results)
