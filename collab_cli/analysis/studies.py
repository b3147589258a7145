"""The figures of a study. `StudySummary` is what `--json` prints. Every interval is by question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

import numpy as np
from pydantic import BaseModel
from scipy.stats import rankdata

from collab_cli.analysis import statistics
from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.statistics import Difference, Interval
from collab_cli.analysis.summary import Outline, outline
from collab_cli.evaluation.records import Experiment, Trial
from collab_cli.evaluation.studies.design import grown, set_name

QUINTILES = 5


class Step(BaseModel):
    paraphrases: int
    questions: int
    """Those that have this many. The others count too, with all that they have."""
    accuracy: float
    ci95: Interval | None
    versus: Difference | None


class Bin(BaseModel):
    sets: int
    questions: int
    accuracy: float
    ci95: Interval | None
    alone: float
    """The mean accuracy of the sets' wordings, each by itself: what a linear mixture would reach."""


class Level(Bin):
    right_alone: int


class Quality(Bin):
    set_size: int
    versus: Difference | None
    levels: list[Level]


class Quintile(Bin):
    quintile: int
    range: Interval


class StudySummary(Outline):
    experiment: Experiment
    quantity: list[Step] | None
    quality: Quality | None
    diversity: dict[str, list[Quintile]] | None


@dataclass(frozen=True)
class _Set:
    question: str
    fused: float
    alone: list[float]
    diversity: dict[str, float]


def summarise_study(run: StoredRun) -> StudySummary:
    curves, sets = {}, []
    for name, trial, correct in _scored(run):
        if trial.orders:
            curves[name] = [
                fmean(correct[set_name(grown(order, added))] for order in trial.orders)
                for added in range(len(trial.orders[0]) + 1)
            ]
        for index, members in enumerate(trial.sets):
            alone = [correct[set_name([place])] for place in members]
            diversity = {measure: values[index] for measure, values in trial.diversity.items()}
            sets.append(_Set(name, correct[set_name(members)], alone, diversity))
    # In order of id, so that no figure depends on sharding or on which question ended first.
    sets.sort(key=lambda one: one.question)
    measures = (
        [name for name in sets[0].diversity if all(name in one.diversity for one in sets)] if sets else []
    )
    return StudySummary(
        **dict(outline(run)),
        experiment=run.manifest.experiment,
        quantity=_quantity([curves[name] for name in sorted(curves)]) if curves else None,
        quality=_quality(sets) if sets else None,
        diversity={name: _quintiles(sets, name) for name in measures} or None,
    )


def _scored(run: StoredRun) -> Iterator[tuple[str, Trial, dict[str, float]]]:
    """Each question that has a gold answer and did not fail, with the score of each of its sets."""
    for record in run.stored():
        if record.trial and record.answers:
            record.results = record.trial.results
            results = (run.rescore(record, run.manifest) if run.rescore else record).results
            yield record.id, record.trial, {name: result.correct or 0 for name, result in results.items()}


def _quantity(curves: list[list[float]]) -> list[Step]:
    width = max(map(len, curves))
    columns = np.array([np.pad(curve, (0, width - len(curve)), "edge") for curve in curves]).T
    return [
        Step(
            paraphrases=added,
            questions=sum(len(curve) > added for curve in curves),
            accuracy=float(scores.mean()),
            ci95=statistics.interval(scores),
            versus=statistics.difference(scores, columns[0], "origin") if added else None,
        )
        for added, scores in enumerate(columns)
    ]


def _quality(sets: list[_Set]) -> Quality:
    questions = _by_question(sets)
    fused = np.array([fmean(one.fused for one in group) for group in questions])
    alone = np.array([fmean(score for one in group for score in one.alone) for group in questions])
    levels = _grouped(sets, [round(sum(one.alone)) for one in sets])
    return Quality(
        sets=len(sets),
        questions=len(questions),
        accuracy=float(fused.mean()),
        ci95=statistics.interval(fused),
        alone=float(alone.mean()),
        set_size=len(sets[0].alone),
        versus=statistics.difference(fused, alone, "paraavg"),
        levels=[Level(right_alone=right, **dict(_bin(group))) for right, group in levels.items()],
    )


def _quintiles(sets: list[_Set], measure: str) -> list[Quintile]:
    """Equal values share a quintile, so quintiles can differ in size and one can be missing."""
    ranks = rankdata([one.diversity[measure] for one in sets]) - 0.5
    quintiles = []
    for index, group in _grouped(sets, [int(rank * QUINTILES / len(sets)) for rank in ranks]).items():
        values = [one.diversity[measure] for one in group]
        quintiles.append(Quintile(quintile=index + 1, range=(min(values), max(values)), **dict(_bin(group))))
    return quintiles


def _bin(sets: list[_Set]) -> Bin:
    tallies = np.array([(sum(one.fused for one in group), len(group)) for group in _by_question(sets)], float)
    return Bin(
        sets=len(sets),
        questions=len(tallies),
        accuracy=fmean(one.fused for one in sets),
        ci95=statistics.clustered_interval(tallies),
        alone=fmean(score for one in sets for score in one.alone),
    )


def _by_question(sets: list[_Set]) -> list[list[_Set]]:
    return [list(group) for _, group in groupby(sets, key=lambda one: one.question)]


def _grouped(sets: list[_Set], keys: Sequence[int]) -> dict[int, list[_Set]]:
    return {
        key: [one for one, own in zip(sets, keys, strict=True) if own == key] for key in sorted(set(keys))
    }
