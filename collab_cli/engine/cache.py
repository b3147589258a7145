"""Logits for any token sequences, computing only what the context does not hold yet.

Nobody owns a sequence here. A wanted sequence continues the held one that it shares most with, in place
or on a copy, and those that are cheap to lose or least recently used make room. Shared prompts, samples
that are still identical, work left by an earlier method and parked samples therefore all need no code of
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

_TWIG = 6


class CacheFullError(Exception):
    """The wanted sequences do not fit together."""


class Want(NamedTuple):
    tokens: Tokens
    rows: int
    """Logits are wanted after each of this many last tokens. With none, the tokens are only read."""
    fixed: int
    prompt: int
    store: PrefixStore | None
    """Where the fixed prefix is kept on disk, if it is."""
    drafted: int = 0
    """This many last tokens are guesses, which are not worth keeping if they turn out wrong."""
    checkpoint: int = 0
    """The state after this many tokens is kept by itself, as a recurrent one cannot be cut back to it."""

    def __hash__(self) -> int:
        """A want is looked up many times in a step, and hashing all its tokens would add up."""
        return hash((len(self.tokens), self.tokens[-16:], self.rows))

    @property
    def known(self) -> int:
        """How many tokens may come from the cache."""
        return len(self.tokens) - self.rows

    def cut(self, length: int) -> "Want":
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

    def logits(self, wants: Mapping[Want, Usage]) -> dict[Want, list[Logits]]:
        """Each want's rows, from one batch. They are valid until the next call.

        A prompt token that is computed counts in the usage of the first want that needs it.
        """
        sources = {want: self._source(want) for want in wants}
        if self._drop_wrong_drafts(sources.values()):
            sources = {want: self._source(want) for want in wants}
        missing: dict[Tokens, Want] = {}
        for want, (_, kept) in sources.items():
            if kept < want.fixed and (want.rows or want.store):
                missing.setdefault(want.tokens[: want.fixed], want)
        if missing:
            for prefix, want in missing.items():
                self._load_fixed(prefix, want.store, wants[want])
            sources = {want: self._source(want) for want in wants}
        if self._prefill_checkpoints(sources, wants):
            sources = {want: self._source(want) for want in wants}
        slots = self._claim(sources)
        entries, paths = self._plan(slots)
        try:
            self._make_room(len(entries))
        except CacheFullError:
            for want, slot in slots.items():
                self._hold(want.tokens[: len(slot.cells)], slot)
            raise
        rows = self.context.decode(entries)
        cells = [next(self._cell_numbers) for _ in entries]
        counted: set[int] = set()
        for want, slot in slots.items():
            if prompt := set(paths[want][: max(0, want.prompt - len(slot.cells))]) - counted:
                wants[want].prompt_tokens += len(prompt)
                counted |= prompt
            self._extend(slot, [cells[index] for index in paths[want]])
            slot.pinned, slot.drafted = len(want.tokens) in (want.fixed, want.checkpoint), want.drafted
            self._hold(want.tokens, slot)
        return {want: [rows[i] for i in path[len(path) - want.rows :]] for want, path in paths.items()}

    def cached(self, want: Want) -> int:
        """How many of its tokens need no reading. A prefix that is kept on disk counts, as it comes whole."""
        return max(self._source(want)[1], want.fixed if want.store else 0)

    def _source(self, want: Want) -> tuple[Tokens, int]:
        """The held sequence that spares most work, and how many of its tokens can be kept."""
        known = want.tokens[: want.known]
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
        if (prefix := known[: want.fixed]) in self._held:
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
        self, sources: Mapping[Want, tuple[Tokens, int]], usages: Mapping[Want, Usage]
    ) -> bool:
        """Compute up to the checkpoints that this batch would pass, and stop there. True if any."""
        passing = {
            want.tokens[: want.checkpoint]: want
            for want, (_, kept) in sources.items()
            if kept < want.checkpoint < len(want.tokens)
        }
        if passing:
            self.logits({want.cut(want.checkpoint): usages[want] for want in passing.values()})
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

    def _claim(self, sources: dict[Want, tuple[Tokens, int]]) -> dict[Want, _Slot]:
        """A slot for each want, holding the tokens that it keeps. Claimed slots cannot be evicted."""
        origins = {want: self._held[source] for want, (source, kept) in sources.items() if kept}
        slots, spare = {}, set(origins.values())
        for want, (source, kept) in sources.items():
            origin = origins.get(want)
            if origin and kept == len(source) and not origin.pinned and self._held.pop(source, None):
                slots[want] = origin
                continue
            slots[want] = slot = self._new_slot(spare=spare)
            if origin:
                self.context.copy(origin.id, slot.id, kept)
                self._extend(slot, origin.cells[:kept])
        return slots

    def _plan(self, slots: dict[Want, _Slot]) -> tuple[list[Entry], dict[Want, list[int]]]:
        """The batch, as a tree in which equal beginnings are one branch, and each want's path through it."""
        entries: list[Entry] = []
        branches: dict[tuple[object, int], int] = {}
        paths: dict[Want, list[int]] = {}
        for want, slot in slots.items():
            parent: object = tuple(slot.cells[-1:]) if self._rewinds else slot
            paths[want] = path = []
            for position in range(len(slot.cells), len(want.tokens)):
                token = want.tokens[position]
                parent = index = branches.setdefault((parent, token), len(entries))
                if index == len(entries):
                    entries.append(Entry(token, position, []))
                entries[index].sequences.append(slot.id)
                entries[index].output |= position >= want.known
                path.append(index)
        return entries, paths

    def _new_slot(self, spare: Collection[_Slot]) -> _Slot:
        if not self._free:
            idle = [(key, slot) for key, slot in self._held.items() if slot not in spare]
            key = next((key for key, slot in idle if self._is_twig(slot)), idle[0][0])
            self._release(self._held.pop(key))
        return _Slot(self._free.pop())

    def _is_twig(self, slot: _Slot) -> bool:
        """Whether another sequence holds all but its last few cells, so that little goes with it."""
        return not slot.pinned and len(slot.cells) > _TWIG and self._holders[slot.cells[-_TWIG - 1]] > 1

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
