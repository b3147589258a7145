"""Drives many tasks at once: each step is one decode call for all their running samples.

A sample that is waiting, or that a task may ask for later, follows a running one until their tokens differ.
It draws from its own random stream, so it comes out as it would have by itself.
"""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Generic

from collab_cli.engine.cache import CacheFullError
from collab_cli.engine.pool import ContextPool
from collab_cli.engine.request import Completion, Request, T, Task, TooLongError
from collab_cli.engine.sample import Place, Sample
from collab_cli.llama.context import Logits, Meter
from collab_cli.llama.vocabulary import Vocabulary

_EXPECTED_GROWTH = 192
"""Room that a sample is admitted with. Those that outgrow the cache are parked and recomputed later."""
_MOST_SPARES = 16
"""Each costs some sampling, which is lost if it is never asked for."""


@dataclass(eq=False)
class _Job(Generic[T]):
    age: int
    task: Task[T]
    samples: list[list[Sample]] = field(default_factory=list)
    unfinished: int = 0
    spares: dict[tuple[object, ...], Sample] = field(default_factory=dict)


class Scheduler(Generic[T]):
    def __init__(self, tasks: Iterable[Task[T]], pool: ContextPool, vocabulary: Vocabulary, meter: Meter):
        self._new = (_Job(age, task) for age, task in enumerate(tasks))
        self._pool = pool
        self._vocabulary = vocabulary
        self._meter = meter
        self._jobs: dict[Sample, _Job[T]] = {}
        self._waiting: list[Sample] = []
        """Older tasks' samples first, so that few tasks are open and their prompts are still cached."""
        self._running: list[Sample] = []
        self._results: list[T] = []

    def __iter__(self) -> Iterator[T]:
        """The tasks' results, as they finish."""
        while True:
            self._admit()
            yield from self._results
            self._results.clear()
            if not self._running:
                return
            self._step()
            self._collect()

    def _admit(self) -> None:
        before = len(self._running)
        while True:
            if not self._waiting:
                if (job := next(self._new, None)) is None:
                    break
                self._resume(job, None)
            elif not self._running or self._pool.admits([*self._running, self._waiting[0]], _EXPECTED_GROWTH):
                self._running.append(self._waiting.pop(0))
            else:
                break
        if len(self._running) > before:
            self._pool.prepare(self._running, _EXPECTED_GROWTH)

    def _step(self) -> None:
        logits = self._logits()
        jobs = {self._jobs[sample] for sample in self._running}
        followers: dict[Place, list[Sample]] = {}
        _file(chain(self._waiting, *(job.spares.values() for job in jobs)), followers)
        for sample, steps in zip(self._running, logits, strict=True):
            for rows in steps:
                behind = followers.pop(sample.place, [])
                for one in (sample, *behind):
                    one.advance(rows)
                _file(behind, followers)
                if sample.finish:
                    break

    def _logits(self) -> Iterator[list[tuple[Logits, ...]]]:
        """While the cache is too full, the newest sample is parked."""
        while True:
            with suppress(CacheFullError):
                return self._pool.logits(self._running)
            if len(self._running) == 1:
                break
            self._waiting.insert(0, self._running.pop())
        # It fits by itself, in contexts of its own size that hold no cell computed twice.
        self._pool.close()
        self._pool.prepare(self._running, _EXPECTED_GROWTH)
        return self._pool.logits(self._running)

    def _collect(self) -> None:
        finished = [sample for sample in (*self._running, *self._waiting) if sample.finish]
        self._running = [sample for sample in self._running if not sample.finish]
        self._waiting = [sample for sample in self._waiting if not sample.finish]
        for job in map(self._jobs.pop, finished):
            job.unfinished -= 1
            if not job.unfinished:
                self._resume(job, self._completions(job))

    def _completions(self, job: _Job[T]) -> list[list[Completion]]:
        groups = [[sample.completion() for sample in group] for group in job.samples]
        # A sample's last token is chosen, but never goes through the model.
        self._meter.generated_tokens += sum(len(one.computed) + 1 for one in chain.from_iterable(groups))
        return groups

    def _resume(self, job: _Job[T], reply: list[list[Completion]] | TooLongError | None) -> None:
        """Run the task until it asks for samples that can be drawn, or returns."""
        while not job.unfinished:
            try:
                if isinstance(reply, TooLongError):
                    requests = job.task.throw(reply)
                else:
                    requests = next(job.task) if reply is None else job.task.send(reply)
            except StopIteration as end:
                self._results.append(end.value)
                return
            try:
                self._enqueue(job, requests)
                reply = None if job.unfinished else self._completions(job)
            except TooLongError as error:
                reply = error

    def _enqueue(self, job: _Job[T], requests: Sequence[Request]) -> None:
        rooms = [self._pool.room(request) for request in requests]
        job.samples = [self._samples(job, *pair) for pair in zip(requests, rooms, strict=True)]
        for sample in chain.from_iterable(job.samples):
            if not sample.finish:
                self._jobs[sample] = job
                job.unfinished += 1
                insort(self._waiting, sample, key=lambda waiting: self._jobs[waiting].age)

    def _samples(self, job: _Job[T], request: Request, room: int) -> list[Sample]:
        """The request's own, taken from the job's spares where they are there. Its spares join those."""

        def key(index: int) -> tuple[object, ...]:
            return request.seed, index, *request.prompts

        def take(index: int) -> Sample:
            return job.spares.pop(key(index), None) or Sample(request, index, room, self._vocabulary)

        end = request.samples.stop
        for index in range(end, end + min(request.spare, _MOST_SPARES)):
            job.spares[key(index)] = take(index)
        return [take(index) for index in request.samples]


def _file(samples: Iterable[Sample], by_place: dict[Place, list[Sample]]) -> None:
    for sample in samples:
        if not sample.finish:
            by_place.setdefault(sample.place, []).append(sample)
