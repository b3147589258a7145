"""`auto` for a problem to work out: two attempts, more when they disagree, and thought when they still do."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil

from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.chains import Chain, chain_request, chat_request, draw, tally_line, trace_of
from collab_cli.methods.prediction import weighed_vote
from collab_cli.methods.problem import Problem
from collab_cli.methods.self_consistency import counts, next_wave
from collab_cli.methods.thoughts import think_until_settled
from collab_cli.methods.trace import Trace
from collab_cli.methods.tuning import THOUGHT_WEIGHT, VOTES


def reason(problem: Problem) -> Task[Trace]:
    """The first attempt is the plain chat answer, so it takes other chains' agreement to overrule that."""
    effort = VOTES[problem.settings.effort]
    thoughts = effort.thoughts if problem.prompter.can_add_thought else 0
    most = effort.chains if thoughts or problem.settings.think else effort.chains_if_no_thought
    votes: list[Chain] = []
    while wave := _next_wave(problem, votes, most - len(votes), effort.lead):
        end = len(votes) + wave
        chains = yield from draw(problem, {chat_request: 1, chain_request: end - 1}, "Reasoning", most - end)
        votes = [_weighed(chain, chain.sureness) for chain in chains]
    with suppress(TooLongError):
        for index in range(thoughts):
            if _lead(problem, votes) >= effort.lead:
                break
            stage = tally_line(problem, "Thinking", [vote.answer(problem) for vote in votes])
            votes.append(_weighed((yield from think_until_settled(problem, index, stage)), THOUGHT_WEIGHT))
    return trace_of(votes).replace(route="self-consistency", reading="vote")


def _next_wave(problem: Problem, votes: Sequence[Chain], left: int, lead: float) -> int:
    """The fewest further chains that could settle the vote."""
    if problem.settings.stop:
        return next_wave(counts(problem, votes), left, problem.settings.stop)
    return min(left, max(0, ceil(lead - _lead(problem, votes))))


def _lead(problem: Problem, votes: Sequence[Chain]) -> float:
    answers, weights = [one.answer(problem) for one in votes], [one.output.weight or 0 for one in votes]
    totals = weighed_vote(answers, weights, problem.question.kind, problem.settings.pool)
    first, second, *_ = [*totals.values(), 0, 0]
    return first - second


def _weighed(chain: Chain, weight: float) -> Chain:
    """A copy, since `sc` counts the same chains equally."""
    return Chain(chain.output.model_copy(update={"weight": weight}), chain.completions)
