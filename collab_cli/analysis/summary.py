"""The figures of one `eval` run. `Summary` is what `--json` prints."""

from collections import Counter

import numpy as np
from pydantic import BaseModel, JsonValue

from collab_cli.analysis import statistics
from collab_cli.analysis.baselines import Against, Baseline, in_other_run, within_run
from collab_cli.analysis.confusion import Confusion
from collab_cli.analysis.runs import Run
from collab_cli.analysis.scores import Columns, Scores, natural, rated, rows_by_value
from collab_cli.analysis.statistics import Difference, Interval
from collab_cli.data.split import mmlu_half
from collab_cli.errors import InputError
from collab_cli.usage import Usage

MOST_GROUPS = 500


class Figures(BaseModel):
    """One method on one set of questions."""

    answered: int
    """The questions that it has a result for. It may have failed on others, or have been added later."""
    scored: int
    """Those of them that have a gold answer."""
    accuracy: float | None
    ci95: Interval | None
    f1: float | None
    contains: float | None
    unparsed: int
    truncated: int
    forced: int
    ties: int
    thoughts_cut: int
    failed: int
    """The questions on which it raised an error."""
    search_recall: float | None
    """The share of questions for which the passages that it read had the answer."""
    quote_support: float | None
    """The share of its right answers, yes and no aside, whose first quote holds a gold answer."""
    abstained: float | None
    """The share of its results that say the documents lack the answer. They count as not right."""
    pearson: float | None
    auroc: float | None
    ece: float | None
    tokens: int
    tokens_per_question: float | None
    versus: Difference | None


class Group(BaseModel):
    n: int
    scored: int
    """The questions that have a gold answer and a result of any method."""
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
    """The questions on which any method failed."""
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
    against: Against | None
    """When this is set, each method's `versus` is against a method of that run."""
    confusion: Confusion | None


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


def summarise(
    run: Run, baseline: str | None = None, by: str | None = None, against: Run | None = None
) -> Summary:
    scores = run.scores
    baselines, other = in_other_run(run, against, baseline) if against else (within_run(run, baseline), None)
    label, groups = _breakdown(run, by) if by else (None, {})
    halves = {half: _group(scores, rows, baselines) for half, rows in mmlu_halves(scores).items()}
    return Summary(
        **dict(outline(run)),
        methods=_group(scores, list(range(len(scores.ids))), baselines).methods,
        halves=halves or None,
        split=_check_split(scores) if halves else None,
        by=label,
        groups={value: _group(scores, rows, baselines) for value, rows in groups.items()} if by else None,
        against=other,
        confusion=scores.confusion,
    )


def _breakdown(run: Run, by: str) -> tuple[str, dict[str, list[int]]]:
    """The label that `by` means, and the rows with each of its values. A column hides the methods' route."""
    scores = run.scores
    columns = sorted({name for labels in scores.labels for name in labels})
    names = columns + ["route"] * (any(scores.routes) and "route" not in columns)
    label = by if by in names else next((name for name in names if name.casefold() == by.casefold()), by)
    if names and label not in names:
        missing = "method that chooses a route, as auto does" if by == "route" else f'column "{by}"'
        raise InputError(f"{run.folders[0]} has no {missing}; --by takes {', '.join(names)}")
    groups = scores.groups(label) if label in columns else rows_by_value(scores.routes)
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f'column "{label}" has {len(groups):,} different values; --by takes at most {MOST_GROUPS}'
        )
    return label, {value: groups[value] for value in sorted(groups, key=natural)}


def _group(scores: Scores, rows: list[int], baselines: dict[str, Baseline]) -> Group:
    methods = {name: columns[rows] for name, columns in scores.methods.items()}
    versus = {
        name: each.difference(scores.methods[name]["correct"], rows) for name, each in baselines.items()
    }
    failed = Counter(name for row in rows for name in scores.errors.get(scores.ids[row], ()))
    return Group(
        n=len(rows),
        scored=_scored(methods),
        methods={
            name: _figures(columns, versus.get(name), failed[name]) for name, columns in methods.items()
        },
    )


def _scored(methods: dict[str, Columns]) -> int:
    return int(np.isfinite([columns["correct"] for columns in methods.values()]).any(axis=0).sum())


def _figures(columns: Columns, versus: Difference | None, failed: int) -> Figures:
    confidence, correct = rated(columns)
    return Figures(
        answered=statistics.count(columns["tokens"]),
        scored=statistics.count(columns["correct"]),
        accuracy=statistics.mean(columns["correct"]),
        ci95=statistics.interval(columns["correct"]),
        f1=statistics.mean(columns["f1"]),
        contains=statistics.mean(columns["contains"]),
        unparsed=int(np.nansum(columns["unparsed"])),
        truncated=int(np.nansum(columns["truncated"])),
        forced=int(np.nansum(columns["forced"])),
        ties=int(np.nansum(columns["tie"])),
        thoughts_cut=int(np.nansum(columns["thoughts_cut"])),
        failed=failed,
        search_recall=statistics.mean(columns["retrieved"]),
        quote_support=statistics.mean(columns["supported"]),
        abstained=statistics.mean(columns["abstained"]),
        pearson=statistics.pearson(confidence, correct),
        auroc=statistics.auroc(confidence, correct),
        ece=statistics.calibration_error(confidence, correct),
        tokens=int(np.nansum(columns["tokens"])),
        tokens_per_question=statistics.mean(columns["tokens"]),
        versus=versus,
    )


def mmlu_halves(scores: Scores) -> dict[str, list[int]]:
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
        subject: SubjectGain(half=half, n=statistics.count(gains[rows]), gain=gain)
        for subject, rows in sorted(scores.groups("subject").items())
        if (half := mmlu_half(subject)) and (gain := statistics.mean(gains[rows])) is not None
    }
    auc = statistics.auroc(
        np.array([subject.gain for subject in subjects.values()]),
        np.array([subject.half == "reasoning" for subject in subjects.values()], dtype=float),
    )
    return None if auc is None else SplitCheck(auc=auc, subjects=subjects)
