"""`auto` for a choice: a decision, and chains of thought where that leaves doubt."""

from contextlib import suppress

import numpy as np

from collab_cli.answers import letter
from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.chains import Chain, chain_request, draw
from collab_cli.methods.choices import decide_choice, trace_of_choice
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Trace
from collab_cli.methods.tuning import SURE_WITHOUT_REASONING

_MOST_CHAINS = {"low": 0, "normal": 3, "high": 8}


def choose(problem: Problem) -> Task[Trace]:
    """The decision is one vote, split by its probabilities. Chains vote until an option leads by a vote."""
    outcome = yield from decide_choice(problem)
    votes = outcome.probabilities
    letters = [letter(index) for index in range(len(votes))]
    chains: list[Chain] = []
    with suppress(TooLongError):
        for count in range(1, _chains_allowed(problem, outcome.confidence) + 1):
            chains = yield from draw(problem, {chain_request: count}, "Reasoning")
            votes = votes + [option == chains[-1].answer(problem) for option in letters]
            second, first = np.sort(votes)[-2:]
            if first - second >= 1:
                break
    trace = trace_of_choice(votes / votes.sum(), outcome.completions)
    trace.outputs += [chain.output for chain in chains]
    trace.completions += [completion for chain in chains for completion in chain.completions]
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
