"""Loaded models, ready to run tasks."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, get_args
from weakref import finalize

from collab_cli.engine.drafts import Drafter
from collab_cli.engine.job import Job
from collab_cli.engine.pool import ContextPool, Resources, pace_of
from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import T, Task
from collab_cli.engine.scheduler import Scheduler
from collab_cli.engine.template import Template
from collab_cli.errors import CollabError, InputError
from collab_cli.llama import kernels, library
from collab_cli.llama.invariance import is_batch_invariant, may_be_batch_invariant
from collab_cli.llama.model import Model
from collab_cli.llama.threads import Threads
from collab_cli.models import ModelFile, resolve
from collab_cli.models.file import stamp
from collab_cli.paths import cache_dir
from collab_cli.stored import write_whole

__all__ = ["Contexts", "Engine", "Hardware", "Job", "open_engine"]

Contexts = Literal["shared", "separate"]
LONGEST_TOKEN = 16
"""In characters, on average."""


@dataclass(frozen=True)
class Hardware:
    threads: int | None = None
    gpu_layers: int | None = None
    ctx: int | None = None
    contexts: Contexts = "shared"
    drafts: bool | None = None
    """None drafts only where that cannot change a token."""

    def __post_init__(self) -> None:
        for name, least, most in (("threads", 1, 512), ("gpu_layers", 0, 10_000), ("ctx", 64, 2**24)):
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"--{name.replace('_', '-')}: give a number from {least} to {most:,}.")
        if self.contexts not in get_args(Contexts):
            raise InputError("--contexts: give shared or separate.")


class Engine:
    """Runs tasks in one shared batch. Use it from one thread at a time."""

    def __init__(self, files: Sequence[ModelFile], hardware: Hardware, notify: Callable[[str], None]) -> None:
        """Several models decode in lockstep: every prompt goes to each of them."""
        self.files = files
        self.hardware = hardware
        # Made before the models load, so that the machine's load is known by the first batch.
        threads = Threads(hardware.threads)
        self._open = ExitStack()
        # Metal aborts at exit if a context is left, so this also runs then.
        self.close = finalize(self, self._open.close)
        self._models = [
            self._open.enter_context(closing(Model(file.path, hardware.gpu_layers, notify))) for file in files
        ]
        first = self._models[0]
        for file, model in zip(files[1:], self._models[1:], strict=True):
            if not first.vocabulary.same_as(model.vocabulary):
                raise InputError(
                    f"{files[0].name} and {file.name} have different vocabularies, so their logits cannot be "
                    "fused; choose models of one family."
                )
        self.vocabulary = first.vocabulary
        recurrent = not all(model.rewinds for model in self._models)
        self.template = Template(first.template, first.vocabulary, checkpoints=recurrent)
        self.max_length = min(hardware.ctx or 2**31, *(model.trained_length for model in self._models))
        """The most tokens in a prompt with its answer, if memory allows."""
        self.name = "+".join(file.name for file in files)
        self.device = ", ".join(dict.fromkeys(model.device for model in self._models))
        store = cache(partial(_prefix_store, files, self._models, threads.most))
        pool = ContextPool(
            Resources(self._models, threads, store, hardware.ctx, hardware.contexts == "separate")
        )
        self._scheduler = Scheduler(
            pool, self.vocabulary, _drafter(files, self._models, threads, hardware.drafts)
        )
        self._open.callback(pool.close)
        self._open.callback(self._scheduler.cancel_all)

    @property
    def closed(self) -> bool:
        return not self.close.alive

    @property
    def busy(self) -> bool:
        """Whether `step` has anything left to do or to return."""
        return self._scheduler.busy

    def may_fit(self, characters: int) -> bool:
        """False spares tokenising a text that is far too long for the context."""
        return characters <= LONGEST_TOKEN * self.max_length

    def submit(self, task: Task[T], store_prefixes: bool = False) -> Job[T]:
        """Run the task up to its first request. `store_prefixes` keeps its fixed prefixes on disk.

        Such jobs share the lanes, and their prompts are prefilled in chunks, so that none holds up another.
        Only a prefix that is to be stored is prefilled whole.
        """
        return self._submit(Job(task, store_prefixes, interactive=True))

    def step(self) -> list[Job[Any]]:
        """Decode one batch, and return the jobs that finished or failed.

        Ctrl-C during `step` or `submit` cancels every unfinished job.
        """
        return self._scheduler.step()

    def cancel(self, job: Job[Any]) -> None:
        """Free the job's lanes at once; `step` will not return it. A finished job keeps its result."""
        self._scheduler.cancel(job)

    def jobs(
        self, tasks: Iterable[Task[T]], store_prefixes: bool = False, fresh: bool = True
    ) -> Generator[Job[T], None, None]:
        """A job for each task, as they finish. A task is taken only when there is room for it.

        `fresh` drops the cached sequences first, so that a seed gives the same answer whatever was asked
        before. Without it, earlier work is reused. Closing the iterator cancels the jobs that are left.
        """
        if fresh:
            self._scheduler.drop_cache()
        tasks = iter(tasks)
        pending: list[Job[T]] = []
        try:
            while True:
                while self._scheduler.has_room and (task := next(tasks, None)) is not None:
                    pending.append(self._submit(Job(task, store_prefixes)))
                if not pending and self._scheduler.has_room:
                    return
                self.step()
                for job in [job for job in pending if job.done]:
                    pending.remove(job)
                    yield job
        finally:
            for job in pending:
                self.cancel(job)

    def run(self, tasks: Iterable[Task[T]], store_prefixes: bool = False, fresh: bool = True) -> Iterator[T]:
        """The results of `jobs`. If a task raises, so does this, and the others are cancelled."""
        with closing(self.jobs(tasks, store_prefixes, fresh)) as jobs:
            for job in jobs:
                yield job.result

    def _submit(self, job: Job[T]) -> Job[T]:
        if self.closed:
            raise CollabError("The model has been closed; load it again.")
        self._scheduler.submit(job)
        return job


def open_engine(models: Sequence[str], hardware: Hardware, notify: Callable[[str], None]) -> Engine:
    """`models` as typed after -m; none means the default one."""
    return Engine([resolve(spec, notify) for spec in models] or [resolve(None, notify)], hardware, notify)


def _drafter(
    files: Sequence[ModelFile], models: Sequence[Model], threads: Threads, wanted: bool | None
) -> Drafter | None:
    def allowed() -> bool:
        return wanted or all(map(partial(_known_batch_invariant, threads), files, models))

    # A recurrent state cannot forget a wrong guess.
    if wanted is False or not all(
        model.rewinds and (wanted or may_be_batch_invariant(model)) for model in models
    ):
        return None
    return Drafter(pace_of(models).token_cost, allowed)


def _known_batch_invariant(threads: Threads, file: ModelFile, model: Model) -> bool:
    """Remembered, since trying takes longer than drafts save on a short answer."""
    mark = cache_dir() / "batch-invariant" / f"{stamp(file.path)}-{library.version()}-{kernels.version()}"
    with suppress(OSError):
        if (known := mark.read_bytes()) in (b"yes", b"no"):
            return known == b"yes"
    invariant = is_batch_invariant(model, threads)
    with suppress(OSError):
        write_whole(mark, b"yes" if invariant else b"no")
    return invariant


def _prefix_store(
    files: Sequence[ModelFile], models: Sequence[Model], threads: int, index: int
) -> PrefixStore:
    model = models[index]
    key = f"{files[index].sha256()} {library.version()} {model.device} {threads} {kernels.version()}"
    return PrefixStore(cache_dir() / "prefixes", key)
