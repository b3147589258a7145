"""What we conclude from a trace. This needs no model, so a stored run can be read again."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt

from collab_cli.answers import Kind, extract, vote
from collab_cli.answers.kinds import by_letter
from collab_cli.documents import Quote
from collab_cli.methods.trace import Output, Reading, Trace
from collab_cli.methods.tuning import UNSEEN_WEIGHT

Share = Annotated[float, Field(ge=0, le=1.001)]
"""A sum of 32-bit probabilities can pass 1 by a hair."""
_STEPS = 1000
"""Weights are rounded to thousandths, so that noise in the logits breaks no tie."""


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
    sources: list[Quote] = Field(default_factory=list)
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
    if trace.value is not None:
        return _typed(trace)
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
        if tally.votes and (weights := [output.weight for output in outputs if output.weight is not None]):
            _settle_by_weight(result, weighed_vote(answers, weights, kind, pool))
    return result


def _typed(trace: Trace) -> Prediction:
    """It is as sure as its least sure field."""
    return Prediction(
        prediction=trace.value,
        confidence=min((field.confidence for field in trace.fields.values()), default=None),
        truncated=sum(output.finish == "length" for output in trace.outputs),
        thoughts_cut=sum(output.thought_cut for output in trace.outputs),
        sources=trace.sources,
    )


def weighed_vote(
    answers: Sequence[str | None], weights: Sequence[float], kind: Kind, pool: bool
) -> dict[str, float]:
    """Each answer's total weight, the greatest first."""
    steps = [max(1, round(weight * _STEPS)) for weight in weights]
    tally = vote(answers[: len(steps)], kind, pool=pool, weights=steps)
    return {answer: total / _STEPS for answer, total in tally.weights.items()}


def _settle_by_weight(result: Prediction, totals: dict[str, float]) -> None:
    """An answer that one chain alone gave, among others, is no better than a guess."""
    (winner, first), (_, second), *_ = [*totals.items(), ("", 0.0)]
    result.votes = dict(sorted(result.votes.items(), key=lambda vote: -totals.get(vote[0], 0)))
    result.confidence = first / (sum(totals.values()) + UNSEEN_WEIGHT)
    alone = result.votes.get(winner) == 1 and first <= 1
    result.tie = result.abstained = first == second or (alone and second > 0)
    result.prediction = None if result.tie else winner


def option_probabilities(trace: Trace, found: Prediction, choices: Sequence[str]) -> dict[str, float] | None:
    """Each option's probability, or its share of a vote. None where a method has only one answer to go by."""
    shares = trace.probabilities or [found.votes.get(option, 0) for option in by_letter(choices)]
    if not any(shares):
        return None
    probabilities = dict.fromkeys(choices, 0.0)
    for choice, share in zip(choices, shares, strict=True):
        probabilities[choice] += share / sum(shares)
    return probabilities
