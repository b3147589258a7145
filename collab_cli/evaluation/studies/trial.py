"""One question of a study: draw its sets, and decode each different one once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import JsonValue

from collab_cli.engine.request import Task
from collab_cli.evaluation.grading import graded
from collab_cli.evaluation.records import Record, Trial
from collab_cli.evaluation.studies.design import (
    ORIGINAL,
    Design,
    data_pool,
    draw_orders,
    draw_sets,
    set_name,
)
from collab_cli.methods.method import Method
from collab_cli.methods.origin import ORIGIN
from collab_cli.methods.problem import Problem
from collab_cli.methods.self_collab import COLLAB
from collab_cli.methods.self_collab.paraphrase import Rewording, write_paraphrases
from collab_cli.methods.trace import Trace

Measure = Callable[[Sequence[str], Sequence[Sequence[int]]], dict[str, list[float]]]
"""From a pool and sets of places in it, each measure's value for each set."""


def method(design: dict[str, JsonValue]) -> Method:
    """What a study's manifest lists: the question alone, with all that decides the sets as its settings."""
    return replace(
        COLLAB,
        name=ORIGIN.name,
        baselines=(),
        settings=(*COLLAB.settings, *design),
        overrides=design,
        variant=ORIGIN.variant,
    )


def study(
    design: Design, measure: Measure | None, problem: Problem, methods: Sequence[Method], record: Record
) -> Task[Record]:
    found = yield from _pool(problem, design)
    trial = Trial(wordings=found.wordings, rejected=found.rejected)
    pool = len(trial.wordings)
    if design.orders and design.paraphrases:
        trial.orders = draw_orders(pool, design.orders, design.paraphrases, problem.seed("orders"))
    if design.sets and design.set_size:
        trial.sets = draw_sets(pool, design.sets, design.set_size, problem.seed("sets"))
    if measure and trial.sets:
        trial.diversity = measure(trial.wordings, trial.sets)
    traces = yield from _decode(problem, trial)
    record = graded(record, traces, problem.settings.pool)
    trial.results = record.results
    alone = {method.name: trial.results[set_name([ORIGINAL])] for method in methods}
    return record.model_copy(update={"results": alone, "trial": trial, "errors": {}})


def _pool(problem: Problem, design: Design) -> Task[Rewording]:
    if problem.settings.paraphrases_from == "data":
        return Rewording(data_pool(problem.question, design.wordings, problem.seed("pool")))
    return (yield from write_paraphrases(problem, design.to_write))


def _decode(problem: Problem, trial: Trial) -> Task[dict[str, Trace]]:
    """All at once, so that sets which share a wording and agree so far also share its tokens."""
    sets = trial.to_decode()
    prompts = {place: problem.prompt(trial.wordings[place]) for place in set().union(*sets.values())}
    replies = yield [
        problem.short_request([prompts[place] for place in members]) for members in sets.values()
    ]
    return {name: Trace.of(answers) for name, answers in zip(sets, replies, strict=True)}
