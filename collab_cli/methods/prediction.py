"""What we conclude from a trace. This needs no model, so a stored run can be read again."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt

from collab_cli.answers import Kind, extract, vote
from collab_cli.documents import Source
from collab_cli.methods.trace import Output, Reading, Trace

Share = Annotated[float, Field(ge=0, le=1.001)]
"""A sum of 32-bit probabilities can pass 1 by a hair."""


class Prediction(BaseModel):
    prediction: str | None
    confidence: Share | None
    votes: dict[str, NonNegativeInt] = Field(default_factory=dict)
    tie: bool = False
    unparsed: NonNegativeInt = 0
    """Like the next three, a count of outputs."""
    truncated: NonNegativeInt = 0
    forced: NonNegativeInt = 0
    thoughts_cut: NonNegativeInt = 0
    sources: list[Source] = Field(default_factory=list)
    abstained: bool = False


def read_output(output: Output, reading: Reading, kind: Kind, choices: Sequence[str]) -> str | None:
    """A chain that was cut off has an answer only if it stated one: its last number is just a step."""
    if reading == "whole":
        return output.text or None
    if output.forced is not None:
        return extract(f"The answer is {output.forced}", kind, choices)
    cut_chain = reading in ("chain", "vote") and output.finish == "length"
    return extract(output.text, kind, choices, stated=cut_chain)


def predict(trace: Trace, kind: Kind, choices: Sequence[str], pool: bool) -> Prediction:
    if trace.abstained:
        return Prediction(prediction=None, confidence=None, abstained=True)
    outputs, reading = trace.outputs, trace.reading or "answer"
    answers = [read_output(output, reading, kind, choices) for output in outputs]
    result = Prediction(
        prediction=answers[0],
        confidence=outputs[0].probability if reading == "answer" and answers[0] is not None else None,
        unparsed=answers.count(None),
        truncated=sum(output.finish == "length" for output in outputs),
        forced=sum(output.forced is not None for output in outputs),
        thoughts_cut=sum(output.thought_cut for output in outputs),
        sources=trace.sources,
    )
    if reading == "vote":
        tally = vote(answers, kind, pool=pool)
        result.prediction, result.confidence = tally.winner, tally.confidence
        result.votes, result.tie = tally.votes, tally.tie
    return result
