"""Guessed tokens that go through the model in the same step as a sample's last one.

The guess is what followed the same words in the job's prompts and samples. A sample still chooses every
token itself, from the same logits and its own random stream. Where it chooses the guessed one, the logits
after that are already there, which saves a step. A spare is drafted whole: it runs before its task asks.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from collab_cli.engine.sample import Sample
from collab_cli.llama import Tokens

_MOST_LANES = 32
"""In a wider batch a drafted token costs nearly as much as any other."""
_NARROW = 0.7
"""Spares run only while the lanes add less than this to the time of a step."""
_PRIORS = {
    16: (0.6, 0.9, 0.9),
    8: (0.5, 0.75, 0.85),
    5: (0.4, 0.6, 0.8),
    3: (0.3, 0.45, 0.7),
    2: (0.2, 0.3, 0.6),
    1: (0.08, 0.15, 0.4),
}
"""How many last tokens are looked up, and how often such a match is right at first, by its streak."""
_LONGEST = max(_PRIORS)
_PRIOR_WEIGHT, _MEMORY = 4, 0.97
_MOST_GUESSES, _LEAST_CHANCE = 24, 0.03

Kind = tuple[int, int]
"""The length of a match, and its `streak`."""


class Guess(NamedTuple):
    token: int
    kind: Kind
    chance: float
    """That this guess and all before it are right."""


class _Sequel(NamedTuple):
    token: int
    streak: int
    """0 if another token followed the time before, 1 if there was no time before, and 2 if this one did."""
    position: int


class Guesser:
    """One job's texts, and how often each kind of match has lately been right in it.

    Guesses that were not sent to the model count too, so that learning costs no tokens.
    """

    def __init__(self) -> None:
        self._sequels: dict[Tokens, _Sequel] = {}
        self._prompts: set[Tokens] = set()
        self._records: dict[Kind, tuple[float, float]] = {}
        self._last: WeakKeyDictionary[Sample, tuple[int, list[Guess]]] = WeakKeyDictionary()
        """Each sample's length when it was last guessed for, and those guesses."""

    def guess(self, sample: Sample) -> list[Guess]:
        # Before the first token, indexing the prompt would only add to the wait.
        if not sample.tokens or not sample.draftable:
            return []
        text = sample.request.prompts[0].tokens + sample.tokens
        self._learn(sample, text)
        guesses = list(islice(self._guesses(text[-_LONGEST:]), min(sample.draftable, _MOST_GUESSES)))
        self._last[sample] = len(sample.tokens), guesses
        return guesses

    def _guesses(self, recent: Tokens) -> Iterator[Guess]:
        chance = 1.0
        while length := next((n for n in _PRIORS if n <= len(recent) and recent[-n:] in self._sequels), 0):
            token, streak, _ = self._sequels[recent[-length:]]
            hits, tries = self._records.get((length, streak), (0, 0))
            chance *= (hits + _PRIOR_WEIGHT * _PRIORS[length][streak]) / (tries + _PRIOR_WEIGHT)
            yield Guess(token, (length, streak), chance)
            if chance < _LEAST_CHANCE:
                return
            recent += (token,)

    def _learn(self, sample: Sample, text: Tokens) -> None:
        if sample not in self._last:
            for prompt in sample.request.prompts:
                if prompt.tokens not in self._prompts:
                    self._prompts.add(prompt.tokens)
                    self._index(prompt.tokens, 0)
        known, guesses = self._last.get(sample, (0, []))
        written = sample.tokens[known:]
        self._index(text, len(text) - len(written))
        for guess, token in zip(guesses, written, strict=False):
            hits, tries = self._records.get(guess.kind, (0, 0))
            self._records[guess.kind] = _MEMORY * hits + (guess.token == token), _MEMORY * tries + 1
            if guess.token != token:
                break

    def _index(self, text: Tokens, start: int) -> None:
        for length in _PRIORS:
            for position in range(max(start, length), len(text)):
                before, token = text[position - length : position], text[position]
                old = self._sequels.get(before)
                # Texts that begin alike repeat each other, which is no further evidence.
                if not old or (old.token, old.position) != (token, position):
                    self._sequels[before] = _Sequel(token, 2 * (old.token == token) if old else 1, position)


class Drafter:
    def __init__(self, token_cost: float, allowed: Callable[[], bool]) -> None:
        """`token_cost` is as in `Pace`. `allowed` takes time, so it is not asked until a draft would pay."""
        self._token_cost = token_cost
        self._allowed = cache(allowed)
        self._refused = False

    def spares(self, running: Collection[Sample], likely: Iterable[Sample]) -> list[Sample]:
        """The first of the `likely` spares, as far as the batch has idle room for them."""
        room = _NARROW / self._token_cost - sum(len(sample.request.prompts) for sample in running)
        chosen = []
        for spare in likely:
            if (room := room - len(spare.request.prompts)) < 0:
                break
            chosen.append(spare)
        return chosen if chosen and self._allowed() else []

    def drafts(self, guessers: Mapping[Sample, Guesser]) -> dict[Sample, Tokens]:
        """For those of the running samples where a draft should give more tokens a second."""
        if self._refused or sum(len(sample.request.prompts) for sample in guessers) > _MOST_LANES:
            return {}
        # Samples in the same place are one sequence.
        leaders = {sample.place: sample for sample in guessers}
        drafts = _worthwhile({one: guessers[one].guess(one) for one in leaders.values()}, self._token_cost)
        if not drafts:
            return {}
        self._refused = not self._allowed()
        # Twins from other requests may have less room.
        twins = {one: drafts.get(leaders[one.place], ())[: one.draftable] for one in guessers}
        return {} if self._refused else twins


def _worthwhile(guesses: Mapping[Sample, list[Guess]], token_cost: float) -> dict[Sample, Tokens]:
    """The likeliest guesses, for as long as they raise the tokens that the step gives for its time."""
    tokens = float(sum(len(sample.request.prompts) for sample in guesses))
    time = 1 + token_cost * (tokens - 1)
    drafts: dict[Sample, Tokens] = {}
    offers = ((guess, sample) for sample, own in guesses.items() for guess in own)
    for guess, sample in sorted(offers, key=lambda offer: -offer[0].chance):
        if guess.chance <= token_cost * tokens / time:
            break
        drafts[sample] = (*drafts.get(sample, ()), guess.token)
        tokens += guess.chance * len(sample.request.prompts)
        time += token_cost * len(sample.request.prompts)
    return drafts
