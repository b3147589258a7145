"""Fit a run's confidences to the chance of being right, and find the threshold for a precision."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, get_args

import numpy as np
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.scores import Columns, rated
from collab_cli.analysis.statistics import Values, calibration_error
from collab_cli.answers import Kind
from collab_cli.errors import InputError
from collab_cli.methods.calibration import Calibration, Curve, log_odds

FEWEST_ANSWERS = 30
FEWEST_OF_EACH = 3
ENOUGH_ANSWERS = 300
RISK = 0.05
"""The chance that a threshold is given whose true precision is below the one asked for."""

# Token probabilities still differ near 0 and 1, and shares of a few votes do not.
_MARGINS = (1e-6, 1e-3, 0.1)


class _Test(NamedTuple):
    threshold: float
    right: int
    answered: int
    p: float


@dataclass(frozen=True)
class Fit:
    name: str
    """The method's name in the run, such as `sc@5`."""
    calibration: Calibration
    raw_ece: float | None
    chance_ece: float
    """What a perfect calibration would measure on this few answers."""
    no_threshold: str | None
    """Why, when a precision was asked for and none was found."""


def calibrate(
    run: StoredRun, method: str | None = None, precision: float | None = None
) -> tuple[list[Fit], list[str]]:
    """A fit for each method and kind of question that has enough answers, and why the others have none."""
    if run.manifest.experiment != "eval":
        raise InputError(
            f"{run.folders[0]} is a {run.manifest.experiment} study; pass a run of `collab eval`"
        )
    if run.scores.fields:
        raise InputError(
            f"{run.folders[0]} is a run with a schema, and fields are not calibrated; "
            "use `collab label --checked --precision`"
        )
    fits, skipped = [], []
    kinds = run.scores.groups("kind")
    for name in _methods(run, method):
        for kind, documents in product(get_args(Kind), (False, True)):
            if not (rows := [row for row in kinds.get(kind, ()) if run.scores.open_book[row] == documents]):
                continue
            columns = run.scores.methods[name][rows]
            if reason := _unfit(*rated(columns)):
                skipped.append(f"{name} on {kind} questions{' with documents' * documents}: {reason}")
            else:
                fits.append(_fit(run, name, kind, documents, columns, precision))
    if not fits:
        reason = skipped[0] if skipped else "no answer has a confidence; evaluate origin, collab, sc or auto"
        raise InputError(f"cannot calibrate {run.folders[0]}: {reason}")
    return fits, skipped


def _methods(run: StoredRun, wanted: str | None) -> list[str]:
    """One name for each method that `ask` has: of several sample counts, the largest."""
    manifest, definitions = run.manifest, run.manifest.definitions
    names = [name for name in manifest.methods if wanted in (None, name, definitions[name].family)]
    if not names:
        known = ", ".join(manifest.methods)
        raise InputError(f'{run.folders[0]} has no method "{wanted}"; --method takes {known}')
    names = [name for name in names if definitions[name].reading != "mean"]
    if wanted and not names:
        raise InputError(f"{wanted} is a mean over wordings, not one answer; pick another --method")
    usable = [name for name in names if np.isfinite(run.scores.methods[name]["confidence"]).any()]
    usable.sort(key=lambda name: manifest.samples(name) or 0)
    return list({definitions[name].family: name for name in usable}.values())


def _unfit(confidence: Values, correct: Values) -> str | None:
    right, total = int(correct.sum()), confidence.size
    if total >= FEWEST_ANSWERS and min(right, total - right) >= FEWEST_OF_EACH:
        return None
    return (
        f"the run is too small, with {right} right and {total - right} wrong answers. "
        f"It takes {FEWEST_ANSWERS} that have a gold answer, and {FEWEST_OF_EACH} of each; "
        f"about {ENOUGH_ANSWERS} give a good fit"
    )


