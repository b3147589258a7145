"""The figures of one `eval` run. `Summary` is what `--json` prints."""

import re
from collections.abc import Collection

import numpy as np
from pydantic import BaseModel, JsonValue

from collab_cli.analysis import statistics
from collab_cli.analysis.runs import Run
from collab_cli.analysis.scores import Columns, Scores, rated
from collab_cli.analysis.statistics import Difference, Interval
from collab_cli.data.split import mmlu_half
from collab_cli.errors import InputError
from collab_cli.evaluation.records import Usage

MOST_GROUPS = 500

_BASELINES = {
    "paraavg": ("origin",),
    "collab": ("origin",),
    "auto": ("origin", "cot", "direct"),
    "cot": ("direct",),
    "sc": ("cot",),
}


class Figures(BaseModel):
    """One method on one set of questions."""

    accuracy: float | None
    ci95: Interval | None
    f1: float | None
    contains: float | None
    unparsed: int
    truncated: int
    forced: int
    ties: int
    pearson: float | None
    auroc: float | None
    ece: float | None
    tokens: int
    tokens_per_question: float | None
    versus: Difference | None


class Group(BaseModel):
    n: int
    scored: int
    """The questions behind each accuracy: those that have a gold answer and did not fail."""
    methods: dict[str, Figures]


class SubjectGain(BaseModel):
    half: str
    n: int
    gain: float


class SplitCheck(BaseModel):
    """How well each subject's gain of `cot` over `direct` tells the reasoning half from the other."""

    auc: float
    subjects: dict[str, SubjectGain]


class Outline(BaseModel):
    """What is said of any run, be it an evaluation or a study."""

    n: int
    scored: int
    failed: int
    usage: Usage
    model: str
    data: str
    folders: list[str]
    settings: dict[str, JsonValue]
    complete: bool


class Summary(Group, Outline):
    halves: dict[str, Group] | None
    split: SplitCheck | None
    by: str | None
    groups: dict[str, Group] | None


def outline(run: Run) -> Outline:
    scores = run.scores
    return Outline(
        n=len(scores.ids),
        scored=_scored(scores.methods),
        failed=len(scores.errors),
        usage=scores.usage,
        model=run.model,
        data=run.manifest.data.name,
        folders=[str(folder) for folder in run.folders],
        settings=run.manifest.settings,
        complete=not run.gaps,
    )


def summarise(run: Run, baseline: str | None = None, by: str | None = None) -> Summary:
    scores = run.scores
    baselines = _baselines(run, baseline)
    label = _label(run, by) if by else None
    halves = {half: _group(scores, rows, baselines) for half, rows in _halves(scores).items()}
    return Summary(
        **dict(outline(run)),
        methods=_group(scores, list(range(len(scores.ids))), baselines).methods,
        halves=halves or None,
        split=_check_split(scores) if halves else None,
        by=label,
        groups=_breakdown(scores, label, baselines) if label else None,
    )


def _baselines(run: Run, chosen: str | None) -> dict[str, str]:
    methods = run.manifest.methods
    if chosen is None:
        found = {name: _default_baseline(name, methods) for name in methods}
        return {name: baseline for name, baseline in found.items() if baseline}
    if chosen not in methods:
        raise InputError(f'{run.folders[0]} has no method "{chosen}"; --baseline takes {", ".join(methods)}')
    return {name: chosen for name in methods if name != chosen}


def _default_baseline(method: str, present: Collection[str]) -> str | None:
    return next((name for name in _BASELINES.get(method.partition("@")[0], ()) if name in present), None)


def _label(run: Run, by: str) -> str:
    names = sorted({name for labels in run.scores.labels for name in labels})
    if by in names or not names:
        return by
    for name in names:
        if name.casefold() == by.casefold():
            return name
    raise InputError(f'{run.folders[0]} has no column "{by}"; --by takes {", ".join(names)}')


def _breakdown(scores: Scores, label: str, baselines: dict[str, str]) -> dict[str, Group]:
    groups = scores.groups(label)
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f'column "{label}" has {len(groups):,} different values; --by takes at most {MOST_GROUPS}'
        )
    return {value: _group(scores, groups[value], baselines) for value in sorted(groups, key=_natural)}


def _natural(value: str) -> tuple[bool, str]:
    """Level 2 before level 10, and the rows with no value last."""
    return not value, re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())


def _group(scores: Scores, rows: list[int], baselines: dict[str, str]) -> Group:
    methods = {name: columns[rows] for name, columns in scores.methods.items()}
    versus = {
        name: statistics.difference(methods[name]["correct"], methods[other]["correct"], other)
        for name, other in baselines.items()
    }
    return Group(
        n=len(rows),
        scored=_scored(methods),
        methods={name: _figures(columns, versus.get(name)) for name, columns in methods.items()},
    )


def _scored(methods: dict[str, Columns]) -> int:
    return max((int(np.isfinite(columns["correct"]).sum()) for columns in methods.values()), default=0)


def _figures(columns: Columns, versus: Difference | None) -> Figures:
    confidence, correct = rated(columns)
    return Figures(
        accuracy=statistics.mean(columns["correct"]),
        ci95=statistics.interval(columns["correct"]),
        f1=statistics.mean(columns["f1"]),
        contains=statistics.mean(columns["contains"]),
        unparsed=int(np.nansum(columns["unparsed"])),
        truncated=int(np.nansum(columns["truncated"])),
        forced=int(np.nansum(columns["forced"])),
        ties=int(np.nansum(columns["tie"])),
        pearson=statistics.pearson(confidence, correct),
        auroc=statistics.auroc(confidence, correct),
        ece=statistics.calibration_error(confidence, correct),
        tokens=int(np.nansum(columns["tokens"])),
        tokens_per_question=statistics.mean(columns["tokens"]),
        versus=versus,
    )


def _halves(scores: Scores) -> dict[str, list[int]]:
    """Empty unless every subject is MMLU's: other sets have an "anatomy" too."""
    halves: dict[str, list[int]] = {"reasoning": [], "knowledge": []}
    for subject, rows in scores.groups("subject").items():
        half = mmlu_half(subject)
        if half is None:
            return {}
        halves[half] += rows
    return {half: sorted(rows) for half, rows in halves.items() if rows}


def _check_split(scores: Scores) -> SplitCheck | None:
    if not {"direct", "cot"} <= scores.methods.keys():
        return None
    gains = scores.methods["cot"]["correct"] - scores.methods["direct"]["correct"]
    subjects = {
        subject: SubjectGain(half=half, n=int(np.isfinite(gains[rows]).sum()), gain=gain)
        for subject, rows in sorted(scores.groups("subject").items())
        if (half := mmlu_half(subject)) and (gain := statistics.mean(gains[rows])) is not None
    }
    auc = statistics.auroc(
        np.array([subject.gain for subject in subjects.values()]),
        np.array([subject.half == "reasoning" for subject in subjects.values()], dtype=float),
    )
    return None if auc is None else SplitCheck(auc=auc, subjects=subjects)
