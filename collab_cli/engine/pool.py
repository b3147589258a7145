"""The contexts of an engine: which prompts go where, and how large each context is."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from collab_cli.engine.cache import ContextKey, Lane, SequenceCache
from collab_cli.engine.job import Job
from collab_cli.engine.prefill import chunked
from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import Prompt, Request, TooLongError
from collab_cli.engine.sample import Sample
from collab_cli.llama import Tokens
from collab_cli.llama.context import Context, Logits, padded
from collab_cli.llama.invariance import may_be_batch_invariant
from collab_cli.llama.model import Model
from collab_cli.llama.threads import Threads
from collab_cli.usage import Usage

MAX_LANES = 64
"""Each lane may need a second sequence to be copied from."""
_SMALLEST, _AMPLE = 1024, 16384
_SHORTEST_ANSWER = 16
_GROWTH = 192
"""Room that a sample is admitted with. Those that outgrow the cache are preempted and recomputed later."""


class Pace(NamedTuple):
    """How much work one step should hold on a kind of device. No clock is read, so runs can be repeated."""

    prompt_tokens: int
    """How many tokens of prompts a step prefills while callers wait for their answers."""
    share: int
    """How many lanes a caller gets while there are others. More would slow them, and gain it little."""
    token_cost: float
    """The time that one more token adds to a step, as a share of a step of one token."""


def pace_of(models: Sequence[Model]) -> Pace:
    if all(model.gpu_layers for model in models):
        return Pace(prompt_tokens=512, share=32, token_cost=0.03)
    return Pace(
        prompt_tokens=64, share=8, token_cost=0.11 if all(map(may_be_batch_invariant, models)) else 0.3
    )


@dataclass(frozen=True)
class Resources:
    models: Sequence[Model]
    threads: Threads
    store: Callable[[int], PrefixStore]
    """Gives the store for the fixed prefixes of the first model, of the second, and so on."""
    cells: int | None = None
    """The size of each context; None lets it grow with the work, as far as memory allows."""
    separate: bool = False


class ContextPool:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._usage = Usage()
        self._contexts: dict[ContextKey, Context] = {}
        self._caches: dict[ContextKey, SequenceCache] = {}
        self._memory: dict[int, int] = {}
        """How many cells each model can have in all, by the number of its contexts."""
        # A recurrent model keeps a large state for each sequence.
        self.lanes = MAX_LANES if all(model.rewinds for model in resources.models) else MAX_LANES // 4
        self.pace = pace_of(resources.models)
        self.serving = False
        """Whether jobs come one by one, each from somebody who waits and may come back with a next turn."""

    def forget_free_memory(self) -> None:
        """Have the next request measure it again, since other programs come and go."""
        self._memory.clear()

    def take_usage(self) -> Usage:
        """The decode calls and the time inside llama.cpp since this was last asked."""
        usage = self._usage.model_copy()
        self._usage.decode_calls, self._usage.backend_seconds = 0, 0.0
        return usage

    def room(self, request: Request) -> int:
        """How many tokens a sample can grow by if it has the contexts to itself."""
        _check_tokens(request, self._resources.models[0].vocabulary.size)
        prompts, cells = request.prompts, self._limit(request)
        if len(prompts) > self.lanes:
            raise TooLongError(f"{len(prompts)} wordings are too many; the limit is {self.lanes}.")
        longest = max(len(prompt.tokens) for prompt in prompts)
        trained = min(model.trained_length for model in self._resources.models)
        least = len(request.continuation) or min(request.max_tokens, _SHORTEST_ANSWER)
        if longest + least > trained:
            raise TooLongError(
                f"The prompt has {longest} tokens, and the model reads at most {trained} with its answer; "
                "shorten the question, or use fewer shots or --passages."
            )
        groups = [[prompt] for prompt in prompts] if self._resources.separate else [prompts]
        room = min((cells - _prompt_cells(group)) // len(group) for group in groups)
        if room < least:
            needed = max(_prompt_cells(group) + least * len(group) for group in groups)
            remedy = "raise --ctx" if cells == self._resources.cells else "no more fits in free memory"
            raise TooLongError(f"The prompts need a context of {needed} tokens and it has {cells}; {remedy}.")
        return min(
            room,
            trained - longest,
            len(request.continuation) or request.max_tokens + request.thought_tokens + 32,
        )

    def admits(self, samples: Sequence[Sample]) -> bool:
        """Whether the samples fit together, with some room to grow."""
        if sum(len(sample.request.prompts) for sample in samples) > self.lanes:
            return False
        limit = min(self._limit(samples[-1].request), self._resources.cells or self._ample(samples))
        return max(self._demand(samples, _GROWTH).values()) <= limit

    def prepare(self, samples: Sequence[Sample]) -> None:
        """Make or enlarge caches. That empties them, so for a server it is done seldom and generously."""
        limit = min(self._limit(sample.request) for sample in samples)
        for key, demand in self._demand(samples, _GROWTH).items():
            if self.serving:
                needed, roomy = demand, max(demand, self._ample(samples))
            else:
                alone = max(self._demand([sample], _AMPLE).get(key, 0) for sample in samples)
                needed = max(min(demand, _AMPLE), alone)
                roomy = max(_SMALLEST, min(2 * needed, _AMPLE), needed)
            if key not in self._caches or self._caches[key].cells < min(needed, limit):
                self._open(key, min(limit, self._resources.cells or roomy))

    def logits(
        self, drafts: Mapping[Sample, Tokens], owners: Mapping[Sample, Job[Any]]
    ) -> dict[Sample, list[tuple[Logits, ...]]]:
        """For each sample, the rows of all its lanes: now, and after each token ahead of it or drafted.

        There are none for a sample whose prompts are still in prefill.
        """
        lanes: Mapping[Sample, Sequence[Lane]] = {
            sample: list(self._lanes(sample, owners[sample].store_prefixes, draft))
            for sample, draft in drafts.items()
        }
        if self.serving:
            lanes = chunked(lanes, self._cached, self.pace.prompt_tokens)
        batches: dict[ContextKey, dict[Lane, Usage]] = {}
        for sample, own in lanes.items():
            for lane in own:
                batches.setdefault(lane.context, {}).setdefault(lane, owners[sample].usage)
        rows = {key: self._caches[key].logits(batch) for key, batch in batches.items()}
        return {
            sample: list(zip(*(rows[lane.context][lane] for lane in own), strict=True))
            for sample, own in lanes.items()
        }

    def clear(self) -> None:
        """Forget every cached sequence. The contexts stay."""
        self._caches.clear()

    def close(self) -> None:
        self.clear()
        while self._contexts:
            self._contexts.popitem()[1].close()

    def _ample(self, samples: Sequence[Sample]) -> int:
        """The cells worth having for these. For a server, half of `_AMPLE` is left beside the largest."""
        if not self.serving:
            return _AMPLE
        largest = max(max(self._demand([sample], _GROWTH).values()) for sample in samples)
        return _AMPLE * (1 + round(largest / _AMPLE))

    def _limit(self, request: Request) -> int:
        if self._resources.separate:
            # Contexts for later wordings come and stay, so the first must leave memory for several.
            memory = self._cells_that_fit(len(request.prompts)) // max(4, len(request.prompts))
        else:
            memory = self._cells_that_fit(1)
        return min(memory, self._resources.cells or memory)

    def _cells_that_fit(self, contexts: int) -> int:
        """Those that a model's contexts hold, and those that are free once the missing contexts are made."""
        if contexts not in self._memory:
            models = self._resources.models
            held = [context.cells for (model, _), context in self._contexts.items() if model == 0]
            sequences = 2 * self.lanes * len(models) * max(0, contexts - len(held))
            free = min(model.cells_that_fit(sequences) for model in models) // len(models)
            self._memory[contexts] = sum(held) + free
        return self._memory[contexts]

    def _open(self, key: ContextKey, cells: int) -> None:
        """An empty cache, in the context that is there if that is large enough.

        The cache uses no more cells than a new context would have. What it evicts, and so every logit,
        is then the same whatever size earlier work has left the context at.
        """
        model = self._resources.models[key[0]]
        self._caches.pop(key, None)
        # Which cells a sliding window loses depends on the context's real size.
        if (old := self._contexts.get(key)) and (
            old.cells != padded(cells) if old.window else old.cells < cells
        ):
            self._contexts.pop(key).close()
        if key not in self._contexts:
            self._contexts[key] = Context(model, cells, 2 * self.lanes, self._resources.threads, self._usage)
        self._caches[key] = SequenceCache(self._contexts[key], padded(cells), model.rewinds)

    def _lanes(self, sample: Sample, stored: bool, draft: Tokens) -> Iterator[Lane]:
        ahead = sample.ahead + draft
        for key, prompt in self._prompts(sample):
            yield Lane(
                prompt.tokens + sample.tokens + ahead,
                rows=len(ahead) + 1,
                fixed=prompt.fixed,
                prompt=len(prompt.tokens),
                store=self._resources.store(key[0]) if stored else None,
                drafted=len(draft),
                checkpoint=prompt.checkpoint,
                context=key,
            )

    def _cached(self, lane: Lane) -> int:
        return self._caches[lane.context].cached(lane)

    def _prompts(self, sample: Sample) -> Iterator[tuple[ContextKey, Prompt]]:
        for model in range(len(self._resources.models)):
            for place, prompt in enumerate(sample.request.prompts):
                yield (model, place if self._resources.separate else 0), prompt

    def _demand(self, samples: Sequence[Sample], growth: int) -> dict[ContextKey, int]:
        prompts: dict[ContextKey, dict[int, Prompt]] = {}
        grown: dict[ContextKey, int] = {}
        for sample in samples:
            for key, prompt in self._prompts(sample):
                prompts.setdefault(key, {})[id(prompt)] = prompt
                grown[key] = grown.get(key, 0) + min(len(sample.tokens) + growth, sample.room)
        return {key: _prompt_cells(prompts[key].values()) + grown[key] for key in prompts}


def _check_tokens(request: Request, vocabulary_size: int) -> None:
    """A request that llama.cpp would refuse must fail alone, before it is in a batch with others."""
    if not request.prompts or not all(prompt.tokens for prompt in request.prompts):
        raise ValueError("A request needs a prompt, and a prompt needs a token.")
    for tokens in (
        request.continuation,
        tuple(request.logit_bias),
        *(prompt.tokens for prompt in request.prompts),
    ):
        if tokens and not 0 <= min(tokens) <= max(tokens) < vocabulary_size:
            raise ValueError("A request has a token that is not in the model's vocabulary.")


def _prompt_cells(prompts: Iterable[Prompt]) -> int:
    """An upper bound, as prompts may share more than their fixed prefix."""
    prefixes, rest = set(), 0
    for prompt in prompts:
        prefixes.add(prompt.prefix)
        rest += len(prompt.tokens) - prompt.fixed
    return rest + sum(map(len, prefixes))
