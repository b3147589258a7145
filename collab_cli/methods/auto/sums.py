"""A sum over numbers from the documents. It is worked out by a vote, with the passages in view."""

import re
from collections.abc import Sequence

from collab_cli.answers import extract
from collab_cli.answers.equations import slips
from collab_cli.answers.numbers import spell
from collab_cli.documents import Passage
from collab_cli.engine.request import Task
from collab_cli.methods.auto.reasoning import reason
from collab_cli.methods.prediction import predict, read_output
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import support, without_list_mark
from collab_cli.methods.reading.open_book import open_book
from collab_cli.methods.trace import Output, Trace

_MOST_SOURCES = 10
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def work_out(problem: Problem, passages: Sequence[Passage], refused: Sequence[str]) -> Task[Trace]:
    """Its sources hold the numbers that the winning chain used. Without any, the result is a guess."""
    trace = yield from reason(open_book(problem, passages))
    trace = trace.replace(outputs=[_checked(output) for output in trace.outputs])
    result = predict(trace, "number", (), problem.settings.pool).prediction
    # Chains that only look a number up would bring back one from the wrong row.
    if not result or any(result == extract(text, "number") for text in refused):
        return trace
    chain = next((one.text for one in trace.outputs if read_output(one, "vote", "number", ()) == result), "")
    numbers = _NUMBER.findall(" ".join(map(without_list_mark, chain.splitlines())))
    used = (number for number in dict.fromkeys(numbers) if extract(number, "number") != result)
    # The sentence that shares most with the chain is likeliest to be where it took the number from.
    sources = (source for number in used for source in support(number, chain, passages)[:1])
    return trace.replace(sources=list(dict.fromkeys(sources))[:_MOST_SOURCES])


def _checked(output: Output) -> Output:
    """Chains that agree can all add up wrongly. A slip in the last step is mended, and any other is fatal."""
    wrong = set(slips(output.text))
    if not wrong:
        return output
    stated, right = wrong.pop()
    is_last = not wrong and spell(stated) == read_output(output, "vote", "number", ())
    mended = f"{output.text}\n\nThe answer is {spell(right)}." if is_last else ""
    return output.model_copy(update={"text": mended, "forced": None})
