"""The figures of `eval` runs: a `Summary` of each, which `--json` prints, and MMLU's mirror table."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from collab_cli.analysis import statistics
from collab_cli.analysis.baselines import Against, Baseline, in_other_run, within_run
from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.scores import Columns, Confusion, Scores, natural, rated, rows_by_value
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
    fields: dict[str, float | None] | None = Field(default=None, exclude_if=lambda fields: fields is None)
    """With a schema, the accuracy of each field. The figures of confidence are then about fields too."""
    invented: float | None = Field(default=None, exclude_if=lambda share: share is None)
    """The share of the fields with an empty gold that were given a value."""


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


def outline(run: StoredRun) -> Outline:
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
    run: StoredRun, baseline: str | None = None, by: str | None = None, against: StoredRun | None = None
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


def _breakdown(run: StoredRun, by: str) -> tuple[str, dict[str, list[int]]]:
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
        methods={name: _figures(scores, name, rows, versus.get(name), failed[name]) for name in methods},
    )


def _scored(methods: dict[str, Columns]) -> int:
    return int(np.isfinite([columns["correct"] for columns in methods.values()]).any(axis=0).sum())


def _figures(scores: Scores, method: str, rows: list[int], versus: Difference | None, failed: int) -> Figures:
    columns, marks = scores.methods[method][rows], scores.marks[method][rows]
    confidence, correct = rated(scores.with_confidence(method)[rows])
    by_field = dict(zip(scores.fields, map(statistics.mean, marks["correct"].T), strict=True))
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
        fields=by_field or None,
        invented=statistics.mean(marks["invented"].ravel()),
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


class MirrorRow(BaseModel):
    model: str
    data: str
    half: str
    """The half that these questions are, or should behave like."""
    n: int
    accuracy: dict[str, float]
    gain: dict[str, float]
    """Over `direct`, on the questions that both scored."""


def mirror(runs: Sequence[StoredRun], data: Sequence[str]) -> list[MirrorRow]:
    """Beside a model's MMLU halves, its arithmetic runs (GSM8K) and its other choice runs (MedMCQA)."""
    halves, anchors = [], []
    for run, name in zip(runs, data, strict=True):
        kinds = run.scores.groups("kind")
        if split := mmlu_halves(run.scores):
            for half, rows in split.items():
                halves += _row(run, rows, f"{name}: {half}", half)
        elif list(kinds) == ["number"]:
            anchors += _row(run, kinds["number"], name, "reasoning")
        elif list(kinds) == ["choice"]:
            anchors += _row(run, kinds["choice"], name, "knowledge")
    models = {row.model for row in halves} & {row.model for row in anchors}
    found = [row for row in halves + anchors if row.model in models]
    return sorted(found, key=lambda row: (row.model, row.half != "reasoning"))


def _row(run: StoredRun, rows: list[int], data: str, half: str) -> list[MirrorRow]:
    correct = {name: columns["correct"][rows] for name, columns in run.scores.methods.items()}
    accuracy = {name: mean for name in correct if (mean := statistics.mean(correct[name])) is not None}
    if not {"direct", "cot"} <= accuracy.keys():
        return []
    direct = correct.pop("direct")
    gain = {name: mean for name in correct if (mean := statistics.mean(correct[name] - direct)) is not None}
    n = statistics.count(direct)
    return [MirrorRow(model=run.model, data=data, half=half, n=n, accuracy=accuracy, gain=gain)]
