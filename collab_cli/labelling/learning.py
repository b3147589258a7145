"""Learning a field's options from checked rows.

Two ridge regressions are fitted, one to the model's hidden state and one to the letter sequences of the text.
Their scores for rows that they did not see decide how they are blended with the model's own probabilities,
and with how like each option's name the text is spelled.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler, normalize

from collab_cli.labelling.store import digest

Matrix = NDArray[np.float64]
Indices = NDArray[np.intp]

MOST_EXAMPLES = 2000
"""Fitting takes time by the cube of their number."""
_FOLDS = 10
_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_LEAST_PROBABILITY = 1e-4
_DOUBT = 0.05
"""Labels change only if luck would give so many more mended rows than spoilt ones less often than this."""
_UNLIKE = 0.001
"""The p below which checked rows are taken to have been picked, and not drawn."""
_UNTAUGHT = np.array([1.0, 0.0, 0.0, 0.0, 0.0])
"""The weights of the model, the names, the options' frequency and the two regressions, with no examples."""
_PULL = np.array([1.0, 0.02, 1.0, 0.02, 0.02])
"""How hard each weight is held there. The logarithms among the five range far more widely than the rest."""


class Example(NamedTuple):
    text: str
    probabilities: NDArray[np.float32]
    state: NDArray[np.float16]
    answer: int
    """The right option, or the model's for a row that was not checked."""


class Choice(NamedTuple):
    option: int
    confidence: float


class _Rows(NamedTuple):
    """What a head knows of some texts."""

    probabilities: Matrix
    names: Matrix
    """How like each option's name each is spelled."""
    likeness: Matrix
    """By state and by letters, a row for each text and a column for each example."""

    def part(self, texts: Indices, examples: Indices) -> "_Rows":
        return _Rows(self.probabilities[texts], self.names[texts], self.likeness[:, texts][:, :, examples])


class _Likeness:
    """How like some examples a text is, by the model's state and by its letters. It knows no answers."""

    def __init__(self, examples: Sequence[Example], names: Sequence[str]) -> None:
        self._scaler = StandardScaler().fit(_states(examples))
        self._letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        self._spellings = self._letters.fit_transform(one.text for one in examples)
        self._names = self._letters.transform(re.sub(r"[\W_]+", " ", name) for name in names)
        self._states = normalize(self._scaler.transform(_states(examples)))

    def __call__(self, others: Sequence[Example]) -> _Rows:
        cosines = normalize(self._scaler.transform(_states(others))) @ self._states.T
        spellings = self._letters.transform(one.text for one in others)
        likeness = np.stack([np.exp(cosines - 1), (spellings @ self._spellings.T).toarray()])
        return _Rows(_probabilities(others), (spellings @ self._names.T).toarray(), likeness)


@dataclass(frozen=True)
class _Head:
    coefficients: Matrix
    """For each regression, a row for each example and a column for each option."""
    frequency: Matrix
    weights: Matrix
    changes_labels: bool
    untaught: NDArray[np.bool_]
    """The options of which the examples tell nothing. A row that the model gives one of them keeps it."""

    def choose(self, rows: _Rows) -> list[Choice]:
        evidence = _evidence(rows, self.frequency, rows.likeness @ self.coefficients)
        blended = special.softmax(evidence @ self.weights, axis=1)
        own = rows.probabilities.argmax(axis=1)
        options = np.where(self.untaught[own] | (not self.changes_labels), own, blended.argmax(axis=1))
        return [Choice(int(option), float(row[option])) for option, row in zip(options, blended, strict=True)]


class Learned:
    def __init__(
        self, names: Sequence[str], examples: Sequence[Example], unchecked: Sequence[Example] = ()
    ) -> None:
        """`names` describe the options.

        If the examples are unlike the table's `unchecked` rows, those hold the model's labels in place.
        """
        checked = list({one.text: one for one in reversed(examples)}.values())
        self.picked = bool(unchecked) and _are_unlike(checked, unchecked)
        distinct = {one.text: one for one in [*(unchecked if self.picked else ()), *checked]}
        shuffled = sorted(distinct.values(), key=lambda one: digest(one.text))
        taught, spare = shuffled[:MOST_EXAMPLES], shuffled[MOST_EXAMPLES:]
        self._likeness = _Likeness(taught, names)
        rows = self._likeness(taught)
        answers = np.array([one.answer for one in taught])
        self._head = _fit(rows, answers, is_sample=not unchecked)
        self.held_out = dict(zip((one.text for one in spare), self.choose(spare), strict=True))
        """For each example's text, the choice of a head that was fitted and blended without it."""
        folds = np.arange(len(taught)) % _FOLDS
        for fold in np.unique(folds):
            test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            head = _fit(rows.part(train, train), answers[train], is_sample=not unchecked)
            choices = head.choose(rows.part(test, train))
            self.held_out.update(zip((taught[index].text for index in test), choices, strict=True))

    @property
    def changes_labels(self) -> bool:
        return self._head.changes_labels

    def choose(self, rows: Sequence[Example]) -> list[Choice]:
        return self._head.choose(self._likeness(rows)) if rows else []


