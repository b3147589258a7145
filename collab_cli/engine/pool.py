"""The contexts of one run: which prompts go where, and how large each context is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from collab_cli.engine.cache import SequenceCache, Want
from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import Prompt, Request, TooLongError
from collab_cli.engine.sample import Sample
from collab_cli.llama.context import Context, Logits, Meter
from collab_cli.llama.model import Model

MAX_LANES = 64
"""A lane is one prompt of one sample. Each may need a second sequence to be copied from."""
_SMALLEST, _AMPLE = 1024, 16384
_SHORTEST_ANSWER = 16

Key = tuple[int, int]
"""A model, and with separate contexts the prompt's place in its request."""


@dataclass(frozen=True)
class Resources:
    models: Sequence[Model]
    threads: int
    cells: int | None = None
    """The size of each context; None lets it grow with the work, as far as memory allows."""
    separate: bool = False
    stores: Sequence[PrefixStore] = ()


class ContextPool:
    def __init__(self, resources: Resources, meter: Meter) -> None:
        self._resources = resources
        self._meter = meter
        self._caches: dict[Key, SequenceCache] = {}
        models = resources.models
        self._memory = min(model.cells_that_fit() for model in models) // len(models)
        # A recurrent model keeps a large state for each sequence.
        self.lanes = MAX_LANES if all(model.rewinds for model in models) else MAX_LANES // 4

    def room(self, request: Request) -> int:
        """How many tokens a sample can grow by if it has the contexts to itself."""
        prompts, cells = request.prompts, self._limit(request)
        if len(prompts) > self.lanes:
            raise TooLongError(f"{len(prompts)} wordings are too many; the limit is {self.lanes}.")
        longest = max(len(prompt.tokens) for prompt in prompts)
        trained = min(model.trained_length for model in self._resources.models)
        least = len(request.given) or min(request.max_tokens, _SHORTEST_ANSWER)
        if longest + least > trained:
            raise TooLongError(
                f"The prompt has {longest} tokens, and the model reads at most {trained} with its answer; "
                "shorten the question or use fewer shots."
            )
        groups = [[prompt] for prompt in prompts] if self._resources.separate else [prompts]
        room = min((cells - _prompt_cells(group)) // len(group) for group in groups)
        if room < least:
            needed = max(_prompt_cells(group) + least * len(group) for group in groups)
            remedy = "raise --ctx" if cells == self._resources.cells else "no more fits in free memory"
            raise TooLongError(f"The prompts need a context of {needed} tokens and it has {cells}; {remedy}.")
        return min(
            room, trained - longest, len(request.given) or request.max_tokens + request.thought_tokens + 32
        )

    def admits(self, samples: Sequence[Sample], growth: int) -> bool:
        """Whether the samples fit together if each grows by `growth` more tokens."""
        if sum(len(sample.request.prompts) for sample in samples) > self.lanes:
            return False
        limit = min(self._limit(samples[-1].request), self._resources.cells or _AMPLE)
        return max(self._demand(samples, growth).values()) <= limit

    def prepare(self, samples: Sequence[Sample], growth: int) -> None:
        """Make or enlarge contexts, so that all can grow so far and any one to its end."""
        for key, demand in self._demand(samples, growth).items():
            alone = max(self._demand([sample], _AMPLE).get(key, 0) for sample in samples)
            needed = max(min(demand, _AMPLE), alone)
            limit = min(self._limit(sample.request) for sample in samples)
            if key not in self._caches or self._caches[key].context.cells < min(needed, limit):
                roomy = max(_SMALLEST, min(2 * needed, _AMPLE), needed)
                self._open(key, min(limit, self._resources.cells or roomy))

    def logits(self, samples: Sequence[Sample]) -> Iterator[list[tuple[Logits, ...]]]:
        """For each sample, the rows of all its lanes: now, and after each token that it has ahead."""
        lanes = [[(key, _want(prompt, sample)) for key, prompt in self._lanes(sample)] for sample in samples]
        wants: dict[Key, list[Want]] = {}
        for key, want in (lane for sample in lanes for lane in sample):
            wants.setdefault(key, []).append(want)
        rows = {key: self._caches[key].logits(wanted) for key, wanted in wants.items()}
        return (list(zip(*(rows[key][want] for key, want in sample), strict=True)) for sample in lanes)

    def close(self) -> None:
        while self._caches:
            self._caches.popitem()[1].context.close()

    def _limit(self, request: Request) -> int:
        # Contexts for later wordings come and stay, so the first must leave memory for several.
        memory = self._memory // max(4, len(request.prompts)) if self._resources.separate else self._memory
        return min(memory, self._resources.cells or memory)

    def _open(self, key: Key, cells: int) -> None:
        if old := self._caches.pop(key, None):
            old.context.close()
        resources, model = self._resources, self._resources.models[key[0]]
        context = Context(model, cells, 2 * self.lanes, resources.threads, self._meter)
        store = resources.stores[key[0]] if resources.stores else None
        self._caches[key] = SequenceCache(context, model.rewinds, store, self._meter)

    def _lanes(self, sample: Sample) -> Iterator[tuple[Key, Prompt]]:
        for model in range(len(self._resources.models)):
            for place, prompt in enumerate(sample.request.prompts):
                yield (model, place if self._resources.separate else 0), prompt

    def _demand(self, samples: Sequence[Sample], growth: int) -> dict[Key, int]:
        prompts: dict[Key, dict[int, Prompt]] = {}
        grown: dict[Key, int] = {}
        for sample in samples:
            for key, prompt in self._lanes(sample):
                prompts.setdefault(key, {})[id(prompt)] = prompt
                grown[key] = grown.get(key, 0) + min(len(sample.tokens) + growth, sample.room)
        return {key: _prompt_cells(prompts[key].values()) + grown[key] for key in prompts}


def _want(prompt: Prompt, sample: Sample) -> Want:
    ahead = sample.ahead
    return Want(prompt.tokens + sample.tokens + ahead, len(ahead) + 1, prompt.fixed, len(prompt.tokens))


def _prompt_cells(prompts: Iterable[Prompt]) -> int:
    """An upper bound, as prompts may share more than their fixed prefix."""
    prefixes, rest = set(), 0
    for prompt in prompts:
        prefixes.add(prompt.prefix)
        rest += len(prompt.tokens) - prompt.fixed
    return rest + sum(map(len, prefixes))
