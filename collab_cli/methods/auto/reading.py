"""`auto` with documents."""

from collab_cli.engine.request import Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.passages import best_guess, find, not_found, reading_prompt
from collab_cli.methods.reading.retrieval import two_hop_search
from collab_cli.methods.trace import Trace


def read_as_needed(problem: Problem) -> Task[Trace]:
    passages = find(problem, two_hop_search)
    *tried, answer = yield from best_guess(problem.line_request([reading_prompt(problem, passages)]))
    return (
        not_found(passages, [*tried, answer])
        if tried
        else Trace.of([answer], passages=passages, route="reading")
    )
