"""The majority vote. Nothing here depends on the order of the predictions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import fsum, inf
from typing import NamedTuple

from collab_cli.answers.formulas import is_formula, same_formula
from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import gist, normalise
from collab_cli.answers.numbers import parse_number

# Shorter words that differ by a letter are often different names: Paterson and Patterson.
_LONG_WORD = re.compile(r"\b(?![ivxlcdm]+\b)[^\W\d]{9,}\b")
_NUMERAL = re.compile(r"\d+|\b[ivxlcdm]+\b")


@dataclass(frozen=True, slots=True)
class Tally:
    winner: str | None
    votes: dict[str, int]
    """Each answer under its commonest spelling, most votes first."""
    valid: int
    confidence: float | None
    """Votes for the winner / valid answers."""
    tie: bool
    """Another answer has as many votes as the winner, whose normal form sorts first."""
    weights: dict[str, float] = field(default_factory=dict)
    """In a weighted vote, each answer's sum. It decides the order, the winner, the confidence and a tie."""


def vote(
    predictions: Sequence[str | None],
    kind: Kind,
    *,
    pool: bool = True,
    weights: Sequence[float] | None = None,
) -> Tally:
    """Count the answers; None is no vote. `pool` counts variant spellings of a free text as one answer.

    `weights` says what each prediction counts for.
    """
    ballots = _ballots_by_form(predictions, [1] * len(predictions) if weights is None else weights, kind)
    shown = {form: _commonest_spelling(cast) for form, cast in ballots.items()}
    if kind != "choice" and len(ballots) > 1 and any(map(is_formula, shown.values())):
        ballots = _merged(ballots, lambda one, other: same_formula(shown[one], shown[other]))
    if pool and kind == "text":
        keys = {form: _spelling_keys(form) for form in ballots}
        ballots = _merged(ballots, lambda one, other: not keys[one].isdisjoint(keys[other]))
    if not ballots:
        return Tally(winner=None, votes={}, valid=0, confidence=None, tie=False)
    ranked = {shown[form]: ballots[form] for form in _ranked(ballots)}
    sums = {answer: _sum(cast) for answer, cast in ranked.items()}
    winner, total = next(iter(ranked)), fsum(sums.values())
    return Tally(
        winner=winner,
        votes={answer: len(cast) for answer, cast in ranked.items()},
        valid=sum(map(len, ranked.values())),
        confidence=sums[winner] / total if total else 0.0,
        tie=list(sums.values()).count(sums[winner]) > 1,
        weights={} if weights is None else sums,
    )


class _Ballot(NamedTuple):
    spelling: str
    weight: float


_Ballots = dict[str, list[_Ballot]]
"""By normal form."""


def _ballots_by_form(predictions: Sequence[str | None], weights: Sequence[float], kind: Kind) -> _Ballots:
    if len(weights) != len(predictions) or not all(0 <= weight < inf for weight in weights):
        raise ValueError("a vote takes one weight of 0 or more for each prediction")
    forms = {
        each: (kind == "text" and gist(each)) or normalise(each, kind) for each in {*predictions} if each
    }
    ballots: _Ballots = defaultdict(list)
    for prediction, weight in zip(predictions, weights, strict=True):
        if prediction and forms[prediction]:
            form = forms[prediction]
            as_written = kind == "text" or (kind == "number" and parse_number(form) is None)
            ballots[form].append(_Ballot(prediction if as_written else form, weight))
    return ballots


def _sum(ballots: Iterable[_Ballot]) -> float:
    """Exact, so that the order of the ballots cannot break a tie."""
    return fsum(ballot.weight for ballot in ballots)


def _commonest_spelling(ballots: list[_Ballot]) -> str:
    spellings = {ballot.spelling for ballot in ballots}
    sums = {each: _sum(ballot for ballot in ballots if ballot.spelling == each) for each in spellings}
    return min(sums, key=lambda spelling: (-sums[spelling], len(spelling), spelling))


def _ranked(ballots: _Ballots) -> list[str]:
    return sorted(ballots, key=lambda form: (-_sum(ballots[form]), form))


def _merged(ballots: _Ballots, same: Callable[[str, str], bool]) -> _Ballots:
    """Each form gives its ballots to the commonest one that is the same answer."""
    merged: _Ballots = defaultdict(list)
    for form in _ranked(ballots):
        merged[next((head for head in merged if same(form, head)), form)] += ballots[form]
    return merged


def _spelling_keys(form: str) -> set[str]:
    """Two spellings share a key if only spacing differs, or doubled letters and y in long words.

    No similarity threshold would do: Austria and Australia are closer than most misspellings.
    """
    plain = _LONG_WORD.sub(lambda word: re.sub(r"(.)\1", r"\1", word[0].replace("y", "i")).upper(), form)
    return {f"{form.replace(' ', '')} {_NUMERAL.findall(form)}", plain}
