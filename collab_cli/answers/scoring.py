"""Compare a prediction with the accepted answers."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from collab_cli.answers.formulas import compact, is_formula, same_formula
from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import gist, normalise

_ALL_OR_NOTHING = {"yes", "no", "noanswer"}
_VERDICTS = {"true": "yes", "false": "no"}
_HYPHEN = re.compile(r"(?<=[^\W\d]{2})[-‐–](?=[^\W\d]{2})")
# Only a gold answer that is one letter shows that "B. iron" names an option and not a person.
_LETTERED = re.compile(r"([A-Z])(?:[.:]| [-–—]) (?![A-Z]\.|coli)(?!.*\b[A-Z][.)] )")


@dataclass(frozen=True, slots=True)
class Score:
    correct: bool
    """The normal forms are equal, or the formulas have the same value."""
    f1: float
    contains: bool
    """An accepted answer stands in the prediction as whole tokens."""


def score(prediction: str | None, golds: Sequence[str], kind: Kind) -> Score:
    """Each figure is the best over `golds`. Numbers, letters and formulas get no partial credit."""
    if not prediction or not (given := normalise(prediction, kind)):
        return Score(correct=False, f1=0.0, contains=False)
    accepted = {form: gold for gold in golds if (form := normalise(gold, kind))}
    if given in accepted or (kind != "choice" and _means_one_of(prediction, accepted.values(), kind)):
        return Score(correct=True, f1=1.0, contains=True)
    if kind != "text" or is_formula(prediction):
        return Score(correct=False, f1=0.0, contains=False)
    f1 = max((_f1(given, form) for form in accepted), default=0.0)
    contains = any(
        _holds_formula(prediction, form) if is_formula(gold) else f" {form} " in f" {given} "
        for form, gold in accepted.items()
    )
    return Score(False, f1, contains)


def _means_one_of(prediction: str, golds: Collection[str], kind: Kind) -> bool:
    lettered = _LETTERED.match(prediction)
    meant = lettered[1] if lettered else gist(prediction) or (prediction if kind == "text" else None)
    if meant and _loose(meant) in map(_loose, golds):
        return True
    return any(same_formula(prediction, gold) for gold in golds)


def _loose(answer: str) -> str:
    """The normal form in which a hyphen between words is a space, and "true" is "yes"."""
    form = normalise(_HYPHEN.sub(" ", answer), "text")
    return _VERDICTS.get(form, form)


def _holds_formula(text: str, form: str) -> bool:
    spaced = " ?".join(map(re.escape, form))
    return bool(re.search(rf"(?<![\w^+-]){spaced}(?![\w^+-])", " ".join(map(compact, text.split()))))


def _f1(given: str, gold: str) -> float:
    """Token F1, with HotpotQA's rule that yes and no match exactly or not at all."""
    if given != gold and {given, gold} & _ALL_OR_NOTHING:
        return 0.0
    ours, theirs = Counter(given.split()), Counter(gold.split())
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())
