"""`auto` for what has to be worked out: a sum, or a choice. It spends more while its attempts disagree."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil

import numpy as np

from collab_cli.answers import letter
from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.chains import Chain, chain_request, chat_request, draw, tally_line, trace_of
from collab_cli.methods.choices import decide_choice, trace_of_choice
from collab_cli.methods.prediction import weighed_vote
from collab_cli.methods.problem import Problem
from collab_cli.methods.self_consistency import counts, next_wave
from collab_cli.methods.thoughts import think_until_settled
from collab_cli.methods.trace import Trace
from collab_cli.methods.tuning import SURE_WITHOUT_REASONING, THOUGHT_WEIGHT, VOTES

_MOST_CHAINS = {"low": 0, "normal": 3, "high": 8}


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


def choose(problem: Problem) -> Task[Trace]:
    """The decision is one vote, split by its probabilities. Chains vote until an option leads by a vote."""
    outcome = yield from decide_choice(problem)
    votes = outcome.probabilities
    letters = [letter(index) for index in range(len(votes))]
    chains: list[Chain] = []
    with suppress(TooLongError):
        for count in range(1, _chains_allowed(problem, outcome.confidence) + 1):
            chains = yield from draw(problem, {chain_request: count}, "Reasoning")
            answer = chains[-1].answer(problem)
            votes = votes + [option == answer for option in letters]
            second, first = np.sort(votes)[-2:]
            if first - second >= 1:
                break
    trace = trace_of_choice(votes / votes.sum(), outcome.completions)
    reasoning = trace_of(chains)
    trace.outputs += reasoning.outputs
    trace.completions += reasoning.completions
    return trace.replace(route="decision and reasoning" if chains else "decision")


def _chains_allowed(problem: Problem, confidence: float) -> int:
    """Only a model that can think is known to gain by reasoning, and labels are wanted quickly."""
    settings = problem.settings
    if problem.question.labels:
        return 0
    if settings.think:
        return max(1, _MOST_CHAINS[settings.effort])
    in_doubt = confidence < SURE_WITHOUT_REASONING
    return _MOST_CHAINS[settings.effort] if in_doubt and problem.prompter.can_add_thought else 0
