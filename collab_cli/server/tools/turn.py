"""A method's turn in a conversation with tools: first the vote on calls, and with no call, an answer."""

from dataclasses import dataclass, replace

from collab_cli.api.answer import NOT_SURE
from collab_cli.api.asker import Asker
from collab_cli.engine.request import Prompt, Task
from collab_cli.engine.template import ToolCall
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.registry import route
from collab_cli.server.answering import footer_of, reply_to
from collab_cli.server.plain import Chat
from collab_cli.server.tools.voting import NO_CALL, Ballot, Tally, spelling, vote
from collab_cli.server.writer import Counts, Emit, Options, Piece, Verdict

_BALLOTS = {"low": 3, "normal": 5, "high": 9}
"""The most at each effort, for a method that takes no number of samples."""


@dataclass(frozen=True)
class ToolTurn:
    asker: Asker
    prompter: Prompter
    prompt: Prompt
    """The whole conversation, with its tools."""
    problem: Problem | None
    """The last message as a question, if the method can answer that without the tools' results."""
    options: Options
    footer: bool

    def reply(self, emit: Emit) -> Task[None]:
        if self.options.offer is None:
            yield from self._answer(None, emit)
            return
        tally = yield from self._vote()
        if tally.winner.choice == NO_CALL:
            yield from self._answer(tally, emit)
        else:
            emit(self._calls(tally))

    @property
    def _votes(self) -> bool:
        return self.asker.method.votes

    def _vote(self) -> Task[Tally]:
        """A method that draws no votes takes the model's one reply, and gives it no confidence."""
        settings, counts_samples = self.prompter.settings, "samples" in self.asker.method.settings
        if not self._votes:
            return vote(self.prompter, self.prompt, self.options, 1, "none", greedy_first=False)
        if counts_samples:
            most, rule = settings.samples[-1], settings.stop or "none"
        else:
            most, rule = _BALLOTS[settings.effort], settings.stop or "exact"
        return vote(self.prompter, self.prompt, self.options, most, rule, greedy_first=not counts_samples)

    def _calls(self, tally: Tally) -> Piece:
        winner = tally.winner
        verdict = self._verdict(tally, winner.choice)
        if winner.choice and (verdict.confidence or 0) < (self.asker.trust.min_confidence or 0):
            verdict.abstained, verdict.answer = True, NOT_SURE
            return Piece(0, NOT_SURE + footer_of(verdict) * self.footer, finish="stop", verdict=verdict)
        return replace(winner.reply, verdict=verdict)

    def _verdict(self, tally: Tally, choice: str | None) -> Verdict:
        verdict = Verdict(method=self.asker.method.name, route="tools")
        if self._votes:
            verdict.confidence = verdict.call_confidence = tally.share(choice)
            verdict.votes, verdict.candidates = tally.votes, list(tally.votes)
        return verdict

    def _answer(self, tally: Tally | None, emit: Emit) -> Task[None]:
        """The vote says nothing of whether the answer is right, so it stays out of that confidence."""
        sure_of_none = tally.share(NO_CALL) if tally and self._votes else None

        def with_vote(piece: Piece) -> None:
            if piece.verdict.route != "tools":
                piece.verdict.call_confidence = sure_of_none
            emit(piece)

        problem = self.problem
        if problem:
            problem, _ = yield from route(problem, self.asker.method)
        # Such a long answer is plain chat, which had better know the tools, as to ask for what a call lacks.
        is_chat = problem and problem.long and not problem.corpus and self.asker.method.finds_own_form
        if problem and not is_chat:
            yield from reply_to(self.asker, problem, self.options, self.footer, with_vote)
        else:
            yield from self._words(tally, with_vote)

    def _words(self, tally: Tally | None, emit: Emit) -> Task[None]:
        calls: list[ToolCall] = []

        def with_verdict(piece: Piece) -> None:
            calls.extend(piece.calls)
            piece.verdict = Verdict(method=self.asker.method.name, route="long")
            if piece.finish and calls and tally and self.options.offer:
                # It has come to a call after a long preamble, and is one more ballot.
                late = Ballot(piece, spelling(calls, self.options.offer), tally.winner.rewrite)
                piece.verdict = self._verdict(Tally([*tally.ballots, late]), late.choice)
            emit(piece)

        if tally:
            *_, sampled = [ballot for ballot in tally.ballots if ballot.choice == NO_CALL]
            yield from sampled.rewrite(with_verdict)
        else:
            yield from Chat(self.prompter, self.options, 0, Counts(), with_verdict).write(self.prompt)
