"""A vote on what to call, in which making no call is a choice like any other."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from collab_cli.engine.request import Prompt, Task, together
from collab_cli.engine.template import ToolCall
from collab_cli.engine.tool_format import as_json
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.self_consistency import next_wave
from collab_cli.server.plain import Chat
from collab_cli.server.tools.offer import Offer
from collab_cli.server.writer import Counts, Emit, Options, Piece, joined

NO_CALL = "no call"
_LONGEST_PREAMBLE = 200
"""In characters. A reply that has opened no call by then is a vote for none, and need not be finished."""


@dataclass(frozen=True)
class Ballot:
    reply: Piece
    choice: str | None
    """Its calls in one spelling, or `NO_CALL`. None if they were cut off."""
    rewrite: Callable[[Emit], Task[bool]]
    """Writes the same reply again, to its end."""


@dataclass(frozen=True)
class Tally:
    ballots: Sequence[Ballot]

    @property
    def votes(self) -> dict[str, int]:
        return dict(Counter(ballot.choice for ballot in self.ballots if ballot.choice).most_common())

    @property
    def winner(self) -> Ballot:
        """Whether to call, then which tools, then with what: free text in arguments would split the vote."""
        left = [ballot for ballot in self.ballots if ballot.choice] or self.ballots
        for aspect in (_calls_any, _tools_called, _choice):
            [(commonest, _)] = Counter(map(aspect, left)).most_common(1)
            left = [ballot for ballot in left if aspect(ballot) == commonest]
        return left[0]

    def share(self, choice: str | None) -> float:
        return self.votes.get(choice or "", 0) / len(self.ballots)


def vote(
    prompter: Prompter, prompt: Prompt, options: Options, most: int, rule: str, greedy_first: bool
) -> Task[Tally]:
    """Up to `most` ballots, in waves that end where the `rule` of --stop could first settle the vote."""
    greedy = Prompter(prompter.engine, prompter.settings.model_copy(update={"temperature": 0}), {})
    # A thought that is written greedily is apt to loop.
    first = greedy if greedy_first and not prompter.settings.think else prompter
    ballots: list[Ballot] = []
    while wave := next_wave(list(Tally(ballots).votes.values()), most - len(ballots), rule):
        numbers = range(len(ballots), len(ballots) + wave)
        ballots += yield from together(
            [_ballot(prompter if n else first, prompt, options, n) for n in numbers]
        )
    return Tally(ballots)


def _ballot(prompter: Prompter, prompt: Prompt, options: Options, number: int) -> Task[Ballot]:
    assert options.offer

    def write(emit: Emit, most_characters: int | None = None) -> Task[bool]:
        chat = Chat(prompter, replace(options, n=number + 1), number, Counts(), emit)
        return chat.write(prompt, most_characters)

    pieces: list[Piece] = []
    opened = yield from write(pieces.append, _LONGEST_PREAMBLE)
    [reply] = joined(pieces)
    is_cut_off = reply.finish == "length" and (opened or options.offer.required)
    return Ballot(reply, None if is_cut_off else spelling(reply.calls, options.offer), write)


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


def _calls_any(ballot: Ballot) -> Hashable:
    return bool(ballot.reply.calls)


def _tools_called(ballot: Ballot) -> Hashable:
    return tuple(sorted(call.name for call in ballot.reply.calls))


def _choice(ballot: Ballot) -> Hashable:
    return ballot.choice
