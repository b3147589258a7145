"""A vote on what to call, in which making no call is a choice like any other."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from collab_cli.engine.request import Prompt, Task, together
from collab_cli.engine.template import ToolCall
from collab_cli.engine.tool_format import as_json
from collab_cli.methods.method import Method
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.self_consistency import next_wave
from collab_cli.server.plain import Chat
from collab_cli.server.tools.offer import Offer
from collab_cli.server.writer import Counts, Emit, Options, Piece, Work, joined

NO_CALL = "no call"
_BALLOTS = {"low": 3, "normal": 5, "high": 9}
"""The most at each effort, for a method that takes no number of samples."""
_LONGEST_PREAMBLE = 200
"""In characters. A reply that has opened no call by then is a vote for none, and need not be finished."""


@dataclass(frozen=True)
class Ballot:
    reply: Piece
    choice: str | None
    """Its calls in one spelling, or `NO_CALL`. None if they were cut off."""
    sureness: float
    """The part of its vote that goes to its choice. The rest goes to no call."""
    rewrite: Work
    """Writes the same reply again, to its end."""


@dataclass(frozen=True)
class Tally:
    ballots: Sequence[Ballot]

    @property
    def votes(self) -> dict[str, int]:
        return dict(Counter(ballot.choice for ballot in self.ballots if ballot.choice).most_common())

    @property
    def winner(self) -> Ballot | None:
        """None for no call. Free text in arguments would split the vote, so the tools are settled first."""
        calling = [ballot for ballot in self.ballots if ballot.choice not in (None, NO_CALL)]
        if not self.votes:
            return self.ballots[0]
        if sum(ballot.sureness for ballot in calling) / len(self.ballots) <= self.share(NO_CALL):
            return None
        for aspect in (_tools_called, _choice):
            [(commonest, _)] = Counter(map(aspect, calling)).most_common(1)
            calling = [ballot for ballot in calling if aspect(ballot) == commonest]
        return calling[0]

    def share(self, choice: str | None) -> float:
        valid = [ballot for ballot in self.ballots if ballot.choice]
        own = sum(ballot.sureness for ballot in valid if ballot.choice == choice)
        doubts = sum(1 - ballot.sureness for ballot in valid) if choice == NO_CALL else 0
        return (own + doubts) / len(self.ballots)


def vote(prompter: Prompter, prompt: Prompt, options: Options, method: Method) -> Task[Tally]:
    """The ballots come in waves, which end where the vote could first be settled."""
    settings = prompter.settings
    most, rule = _BALLOTS[settings.effort], settings.stop or "exact"
    if "samples" in method.settings or not method.votes:
        most, rule = settings.samples[-1] if method.votes else 1, settings.stop or "none"
    # A thought that is written greedily is apt to loop.
    first = _greedy(prompter) if method.weighs_chains and not settings.think else prompter
    ballots: list[Ballot] = []
    while wave := next_wave(list(Tally(ballots).votes.values()), most - len(ballots), rule):
        numbers = range(len(ballots), len(ballots) + wave)
        ballots += yield from together(
            [
                _ballot(prompter if one else first, prompt, options, one, method.weighs_chains)
                for one in numbers
            ]
        )
    return Tally(ballots)


def _greedy(prompter: Prompter) -> Prompter:
    return Prompter(
        prompter.engine, prompter.settings.model_copy(update={"temperature": 0}), prompter.prompts
    )


def _ballot(prompter: Prompter, prompt: Prompt, options: Options, number: int, weighed: bool) -> Task[Ballot]:
    """A call has one way to open and words have many, so a call can be the likeliest token and yet unlikely.

    A `weighed` ballot counts for its call only as far as the model was sure to open one.
    """
    assert options.offer
    own = replace(options, n=number + 1, top=(options.top or 0) if weighed else options.top)

    def write(emit: Emit, most_characters: int | None = None) -> Task[float | None]:
        return Chat(prompter, own, number, Counts(), emit).write(prompt, most_characters)

    pieces: list[Piece] = []
    sureness = yield from write(pieces.append, _LONGEST_PREAMBLE)
    [reply] = joined(pieces)
    is_cut_off = reply.finish == "length" and (sureness is not None or options.offer.required)
    choice = None if is_cut_off else spelling(reply.calls, options.offer)
    return Ballot(reply, choice, sureness if weighed and sureness is not None else 1.0, write)


def spelling(calls: Sequence[ToolCall], offer: Offer) -> str:
    """The same for calls that differ only in order, in 2 for 2.0, or in stating a default."""
    spelled = []
    for call in calls:
        known = offer.schemas[call.name].json.get("properties", {})
        defaults = {
            key: one["default"] for key, one in known.items() if isinstance(one, dict) and "default" in one
        }
        given = {key: one for key, one in call.arguments.items() if (key, one) not in defaults.items()}
        spelled.append(f"{call.name}({as_json(_normal(given))})")
    return "; ".join(sorted(spelled)) or NO_CALL


def _normal(value: object) -> object:
    if isinstance(value, dict):
        return {key: _normal(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return list(map(_normal, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _tools_called(ballot: Ballot) -> Hashable:
    return tuple(sorted(call.name for call in ballot.reply.calls))


def _choice(ballot: Ballot) -> Hashable:
    return ballot.choice
