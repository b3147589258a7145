"""The majority vote. Nothing here depends on the order of the predictions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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


def vote(predictions: Sequence[str | None], kind: Kind, *, pool: bool = True) -> Tally:
    """Count the answers; None is no vote. `pool` counts variant spellings of a free text as one answer."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for prediction, count in Counter(predictions).items():
        if prediction and (form := (kind == "text" and gist(prediction)) or normalise(prediction, kind)):
            as_written = kind == "text" or (kind == "number" and parse_number(form) is None)
            spellings[form][prediction if as_written else form] += count
    shown = {form: min(seen, key=lambda s: (-seen[s], len(s), s)) for form, seen in spellings.items()}
    counts = {form: seen.total() for form, seen in spellings.items()}
    if kind != "choice" and len(counts) > 1 and any(map(is_formula, shown.values())):
        counts = _merged(counts, lambda one, other: same_formula(shown[one], shown[other]))
    if pool and kind == "text":
        keys = {form: _spelling_keys(form) for form in counts}
        counts = _merged(counts, lambda one, other: not keys[one].isdisjoint(keys[other]))
    votes = {shown[form]: counts[form] for form in _ranked(counts)}
    if not votes:
        return Tally(winner=None, votes={}, valid=0, confidence=None, tie=False)
    winner, valid = next(iter(votes)), sum(votes.values())
    return Tally(winner, votes, valid, votes[winner] / valid, list(votes.values()).count(votes[winner]) > 1)


def _ranked(counts: dict[str, int]) -> list[str]:
    return sorted(counts, key=lambda form: (-counts[form], form))


def _merged(counts: dict[str, int], same: Callable[[str, str], bool]) -> dict[str, int]:
    """Each form gives its votes to the commonest one that is the same answer."""
    merged: Counter[str] = Counter()
    for form in _ranked(counts):
        merged[next((head for head in merged if same(form, head)), form)] += counts[form]
    return merged


def _spelling_keys(form: str) -> set[str]:
    """Two spellings share a key if only spacing differs, or doubled letters and y in long words.

    No similarity threshold would do: Austria and Australia are closer than most misspellings.
    """
    plain = _LONG_WORD.sub(lambda word: re.sub(r"(.)\1", r"\1", word[0].replace("y", "i")).upper(), form)
    return {f"{form.replace(' ', '')} {_NUMERAL.findall(form)}", plain}
