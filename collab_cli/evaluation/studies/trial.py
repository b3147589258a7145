"""One question of a study: draw its sets, and decode each different one once."""

from collections.abc import Callable, Sequence

from collab_cli.engine.request import Task
from collab_cli.evaluation.grading import graded_record
from collab_cli.evaluation.records import Record, Trial
from collab_cli.evaluation.studies.design import (
    ORIGINAL,
    Design,
    data_pool,
    draw_orders,
    draw_sets,
    grown,
    set_name,
)
from collab_cli.methods.origin import ORIGIN
from collab_cli.methods.problem import Problem
from collab_cli.methods.self_collab.paraphrase import Rewording, write_paraphrases
from collab_cli.methods.trace import Trace

METHODS = [ORIGIN]
Measure = Callable[[Sequence[str], Sequence[Sequence[int]]], dict[str, list[float]]]
"""From a pool and sets of places in it, each measure's value for each set."""


def study(problem: Problem, design: Design, measure: Measure | None = None) -> Task[Record]:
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
    record = graded_record(problem.question, traces, problem.settings.pool)
    trial.results = record.results
    origin = {ORIGIN.name: trial.results[set_name([ORIGINAL])]}
    return record.model_copy(update={"results": origin, "trial": trial})


def _pool(problem: Problem, design: Design) -> Task[Rewording]:
    if problem.settings.paraphrases_from == "data":
        return Rewording(data_pool(problem.question, design.wordings, problem.seed("pool")))
    return (yield from write_paraphrases(problem, design.to_write))


def _decode(problem: Problem, trial: Trial) -> Task[dict[str, Trace]]:
    """All at once, so that sets which share a wording and agree so far also share its tokens."""
    wanted = [
        [ORIGINAL],
        *([place] for members in trial.sets for place in members),
        *trial.sets,
        *(grown(order, added) for order in trial.orders for added in range(1, len(order) + 1)),
    ]
    sets = {set_name(members): sorted(members) for members in wanted}
    prompts = {place: problem.prompt(trial.wordings[place]) for place in set().union(*wanted)}
    replies = yield [
        problem.short_request([prompts[place] for place in members]) for members in sets.values()
    ]
    return {name: Trace.of(answers) for name, answers in zip(sets, replies, strict=True)}
