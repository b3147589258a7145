"""Logits for any token sequences, computing only what the context does not hold yet.

Nobody owns a sequence here. A lane continues the held one that it shares most with, in place
or on a copy, and those that are cheap to lose or least recently used make room. Shared prompts, samples
that are still identical, work left by an earlier method and preempted samples therefore all need no code of
their own.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import shared_length
from collab_cli.errors import CollabError
from collab_cli.llama import Tokens
from collab_cli.llama.context import Context, Entry, Logits
from collab_cli.usage import Usage

_FEW_CELLS = 6
ContextKey = tuple[int, int]
"""A model, and with separate contexts the prompt's place in its request."""


class CacheFullError(Exception):
    """The lanes do not fit together."""


class Lane(NamedTuple):
    """One prompt of one sample, with all its tokens so far."""

    tokens: Tokens
    rows: int
    """It needs the logits after each of this many last tokens. With none, it is a prefill."""
    fixed: int
    prompt: int
    store: PrefixStore | None
    """Where the fixed prefix is kept on disk, if it is."""
    drafted: int = 0
    """This many last tokens are guesses, which are not worth keeping if they turn out wrong."""
    checkpoint: int = 0
    """The state after this many tokens is kept by itself, as a recurrent one cannot be cut back to it."""
    context: ContextKey = (0, 0)

    def __hash__(self) -> int:
        """A lane is looked up many times in a step, and hashing all its tokens would add up."""
        return hash((len(self.tokens), self.tokens[-16:], self.rows))

    @property
    def known(self) -> int:
        """How many tokens may come from the cache."""
        return len(self.tokens) - self.rows

    def cut(self, length: int) -> "Lane":
        """Its first tokens, only to be prefilled."""
        return self._replace(tokens=self.tokens[:length], rows=0, drafted=0)


@dataclass(slots=True, eq=False)
class _Slot:
    """A llama.cpp sequence. Cells have numbers of our own, so that shared ones are counted once."""

    id: int
    cells: list[int] = field(default_factory=list)
    pinned: bool = False
    """Whether it is a fixed prefix or a checkpoint, which is copied and never continued in place."""
    drafted: int = 0