def _fit(
    run: StoredRun, name: str, kind: Kind, documents: bool, columns: Columns, precision: float | None
) -> Fit:
    confidence, correct = rated(columns)
    curve = fit_curve(confidence, correct)
    threshold = None if precision is None else find_threshold(confidence, correct, precision)
    scored = np.isfinite(columns["correct"]).sum()
    definition = run.manifest.definitions[name]
    calibration = Calibration(
        models=[model.sha256 for model in run.manifest.models],
        method=definition.family,
        kind=kind,
        documents=documents,
        settings=run.manifest.settings | definition.settings,
        revision=definition.revision,
        prompts=definition.prompts,
        data=run.manifest.data.name,
        n=confidence.size,
        curve=curve,
        ece=calibration_error(_held_out(confidence, correct), correct) or 0,
        precision=None if threshold is None else precision,
        threshold=threshold,
        coverage=None if threshold is None else (confidence >= threshold).sum() / scored,
    )
    return Fit(
        name,
        calibration,
        raw_ece=calibration_error(confidence, correct),
        chance_ece=_chance_error(_apply(curve, confidence)),
        no_threshold=_no_threshold(confidence, correct, precision)
        if precision and threshold is None
        else None,
    )


def fit_curve(confidence: Values, correct: Values) -> Curve:
    curves = [_fit_logistic(confidence, correct, margin) for margin in _MARGINS]
    return min(curves, key=lambda curve: log_loss(correct, _apply(curve, confidence)))


def _fit_logistic(confidence: Values, correct: Values, margin: float) -> Curve:
    odds = np.array([log_odds(value, margin) for value in confidence.tolist()])
    # The default penalty keeps the slope finite when confidence happens to separate a small run perfectly.
    model = LogisticRegression().fit(odds[:, None], correct)
    if model.coef_.item() <= 0:
        # A surer answer is never given a lower chance: a useless confidence gets the plain accuracy.
        return Curve(slope=0, intercept=log_odds(float(correct.mean()), 0), margin=margin)
    return Curve(slope=model.coef_.item(), intercept=model.intercept_.item(), margin=margin)


def _apply(curve: Curve, confidence: Values) -> Values:
    return np.array([curve(value) for value in confidence.tolist()])


def _held_out(confidence: Values, correct: Values) -> Values:
    """Each answer's chance under a curve that was fitted without it."""
    chances = np.empty_like(confidence)
    folds = min(5, int(correct.sum()), int((1 - correct).sum()))
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(confidence, correct):
        chances[test] = _apply(fit_curve(confidence[train], correct[train]), confidence[test])
    return chances


def _chance_error(chances: Values) -> float:
    random = np.random.default_rng(0)
    outcomes = (random.binomial(1, chances).astype(float) for _ in range(50))
    return float(np.mean([calibration_error(chances, outcome) or 0 for outcome in outcomes]))


def find_threshold(confidence: Values, correct: Values, precision: float) -> float | None:
    """The lowest threshold whose answers an exact binomial test shows to be right more than `precision`.

    The candidates share RISK equally (Bonferroni), so the chance that any passes wrongly is at most RISK.
    """
    tests = _test_thresholds(confidence, correct, precision)
    return min((test.threshold for test in tests if test.p <= RISK / len(tests)), default=None)


def _test_thresholds(confidence: Values, correct: Values, precision: float) -> list[_Test]:
    """Test the k surest answers, for values of k that depend on the run's size and not on its answers."""
    count = math.ceil(math.sqrt(confidence.size) / 2)
    # Fewer answers could not pass even if all were right, so testing them would only waste risk.
    fewest = min(math.ceil(math.log(RISK / count, precision)), confidence.size)
    ranked = np.append(np.sort(confidence)[::-1], -np.inf)
    tests = []
    for k in np.unique(np.geomspace(fewest, confidence.size, count).round().astype(int)):
        # Given the next confidence down, those strictly above it are an independent sample, ties or not.
        above = confidence > ranked[k]
        right, answered = int(correct[above].sum()), int(above.sum())
        p = float(stats.binom.sf(right - 1, answered, precision))
        tests.append(_Test(float(confidence[above].min(initial=1)), right, answered, p))
    return tests


def _no_threshold(confidence: Values, correct: Values, precision: float) -> str:
    best = min(_test_thresholds(confidence, correct, precision), key=lambda test: (test.p, not test.answered))
    evidence = f"{best.right} of the surest {best.answered} answers are right"
    if best.right > precision * best.answered:
        return (
            f"the run is too small to guarantee a precision of {precision:g}, though {evidence}; "
            "evaluate more questions or lower --precision"
        )
    return (
        f"only {evidence}, so either the run is too small to show a precision of {precision:g} "
        "or the model does not reach it; evaluate more questions or lower --precision"
    )
