"""Drives many jobs at once: each step is one batch for all their running samples.

A sample that is waiting, or that a task may ask for later, follows a running one until their tokens differ.
It draws from its own random stream, so it comes out as it would have by itself.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from collab_cli.engine.admission import Admission
from collab_cli.engine.cache import CacheFullError
from collab_cli.engine.drafts import Drafter, Guesser
from collab_cli.engine.job import CancelledError, Job, share
from collab_cli.engine.pool import ContextPool
from collab_cli.engine.request import Completion, Request, TooLongError
from collab_cli.engine.sample import Place, Sample
from collab_cli.llama import Tokens
from collab_cli.llama.context import Logits
from collab_cli.llama.vocabulary import Vocabulary

_MOST_SPARES = 16
"""Each costs some sampling, which is lost if it is never asked for."""


@dataclass
class _Progress:
    """Where an unfinished job stands."""

    samples: list[list[Sample]] = field(default_factory=list)
    """Those of the requests that its task is waiting for."""
    spares: dict[tuple[object, ...], Sample] = field(default_factory=dict)
    unfinished: int = 0
    guesser: Guesser = field(default_factory=Guesser)


class _Result(NamedTuple):
    """What a batch gave one sample."""

    draft: Tokens
    rows: list[tuple[Logits, ...]]
    """Those of all its lanes: now, and after each token that was ahead of it or drafted."""


class Scheduler:
    def __init__(self, pool: ContextPool, vocabulary: Vocabulary, drafter: Drafter | None) -> None:
        self._pool = pool
        self._drafter = drafter
        self._vocabulary = vocabulary
        self._jobs: dict[Job[Any], _Progress] = {}
        self._owners: dict[Sample, Job[Any]] = {}
        self._queue = Admission(pool, self._owners)
        self._prepared = False
        """Whether the contexts have been sized for the running samples."""
        self._finished: list[Job[Any]] = []

    @property
    def busy(self) -> bool:
        return bool(self._jobs or self._finished)

    @property
    def has_room(self) -> bool:
        return not self._queue.waiting and not self._finished

    def submit(self, job: Job[Any]) -> None:
        started = time.perf_counter()
        with self._cancelling_if_interrupted():
            if not self._jobs:
                self._pool.forget_free_memory()
                self._pool.serving = False
            self._pool.serving |= job.interactive
            self._jobs[job] = _Progress()
            self._resume(job, None)
            self._admit()
        job.usage.seconds += time.perf_counter() - started

    def step(self) -> list[Job[Any]]:
        if self._queue.running and not self._finished:
            with self._cancelling_if_interrupted(), self._charging() as tokens:
                try:
                    batch = self._schedule()
                    results = self._run(batch)
                except Exception as error:
                    self._fail_running(error)
                else:
                    self._collect(results, tokens)
                self._admit()
        finished, self._finished = self._finished, []
        return finished

    def cancel(self, job: Job[Any]) -> None:
        if job in self._jobs:
            self._abort(job, CancelledError("The job was cancelled."))
        self._finished = [other for other in self._finished if other is not job]
        self._admit()

    def cancel_all(self) -> None:
        self._queue.keep(lambda sample: False)
        for job in list(self._jobs):
            self.cancel(job)

    def drop_cache(self) -> None:
        self._pool.clear()
        self._prepared = False

    @contextmanager
    def _cancelling_if_interrupted(self) -> Iterator[None]:
        """Ctrl-C can come between any two lines, so no sample or cached sequence is trusted after it."""
        try:
            yield
        except BaseException:
            self.cancel_all()
            self.drop_cache()
            raise

    @contextmanager
    def _charging(self) -> Iterator[Counter[Job[Any]]]:
        """The jobs that are running now pay for what is done inside, by their tokens."""
        started = time.perf_counter()
        tokens: Counter[Job[Any]] = Counter()
        for sample in self._queue.running:
            tokens[self._owners[sample]] += len(sample.request.prompts) * (1 + len(sample.ahead))
        before = {job: job.usage.prompt_tokens for job in tokens}
        try:
            yield tokens
        finally:
            tokens.update({job: job.usage.prompt_tokens - before[job] for job in before})
            usage = self._pool.take_usage()
            usage.seconds = time.perf_counter() - started
            share(usage, tokens)

    def _admit(self) -> None:
        if self._queue.admit():
            self._prepared = False

    def _schedule(self) -> dict[Sample, Tokens]:
        """The samples of the next batch, each with its draft."""
        running = self._queue.running
        if not self._prepared:
            self._pool.prepare(running)
            self._prepared = True
        if not self._drafter:
            return dict.fromkeys(running, ())
        samples = running + self._drafter.spares(running, self._likely_spares())
        drafts = self._drafter.drafts({one: self._jobs[self._owners[one]].guesser for one in samples})
        return {sample: drafts.get(sample, ()) for sample in samples}

    def _run(self, batch: dict[Sample, Tokens]) -> dict[Sample, _Result]:
        """While the cache is too full, drafts and spares go, and then the newest sample is preempted."""
        running = self._queue.running
        while True:
            with suppress(CacheFullError):
                return self._decode(batch)
            if batch == dict.fromkeys(running, ()):
                if len(running) == 1:
                    break
                self._queue.preempt(running[-1])
            batch = dict.fromkeys(running, ())
        # It fits by itself, in caches of its own size that hold no cell computed twice.
        self._pool.clear()
        self._pool.prepare(running)
        return self._decode(batch)

    def _decode(self, batch: dict[Sample, Tokens]) -> dict[Sample, _Result]:
        logits = self._pool.logits(batch, self._owners)
        return {sample: _Result(batch[sample], rows) for sample, rows in logits.items()}

    def _fail_running(self, error: Exception) -> None:
        """The batch failed as a whole. The jobs that were not in it go on."""
        for job in dict.fromkeys(self._owners[sample] for sample in self._queue.running):
            self._abort(job, error)
        self.drop_cache()

    def _collect(self, results: dict[Sample, _Result], tokens: Counter[Job[Any]]) -> None:
        """Each sample and its followers take their tokens, and each task whose samples are done goes on."""
        for sample, result in results.items():
            tokens[self._owners[sample]] += len(sample.request.prompts) * len(result.draft)
        followers: dict[Place, list[Sample]] = {}
        _file(self._queue.waiting, followers)
        for job in dict.fromkeys(self._owners[sample] for sample in results):
            _file((spare for spare in self._jobs[job].spares.values() if spare not in results), followers)
        for sample, result in results.items():
            expected = (*sample.ahead, *result.draft, None)
            for rows, token in zip(result.rows, expected, strict=False):
                behind = followers.pop(sample.place, [])
                for one in (sample, *behind):
                    self._advance(one, rows)
                _file(behind, followers)
                if sample.finish or sample not in self._owners or sample.tokens[-1] != token:
                    break
        self._resume_ready_jobs()

    def _likely_spares(self) -> Iterator[Sample]:
        for request, job in {sample.request: self._owners[sample] for sample in self._queue.running}.items():
            for index in range(request.samples.stop, request.samples.stop + request.likely_spare):
                if (spare := self._jobs[job].spares.get(_key(request, index))) and not spare.finish:
                    yield spare

    def _advance(self, sample: Sample, rows: Sequence[Logits]) -> None:
        """This calls the request's `check` and its callbacks, which may raise, or cancel a job."""
        if job := self._owners.get(sample):
            try:
                sample.advance(rows)
            except Exception as error:
                self._abort(job, error)

    def _resume_ready_jobs(self) -> None:
        finished = [
            self._owners[sample] for sample in (*self._queue.running, *self._queue.waiting) if sample.finish
        ]
        self._queue.keep(lambda sample: not sample.finish)
        for job in finished:
            if progress := self._jobs.get(job):
                progress.unfinished -= 1
                if not progress.unfinished:
                    self._resume(job, self._completions(job))

    def _completions(self, job: Job[Any]) -> list[list[Completion]]:
        groups = self._take_samples(job)
        return [[sample.completion() for sample in group] for group in groups]

    def _take_samples(self, job: Job[Any]) -> list[list[Sample]]:
        progress = self._jobs[job]
        groups, progress.samples = progress.samples, []
        for sample in chain.from_iterable(groups):
            self._owners.pop(sample, None)
            job.usage.generated_tokens += _generated(sample)
        return groups

    def _resume(self, job: Job[Any], reply: list[list[Completion]] | TooLongError | None) -> None:
        """Run the task until it asks for samples that can be drawn, returns or raises."""
        try:
            while not self._jobs[job].unfinished:
                if isinstance(reply, TooLongError):
                    requests = job.task.throw(reply)
                else:
                    requests = next(job.task) if reply is None else job.task.send(reply)
                try:
                    self._enqueue(job, requests)
                    reply = None if self._jobs[job].unfinished else self._completions(job)
                except TooLongError as error:
                    reply = error
        except StopIteration as end:
            if not job.done:
                self._retire(job)
                job.succeed(end.value)
        except Exception as error:
            self._abort(job, error)

    def _abort(self, job: Job[Any], error: Exception) -> None:
        if job not in self._jobs:
            return
        self._retire(job)
        job.fail(error)
        self._queue.keep(self._owners.__contains__)
        # The first error is the one to report, whatever the task's own clean-up raises.
        with suppress(Exception):
            job.task.close()

    def _retire(self, job: Job[Any]) -> None:
        self._take_samples(job)
        for spare in self._jobs.pop(job).spares.values():
            self._owners.pop(spare, None)
        self._finished.append(job)

    def _enqueue(self, job: Job[Any], requests: Sequence[Request]) -> None:
        progress = self._jobs[job]
        rooms = [self._pool.room(request) for request in requests]
        progress.samples = [self._samples(progress, *pair) for pair in zip(requests, rooms, strict=True)]
        self._owners.update(dict.fromkeys(chain(progress.spares.values(), *progress.samples), job))
        for sample in chain.from_iterable(progress.samples):
            if not sample.finish:
                progress.unfinished += 1
                self._queue.add(sample)
        for request, samples in zip(requests, progress.samples, strict=True):
            for sample in samples:
                if sample in self._owners:
                    sample.ask(request)

    def _samples(self, progress: _Progress, request: Request, room: int) -> list[Sample]:
        """The request's own, taken from the job's spares where they are there. Its spares join those."""

        def take(index: int) -> Sample:
            return progress.spares.pop(_key(request, index), None) or Sample(
                request, index, room, self._vocabulary
            )

        end = request.samples.stop
        for index in range(end, end + min(request.spare, _MOST_SPARES)):
            progress.spares[_key(request, index)] = take(index)
        return [take(index) for index in request.samples]


def _key(request: Request, index: int) -> tuple[object, ...]:
    """A spare serves only a request that would have drawn the same tokens."""
    choosing = request.sampling, request.thought_sampling, id(request.constraint), *request.logit_bias.items()
    return request.seed, index, choosing, *request.prompts


def _generated(sample: Sample) -> int:
    """A finished sample's last token is chosen, but never goes through the model."""
    return len(sample.completion().computed) + 1 if sample.finish else len(sample.tokens)


def _file(samples: Iterable[Sample], by_place: dict[Place, list[Sample]]) -> None:
    for sample in samples:
        if not sample.finish:
            by_place.setdefault(sample.place, []).append(sample)
