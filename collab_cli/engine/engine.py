"""Loaded models, ready to run tasks."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Literal, get_args
from weakref import finalize

import psutil

from collab_cli.engine.pool import ContextPool, Resources
from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import T, Task
from collab_cli.engine.scheduler import Scheduler
from collab_cli.engine.template import Template
from collab_cli.errors import InputError
from collab_cli.llama import library
from collab_cli.llama.context import Meter
from collab_cli.llama.model import Model
from collab_cli.models import ModelFile, resolve
from collab_cli.paths import cache_dir

Contexts = Literal["shared", "separate"]


@dataclass(frozen=True)
class Hardware:
    threads: int | None = None
    gpu_layers: int | None = None
    ctx: int | None = None
    contexts: Contexts = "shared"

    def __post_init__(self) -> None:
        for name, least, most in (("threads", 1, 512), ("gpu_layers", 0, 10_000), ("ctx", 64, 2**24)):
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"--{name.replace('_', '-')}: give a number from {least} to {most:,}.")
        if self.contexts not in get_args(Contexts):
            raise InputError("--contexts: give shared or separate.")


def default_threads() -> int:
    """Physical cores, as ggml's threads spin, and no more than this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, max(2, psutil.cpu_count(logical=False) or allowed), 16)


class Engine:
    def __init__(self, files: Sequence[ModelFile], hardware: Hardware, notify: Callable[[str], None]) -> None:
        """Several models decode in lockstep: every prompt goes to each of them."""
        self.files = files
        self.hardware = hardware
        self.meter = Meter()
        self._open = ExitStack()
        # Metal aborts at exit if a context is left, so this also runs then.
        self.close = finalize(self, self._open.close)
        self._models = [
            self._open.enter_context(closing(Model(file.path, hardware.gpu_layers, notify))) for file in files
        ]
        self._pools: set[ContextPool] = set()
        self._open.callback(_close_all, self._pools)
        first = self._models[0]
        for file, model in zip(files[1:], self._models[1:], strict=True):
            if not first.vocabulary.same_as(model.vocabulary):
                raise InputError(
                    f"{files[0].name} and {file.name} have different vocabularies, so their logits cannot be "
                    "fused; choose models of one family."
                )
        self.vocabulary = first.vocabulary
        self.template = Template(first.template, first.vocabulary)
        self.name = "+".join(file.name for file in files)
        self.device = ", ".join(dict.fromkeys(model.device for model in self._models))

    @property
    def closed(self) -> bool:
        return not self.close.alive

    def run(self, tasks: Iterable[Task[T]], store_prefixes: bool = False) -> Iterator[T]:
        """The tasks' results, in the order that they finish.

        Each run has new contexts, so that a seed gives the same answer whatever was asked before.
        """
        hardware = self.hardware
        threads = hardware.threads or default_threads()
        stores = [
            self._store(*pair, threads)
            for pair in zip(self.files, self._models, strict=True)
            if store_prefixes
        ]
        resources = Resources(self._models, threads, hardware.ctx, hardware.contexts == "separate", stores)
        pool = ContextPool(resources, self.meter)
        self._pools.add(pool)
        try:
            yield from Scheduler(tasks, pool, self.vocabulary, self.meter)
        finally:
            pool.close()
            self._pools.discard(pool)

    @staticmethod
    def _store(file: ModelFile, model: Model, threads: int) -> PrefixStore:
        key = f"{file.sha256()} {library.version()} {model.device} {threads}"
        return PrefixStore(cache_dir() / "prefixes", key)


def open_engine(models: Sequence[str], hardware: Hardware, notify: Callable[[str], None]) -> Engine:
    """`models` as typed after -m; none means the default one."""
    return Engine([resolve(spec, notify) for spec in models] or [resolve(None, notify)], hardware, notify)


def _close_all(pools: Iterable[ContextPool]) -> None:
    for pool in pools:
        pool.close()