class SequenceCache:
    def __init__(self, context: Context, cells: int, rewinds: bool) -> None:
        """Empties the context, and uses `cells` of its cells."""
        context.clear()
        self.context = context
        self.cells = cells
        self._rewinds = rewinds
        self._held: dict[Tokens, _Slot] = {}
        """Least recently used first."""
        self._free = list(reversed(range(context.sequences)))
        self._holders: Counter[int] = Counter()
        self._cell_numbers = count()

    def logits(self, lanes: Mapping[Lane, Usage]) -> dict[Lane, list[Logits]]:
        """Each lane's rows, from one batch. They are valid until the next call.

        A prompt token that is computed counts in the usage of the first lane that needs it.
        """
        sources = {lane: self._source(lane) for lane in lanes}
        if self._drop_wrong_drafts(sources.values()):
            sources = {lane: self._source(lane) for lane in lanes}
        missing: dict[Tokens, Lane] = {}
        for lane, (_, kept) in sources.items():
            if kept < lane.fixed and (lane.rows or lane.store):
                missing.setdefault(lane.tokens[: lane.fixed], lane)
        if missing:
            for prefix, lane in missing.items():
                self._load_fixed(prefix, lane.store, lanes[lane])
            sources = {lane: self._source(lane) for lane in lanes}
        if self._prefill_checkpoints(sources, lanes):
            sources = {lane: self._source(lane) for lane in lanes}
        slots = self._claim(sources)
        entries, paths = self._plan(slots)
        try:
            self._make_room(len(entries))
        except CacheFullError:
            for lane, slot in slots.items():
                self._hold(lane.tokens[: len(slot.cells)], slot)
            raise
        rows = self.context.decode(entries)
        cells = [next(self._cell_numbers) for _ in entries]
        counted: set[int] = set()
        for lane, slot in slots.items():
            if prompt := set(paths[lane][: max(0, lane.prompt - len(slot.cells))]) - counted:
                lanes[lane].prompt_tokens += len(prompt)
                counted |= prompt
            self._extend(slot, [cells[index] for index in paths[lane]])
            slot.pinned, slot.drafted = len(lane.tokens) in (lane.fixed, lane.checkpoint), lane.drafted
            self._hold(lane.tokens, slot)
        return {lane: [rows[i] for i in path[len(path) - lane.rows :]] for lane, path in paths.items()}

    def cached(self, lane: Lane) -> int:
        """How many of its tokens need no prefill. A prefix that is kept on disk counts, as it comes whole."""
        return max(self._source(lane)[1], lane.fixed if lane.store else 0)

    def _source(self, lane: Lane) -> tuple[Tokens, int]:
        """The held sequence that spares most work, and how many of its tokens can be kept."""
        known = lane.tokens[: lane.known]
        if known in self._held:
            return known, len(known)
        source: Tokens = ()
        kept = 0
        for held, slot in self._held.items():
            if (
                kept < min(len(held), len(known))
                and held[kept] == known[kept]
                and held[:kept] == known[:kept]
            ):
                length = kept + shared_length(held[kept:], known[kept:])
                if length == len(held) or (self._rewinds and self.context.can_copy(slot.id, length)):
                    source, kept = held, length
        if (prefix := known[: lane.fixed]) in self._held:
            self._held[prefix] = self._held.pop(prefix)
        return source, kept

    def _drop_wrong_drafts(self, sources: Iterable[tuple[Tokens, int]]) -> bool:
        """Cut sequences back to what is kept of their drafts, so that they go on in place. True if any."""
        longest = dict(sorted(sources, key=itemgetter(1)))
        cut = [
            (source[:kept], self._held.pop(source))
            for source, kept in longest.items()
            if 0 < len(source) - kept <= self._held[source].drafted
        ]
        for tokens, slot in cut:
            self._shorten(slot, len(tokens))
            self._hold(tokens, slot)
        return bool(cut)

    def _prefill_checkpoints(
        self, sources: Mapping[Lane, tuple[Tokens, int]], usages: Mapping[Lane, Usage]
    ) -> bool:
        """Compute up to the checkpoints that this batch would pass, and stop there. True if any."""
        passing = {
            lane.tokens[: lane.checkpoint]: lane
            for lane, (_, kept) in sources.items()
            if kept < lane.checkpoint < len(lane.tokens)
        }
        if passing:
            self.logits({lane.cut(lane.checkpoint): usages[lane] for lane in passing.values()})
        return bool(passing)

    def _load_fixed(self, prefix: Tokens, store: PrefixStore | None, usage: Usage) -> None:
        """In a batch of its own: logits vary with a batch's shape, and a stored one must be equal."""
        self._make_room(len(prefix))
        slot = self._new_slot(spare=())
        state = store.load(prefix) if store else None
        if state is None or not self.context.restore(slot.id, state):
            self.context.decode([Entry(token, position, [slot.id]) for position, token in enumerate(prefix)])
            usage.prompt_tokens += len(prefix)
            if store:
                self._save(prefix, slot, store)
        slot.pinned = True
        self._extend(slot, [next(self._cell_numbers) for _ in prefix])
        self._hold(prefix, slot)

    def _save(self, prefix: Tokens, slot: _Slot, store: PrefixStore) -> None:
        state = self.context.save(slot.id)
        store.save(prefix, state)
        # Saved state holds only the last window. This run must have the same cells as one that reads it.
        if self.context.window and not self.context.restore(slot.id, state):
            raise CollabError("llama.cpp refused the state that it had just saved.")

    def _claim(self, sources: dict[Lane, tuple[Tokens, int]]) -> dict[Lane, _Slot]:
        """A slot for each lane, holding the tokens that it keeps. Claimed slots cannot be evicted."""
        origins = {lane: self._held[source] for lane, (source, kept) in sources.items() if kept}
        slots, spare = {}, set(origins.values())
        for lane, (source, kept) in sources.items():
            origin = origins.get(lane)
            if origin and kept == len(source) and not origin.pinned and self._held.pop(source, None):
                slots[lane] = origin
                continue
            slots[lane] = slot = self._new_slot(spare=spare)
            if origin:
                self.context.copy(origin.id, slot.id, kept)
                self._extend(slot, origin.cells[:kept])
        return slots

    def _plan(self, slots: dict[Lane, _Slot]) -> tuple[list[Entry], dict[Lane, list[int]]]:
        """The batch, as a tree in which equal beginnings are one branch, and each lane's path through it."""
        entries: list[Entry] = []
        branches: dict[tuple[object, int], int] = {}
        paths: dict[Lane, list[int]] = {}
        for lane, slot in slots.items():
            parent: object = tuple(slot.cells[-1:]) if self._rewinds else slot
            paths[lane] = path = []
            for position in range(len(slot.cells), len(lane.tokens)):
                token = lane.tokens[position]
                parent = index = branches.setdefault((parent, token), len(entries))
                if index == len(entries):
                    entries.append(Entry(token, position, []))
                entries[index].sequences.append(slot.id)
                entries[index].output |= position >= lane.known
                path.append(index)
        return entries, paths

    def _new_slot(self, spare: Collection[_Slot]) -> _Slot:
        if not self._free:
            idle = [(key, slot) for key, slot in self._held.items() if slot not in spare]
            key = next((key for key, slot in idle if self._is_mostly_shared(slot)), idle[0][0])
            self._release(self._held.pop(key))
        return _Slot(self._free.pop())

    def _is_mostly_shared(self, slot: _Slot) -> bool:
        """Whether another sequence holds all but its last few cells, so that little goes with it."""
        return (
            not slot.pinned
            and len(slot.cells) > _FEW_CELLS
            and self._holders[slot.cells[-_FEW_CELLS - 1]] > 1
        )

    def _make_room(self, cells: int) -> None:
        while len(self._holders) + cells > self.cells:
            if not self._held:
                raise CacheFullError
            self._evict()

    def _extend(self, slot: _Slot, cells: list[int]) -> None:
        slot.cells += cells
        self._holders.update(cells)

    def _hold(self, tokens: Tokens, slot: _Slot) -> None:
        if twin := self._held.pop(tokens, None):
            self._release(twin)
        self._held[tokens] = slot

    def _evict(self) -> None:
        self._release(self._held.pop(next(iter(self._held))))

    def _release(self, slot: _Slot) -> None:
        self._shorten(slot, 0)
        self._free.append(slot.id)

    def _shorten(self, slot: _Slot, length: int) -> None:
        self.context.remove(slot.id, length or -1)
        slot.cells, gone, slot.drafted = slot.cells[:length], slot.cells[length:], 0
        for cell in gone:
            if self._holders[cell] == 1:
                self._holders.pop(cell)
            else:
                self._holders[cell] -= 1
