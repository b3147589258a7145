"""Runs a task for each question of a plan, many at once, into a run folder."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from collab_cli.data.question import Question
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Task
from collab_cli.errors import CollabError
from collab_cli.evaluation.folder import open_run
from collab_cli.evaluation.grading import blank_record, graded_record
from collab_cli.evaluation.plan import Plan
from collab_cli.evaluation.records import Experiment, Manifest, Record, Source
from collab_cli.llama import library
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.registry import run_methods
from collab_cli.version import __version__


@dataclass(frozen=True)
class Job:
    engine: Engine
    prompter: Prompter
    plan: Plan

    def manifest(self, methods: Sequence[Method], experiment: Experiment = "eval") -> Manifest:
        settings = self.prompter.settings.model_dump(mode="json") | asdict(self.prompter.sampling)
        return Manifest(
            experiment=experiment,
            models=[Source(name=file.name, sha256=file.sha256()) for file in self.engine.files],
            data=self.plan.data,
            questions=len(self.plan.selection.questions),
            shard=self.plan.scope.shard,
            methods=[method.name for method in methods],
            definitions={method.name: method.definition(self.prompter) for method in methods},
            settings=settings | self.plan.settings(),
            prompts={name: prompt.sha256() for name, prompt in self.prompter.prompts.items()},
            versions={"collab": __version__, "llama-cpp-python": library.version()},
            device=self.engine.device,
        )

    def run(
        self,
        folder: Path,
        manifest: Manifest,
        task: Callable[[Problem], Task[Record]],
        on_start: Callable[[int], None],
    ) -> Iterator[Record]:
        """Each new record, once it is on disk. `on_start` is told how many were there already."""
        with open_run(folder, manifest) as run:
            left = [question for question in self.plan.questions if question.id not in run.done]
            on_start(len(self.plan.questions) - len(left))
            for job in self.engine.jobs(self._guarded(task, question) for question in left):
                record = job.result
                record.usage = job.usage
                run.append(record)
                yield record

    def _guarded(self, task: Callable[[Problem], Task[Record]], question: Question) -> Task[Record]:
        """Whatever goes wrong with one question must not cost the others."""
        try:
            return (yield from task(Problem(self.prompter, question, self.plan.shots_for(question))))
        except Exception as error:
            reason = str(error) if isinstance(error, CollabError) else repr(error)
            return blank_record(question).model_copy(update={"error": reason})


def evaluate(problem: Problem, methods: Sequence[Method]) -> Task[Record]:
    traces = {}
    for name, trace in (yield from run_methods(problem, methods)).items():
        if isinstance(trace, Exception):
            raise trace
        traces[name] = trace
    return graded_record(problem.question, traces, problem.settings.pool)


def default_folder(manifest: Manifest) -> Path:
    """The same command finds it again, and any change leads to another."""
    identity = manifest.model_dump_json(exclude={"shard", "versions", "device"})
    name = re.sub(r"\W+", "-", re.sub(r"\.\w+$", "", manifest.data.name)).strip("-")
    folder = Path("runs") / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    index, shards = manifest.shard
    return folder / f"shard-{index}-of-{shards}" if shards > 1 else folder
