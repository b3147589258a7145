"""What each method is compared with: another method of its run, or its counterpart in another run."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from collab_cli.analysis import statistics
from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.statistics import Difference, Values
from collab_cli.errors import InputError
from collab_cli.evaluation.records import Manifest, Record


@dataclass(frozen=True)
class Baseline:
    method: str
    correct: Values
    """Its score on each question of the run that is being judged, or NaN."""
    bootstrap: bool

    def difference(self, correct: Values, rows: list[int]) -> Difference | None:
        return statistics.difference(correct[rows], self.correct[rows], self.method, bootstrap=self.bootstrap)


class Pair(BaseModel):
    """A method and its counterpart, on the questions that both scored."""

    baseline: str
    paired: int
    accuracy: float | None
    baseline_accuracy: float | None


class Against(BaseModel):
    """The other run, which holds the baselines."""

    model: str
    data: str
    folders: list[str]
    complete: bool
    n: int
    shared: int
    """How many of its `n` questions this run has too."""
    methods: dict[str, Pair]


def within_run(run: StoredRun, chosen: str | None) -> dict[str, Baseline]:
    methods = run.manifest.methods
    if chosen:
        _require_method(run, chosen)
    names = {name: chosen or _default_baseline(name, run.manifest) for name in methods if name != chosen}
    return {
        name: Baseline(baseline, run.scores.methods[baseline]["correct"], _follows_paper(run))
        for name, baseline in names.items()
        if baseline
    }


def _default_baseline(method: str, manifest: Manifest) -> str | None:
    others = set(manifest.methods) - {method}
    return next((name for name in manifest.definitions[method].baselines if name in others), None)


def _require_method(run: StoredRun, name: str) -> None:
    if name not in run.manifest.methods:
        known = ", ".join(run.manifest.methods)
        raise InputError(f'{run.folders[0]} has no method "{name}"; --baseline takes {known}')


def _follows_paper(run: StoredRun) -> bool:
    """The self-consistency paper takes its p from the bootstrap, so its preset does too."""
    return run.manifest.settings.get("preset") == "self-consistency"


def in_other_run(run: StoredRun, other: StoredRun, chosen: str | None) -> tuple[dict[str, Baseline], Against]:
    if other.manifest.experiment != "eval":
        raise InputError(f"{other.folders[0]} is a study; --against takes a run of `collab eval`")
    shared = _count_shared(run, other)
    bootstrap = _follows_paper(run) and _follows_paper(other)
    baselines = {
        name: Baseline(method, other.scores.correct(method, run.scores.ids), bootstrap)
        for name, method in _counterparts(run, other, chosen).items()
    }
    return baselines, Against(
        model=other.model,
        data=other.manifest.data.name,
        folders=[str(folder) for folder in other.folders],
        complete=not other.gaps,
        n=len(other.scores.ids),
        shared=shared,
        methods={name: _pair(run.scores.methods[name]["correct"], each) for name, each in baselines.items()},
    )


def _count_shared(run: StoredRun, other: StoredRun) -> int:
    """An id is often just a row number, so it is trusted only when the questions agree too."""
    theirs = {row.id: _identity(row) for row in other.stored()}
    both, shared = f"{run.folders[0]} and {other.folders[0]}", 0
    remedy = "run both on the same data, with the same --limit and --seed"
    for row in (row for row in run.stored() if row.id in theirs):
        shared += 1
        for aspect, value in _identity(row).items():
            if value != (their := theirs[row.id][aspect]):
                raise InputError(
                    f'id "{row.id}" means different questions in {both}, which differ in their {aspect}: '
                    f"{value!r:.80} and {their!r:.80}; {remedy}"
                )
    if not shared:
        raise InputError(f"{both} share no questions, as no id is in both; {remedy}")
    return shared


def _identity(row: Record) -> dict[str, object]:
    return {"text": row.question, "choices": row.choices, "gold answers": sorted(set(row.answers))}


def _counterparts(run: StoredRun, other: StoredRun, chosen: str | None) -> dict[str, str]:
    ours, theirs = run.manifest.methods, other.manifest.methods
    if chosen:
        _require_method(other, chosen)
        return dict.fromkeys(ours, chosen)
    if len(ours) == len(theirs) == 1:
        return {ours[0]: theirs[0]}
    if same := {name: name for name in ours if name in theirs}:
        return same
    raise InputError(
        f"{run.folders[0]} ({', '.join(ours)}) and {other.folders[0]} ({', '.join(theirs)}) have no method "
        f"in common; name one of the second run with --baseline"
    )


def _pair(correct: Values, baseline: Baseline) -> Pair:
    both = ~np.isnan(correct + baseline.correct)
    return Pair(
        baseline=baseline.method,
        paired=int(both.sum()),
        accuracy=statistics.mean(correct[both]),
        baseline_accuracy=statistics.mean(baseline.correct[both]),
    )
