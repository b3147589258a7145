"""The majority vote. Nothing here depends on the order of the predictions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from collab_cli.answers.formulas import is_formula, same_formula
from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import gist, normalise
from collab_cli.answers.numbers import parse_number

# Shorter words that differ by a letter are often different names: Paterson and Patterson.
_LONG_WORD = 9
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
        counts = _by_value(counts, shown)
    if pool and kind == "text":
        counts = _pooled(counts)
    votes = {shown[form]: counts[form] for form in _ranked(counts)}
    if not votes:
        return Tally(winner=None, votes={}, valid=0, confidence=None, tie=False)
    winner, valid = next(iter(votes)), sum(votes.values())
    return Tally(winner, votes, valid, votes[winner] / valid, list(votes.values()).count(votes[winner]) > 1)


def _ranked(counts: dict[str, int]) -> list[str]:
    return sorted(counts, key=lambda form: (-counts[form], form))


def _by_value(counts: dict[str, int], shown: dict[str, str]) -> dict[str, int]:
    """Each form gives its votes to the commonest one that is the same formula."""
    grouped: Counter[str] = Counter()
    for form in _ranked(counts):
        head = next((head for head in grouped if same_formula(shown[form], shown[head])), form)
        grouped[head] += counts[form]
    return grouped


def _pooled(counts: dict[str, int]) -> dict[str, int]:
    """Each form gives its votes to the commonest form of which it is a spelling."""
    pooled: Counter[str] = Counter()
    unspaced: dict[str, str] = {}
    for form in _ranked(counts):
        letters = form.replace(" ", "")
        near = process.extract_iter(letters, unspaced, scorer=Levenshtein.distance, score_cutoff=1)
        head = next((head for _, _, head in near if _same_answer(head, form)), form)
        pooled[head] += counts[form]
        unspaced.setdefault(head, letters)
    return pooled


def _same_answer(one: str, other: str) -> bool:
    """Only spacing differs, or one doubled letter or y in a long word.

    No similarity threshold would do: Austria and Australia are closer than most misspellings.
    """
    if _NUMERAL.findall(one) != _NUMERAL.findall(other):
        return False
    if one.replace(" ", "") == other.replace(" ", ""):
        return True
    short, long = sorted((one, other), key=len)
    if Levenshtein.distance(short, long, score_cutoff=1) > 1:
        return False
    (edit,) = Levenshtein.editops(short, long, score_hint=1)
    at = edit.dest_pos
    word = short[:at].rpartition(" ")[2] + short[at:].partition(" ")[0]
    if len(word) < _LONG_WORD or not word.isalpha():
        return False
    if edit.tag == "replace":
        return {short[at], long[at]} == {"i", "y"}
    return long[at] in long[at - 1 : at] + long[at + 1 : at + 2]
