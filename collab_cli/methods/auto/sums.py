"""A sum over numbers from the documents. It is worked out by a vote, with the passages in view."""

import re
from collections.abc import Sequence

from collab_cli.answers import extract
from collab_cli.documents import Passage
from collab_cli.engine.request import Task
from collab_cli.methods.auto.reasoning import reason
from collab_cli.methods.prediction import predict, read_output
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import MOST_SOURCES, support, without_list_mark
from collab_cli.methods.reading.open_book import open_book
from collab_cli.methods.trace import Trace

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def work_out(problem: Problem, passages: Sequence[Passage], refused: Sequence[str]) -> Task[Trace]:
    """Its sources hold the numbers that the winning chain used. Without any, the result is a guess."""
    trace = yield from reason(open_book(problem, passages))
    result = predict(trace, "number", (), problem.settings.pool).prediction
    # Chains that only look a number up would bring back one from the wrong row.
    if not result or any(result == extract(text, "number") for text in refused):
        return trace
    chain = next((one.text for one in trace.outputs if read_output(one, "vote", "number", ()) == result), "")
    numbers = _NUMBER.findall(" ".join(map(without_list_mark, chain.splitlines())))
    used = (number for number in dict.fromkeys(numbers) if extract(number, "number") != result)
    sources = (source for number in used for source in support(number, problem.sought, passages)[:1])
    return trace.replace(sources=list(dict.fromkeys(sources))[:MOST_SOURCES])
