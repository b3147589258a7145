"""A method's turn in a chat that is more than a question: a vote on calls, and with none, an answer."""

from collections.abc import Callable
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
from collab_cli.server.tools.calls import without_calls
from collab_cli.server.tools.need import is_needed
from collab_cli.server.tools.offer import Offer
from collab_cli.server.tools.voting import NO_CALL, Ballot, Tally, spelling, vote
from collab_cli.server.writer import Counts, Emit, Options, Piece, Verdict

_CALLS_ROUTE = "tools"


@dataclass(frozen=True)
class Turn:
    asker: Asker
    prompter: Prompter
    prompt_for: Callable[[Options], Prompt]
    """The whole conversation, with the tools that the options offer."""
    problem: Problem | None
    """The last message as a question, if the method can answer that by itself."""
    options: Options
    footer: bool

    def reply(self, emit: Emit) -> Task[None]:
        tally = None
        if self.options.offer and (yield from self._may_call(self.options.offer)):
            tally = yield from vote(
                self.prompter, self.prompt_for(self.options), self.options, self.asker.method
            )
        if tally and tally.winner:
            emit(self._calls(tally, tally.winner))
        else:
            yield from self._answer(tally, emit)

    def _may_call(self, offer: Offer) -> Task[bool]:
        """`auto` first decides whether any tool is of use, unless results have begun to come in."""
        if offer.required or not self.problem or not self.asker.method.finds_own_form:
            return True
        return (yield from is_needed(self.problem, offer.tools))

    def _calls(self, tally: Tally, winner: Ballot) -> Piece:
        verdict = self._verdict(tally, winner.choice)
        if winner.choice and (verdict.confidence or 0) < (self.asker.trust.min_confidence or 0):
            verdict.abstained, verdict.answer = True, NOT_SURE
            if self.options.schema:
                return Piece(0, finish="stop", verdict=verdict, refusal=NOT_SURE)
            return Piece(0, NOT_SURE + footer_of(verdict) * self.footer, finish="stop", verdict=verdict)
        return replace(winner.reply, verdict=verdict)

    def _verdict(self, tally: Tally, choice: str | None) -> Verdict:
        """A method that draws no votes takes the model's one reply, and gives it no confidence."""
        verdict = Verdict(method=self.asker.method.name, route=_CALLS_ROUTE)
        if self.asker.method.votes:
            verdict.confidence = verdict.call_confidence = tally.share(choice)
            verdict.votes, verdict.candidates = tally.votes, list(tally.votes)
        return verdict

    def _answer(self, tally: Tally | None, emit: Emit) -> Task[None]:
        """The vote says nothing of whether the answer is right, so it stays out of that confidence."""

        def with_vote(piece: Piece) -> None:
            if tally and piece.finish and piece.verdict.route != _CALLS_ROUTE:
                piece.verdict.call_confidence = self._verdict(tally, NO_CALL).call_confidence
            emit(piece)

        problem, method = self.problem, self.asker.method
        if problem:
            problem, _ = yield from route(problem, method)
        # Such a long answer is plain chat, which had better know the tools, as to ask for what a call lacks.
        is_chat = problem and problem.long and not problem.corpus and method.finds_own_form
        if problem and not is_chat:
            yield from reply_to(self.asker, problem, self.options, self.footer, with_vote)
        else:
            yield from self._words(tally, with_vote)

    def _words(self, tally: Tally | None, emit: Emit) -> Task[None]:
        """A ballot for no call, written to its end. If there is none, the model is shown no tools."""
        calls: list[ToolCall] = []
        in_words = [ballot for ballot in tally.ballots if ballot.choice == NO_CALL] if tally else []

        def with_verdict(piece: Piece) -> None:
            calls.extend(piece.calls)
            piece.verdict.method, piece.verdict.route = self.asker.method.name, "long"
            if piece.finish and calls and tally and self.options.offer:
                # It has come to a call after a long preamble, and is one more ballot.
                late = replace(in_words[-1], choice=spelling(calls, self.options.offer))
                piece.verdict = self._verdict(Tally([*tally.ballots, late]), late.choice)
            emit(piece)

        if in_words:
            yield from in_words[-1].rewrite(with_verdict)
        else:
            options = without_calls(self.options, self.prompter.template)
            yield from Chat(self.prompter, options, 0, Counts(), with_verdict).write(self.prompt_for(options))
