"""From a method's raw outputs to its answer. It needs no model, so a stored run can be read again."""

from collections.abc import Sequence
from dataclasses import dataclass

from collab_cli.answers import Kind, extract, vote
from collab_cli.methods.work import Output

VOTING_ROUTE = "self-consistency"


@dataclass(frozen=True)
class Verdict:
    prediction: str | None
    confidence: float | None
    predictions: list[str | None]
    """Of each output."""
    votes: dict[str, int]
    tie: bool
    unparsed: int
    """Like the next two, a count of outputs."""
    truncated: int
    forced: int


def read_output(output: Output, kind: Kind, choices: Sequence[str], chain: bool) -> str | None:
    """A chain that was cut off has an answer only if it stated one: its last number is just a step."""
    if output.forced is not None:
        return extract(f"The answer is {output.forced}", kind, choices)
    return extract(output.text, kind, choices, stated=chain and output.finish == "length")


def judge(
    method: str, route: str | None, outputs: Sequence[Output], kind: Kind, choices: Sequence[str], pool: bool
) -> Verdict:
    votes = method.partition("@")[0] == "sc" or route == VOTING_ROUTE
    predictions = [read_output(output, kind, choices, chain=votes or method == "cot") for output in outputs]
    counts = (
        predictions.count(None),
        sum(output.finish == "length" for output in outputs),
        sum(output.forced is not None for output in outputs),
    )
    if votes:
        tally = vote(predictions, kind, pool=pool)
        return Verdict(tally.winner, tally.confidence, predictions, tally.votes, tally.tie, *counts)
    known = predictions[0] is not None and method != "paraavg"
    return Verdict(predictions[0], outputs[0].probability if known else None, predictions, {}, False, *counts)