def _fit(rows: _Rows, answers: Indices, is_sample: bool) -> _Head:
    """Only a random sample can show that the model is wrong to give an option that no example has."""
    probabilities, _, likeness = rows
    count, options = probabilities.shape
    targets = np.eye(options)[answers]
    given_wrongly = np.isin(np.arange(options), probabilities.argmax(axis=1)) & is_sample
    untaught = ~targets.any(axis=0) & ~given_wrongly
    if count < 2:
        return _Head(np.zeros((len(likeness), count, options)), np.ones(options), _UNTAUGHT, False, untaught)
    frequency = targets.sum(axis=0) + 1
    coefficients, scores = zip(*(_ridge(kernel, targets) for kernel in likeness), strict=True)
    evidence = _evidence(rows, frequency - targets, np.stack(scores))
    weights = _blend(evidence, targets)
    before, after = probabilities.argmax(axis=1) == answers, (evidence @ weights).argmax(axis=1) == answers
    mended, changed = int((after & ~before).sum()), int((after != before).sum())
    helps = stats.binom.sf(mended - 1, changed, 0.5) < _DOUBT
    return _Head(np.stack(coefficients), frequency, weights, bool(helps), untaught)


def _ridge(kernel: Matrix, targets: Matrix) -> tuple[Matrix, Matrix]:
    """Its coefficients, and each example's scores with that example left out, at the penalty that suits."""
    values, vectors = np.linalg.eigh(kernel)
    projected, fits = vectors.T @ targets, []
    for penalty in _PENALTIES:
        coefficients = (vectors / (values + penalty)) @ projected
        errors = coefficients / (vectors**2 @ (1 / (values + penalty)))[:, None]
        fits.append((float((errors**2).sum()), coefficients, targets - errors))
    return min(fits, key=lambda fit: fit[0])[1:]


def _evidence(rows: _Rows, frequency: Matrix, scores: Matrix) -> Matrix:
    """For each row and option, the five things that are blended."""
    parts = np.log(rows.probabilities + _LEAST_PROBABILITY), rows.names, np.log(frequency), *scores
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def _blend(evidence: Matrix, targets: Matrix) -> Matrix:
    """The weights that make the right options likeliest. None is negative."""

    def loss(weights: Matrix) -> tuple[float, Matrix]:
        logs, moved = special.log_softmax(evidence @ weights, axis=1), weights - _UNTAUGHT
        slope = np.einsum("ro,row->w", np.exp(logs) - targets, evidence)
        return float(-(logs * targets).sum() + _PULL @ moved**2), slope + 2 * _PULL * moved

    weights: Matrix = optimize.minimize(loss, _UNTAUGHT, jac=True, bounds=[(0, None)] * len(_UNTAUGHT)).x
    return weights


def _are_unlike(checked: Sequence[Example], unchecked: Sequence[Example]) -> bool:
    """Whether the rows seem picked for their confidence, their label, or for being mistakes."""
    ours, theirs = _probabilities(checked), _probabilities(unchecked)
    counts = np.array([np.bincount(one.argmax(axis=1), minlength=ours.shape[1]) for one in (ours, theirs)])
    answers = np.array([one.answer for one in checked])
    if len(set(answers)) == 1 or not (ours.argmax(axis=1) == answers).any():
        return True
    by_label = stats.chi2_contingency(counts[:, counts.any(axis=0)]).pvalue
    by_confidence = stats.ks_2samp(ours.max(axis=1), theirs.max(axis=1), method="asymp").pvalue
    return bool(by_label < _UNLIKE or by_confidence < _UNLIKE)


def _states(examples: Sequence[Example]) -> Matrix:
    return np.array([one.state for one in examples], np.float64)


def _probabilities(examples: Sequence[Example]) -> Matrix:
    return np.array([one.probabilities for one in examples], np.float64)
