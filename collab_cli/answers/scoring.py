"""Compare a prediction with the accepted answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import normalise

_ALL_OR_NOTHING = {"yes", "no", "noanswer"}


@dataclass(frozen=True, slots=True)
class Score:
    correct: bool
    """The normal forms are equal."""
    f1: float
    contains: bool
    """An accepted answer stands in the prediction as whole tokens."""


def score(prediction: str | None, golds: Sequence[str], kind: Kind) -> Score:
    """Each figure is the best over `golds`. Numbers and letters get no partial credit."""
    given = normalise(prediction or "", kind)
    if not given:
        return Score(correct=False, f1=0.0, contains=False)
    accepted = [form for gold in golds if (form := normalise(gold, kind))]
    correct = given in accepted
    if kind != "text":
        return Score(correct, float(correct), correct)
    f1 = max((_f1(given, gold) for gold in accepted), default=0.0)
    return Score(correct, f1, any(f" {gold} " in f" {given} " for gold in accepted))


def _f1(given: str, gold: str) -> float:
    """Token F1, with HotpotQA's rule that yes and no match exactly or not at all."""
    if given != gold and {given, gold} & _ALL_OR_NOTHING:
        return 0.0
    ours, theirs = Counter(given.split()), Counter(gold.split())
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())
