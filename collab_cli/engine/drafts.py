"""Guessed tokens that go through the model in the same step as a sample's last one.

A sample still chooses every token itself, from the same logits and its own random stream. Where it chooses
the guessed one, the logits after that are already there, which saves a step. A spare is drafted whole:
it runs before its task asks for it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from collab_cli.engine.guesses import Guess, Guesser
from collab_cli.engine.sample import Sample
from collab_cli.llama import Tokens

_MOST_LANES = 32
"""In a wider batch a drafted token costs nearly as much as any other."""
_NARROW = 0.7
"""Spares run only while the lanes add less than this to the time of a step."""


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
