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
from collab_cli.methods.case import Case
from collab_cli.methods.paraphrase import Rewording, write_paraphrases
from collab_cli.methods.short import short_prompt, short_request
from collab_cli.methods.work import Outcome, Output, Work

METHODS = ["origin"]
Measure = Callable[[Sequence[str], Sequence[Sequence[int]]], dict[str, list[float]]]
"""From a pool and sets of places in it, each measure's value for each set."""


def study(case: Case, design: Design, measure: Measure | None = None) -> Task[Record]:
    found = yield from _pool(case, design)
    trial = Trial(wordings=found.wordings, rejected=found.rejected)
    pool = len(trial.wordings)
    if design.orders and design.paraphrases:
        trial.orders = draw_orders(pool, design.orders, design.paraphrases, case.seed("orders"))
    if design.sets and design.set_size:
        trial.sets = draw_sets(pool, design.sets, design.set_size, case.seed("sets"))
    if measure and trial.sets:
        trial.diversity = measure(trial.wordings, trial.sets)
    outcomes = yield from _decode(case, trial)
    record = graded_record(case.question, outcomes, case.kit.settings.pool)
    trial.results = record.results
    origin = dict.fromkeys(METHODS, trial.results[set_name([ORIGINAL])])
    return record.model_copy(update={"results": origin, "trial": trial})


def _pool(case: Case, design: Design) -> Task[Rewording]:
    if case.kit.settings.paraphrases_from == "data":
        return Rewording(data_pool(case.question, design.wordings, case.seed("pool")))
    return (yield from write_paraphrases(case, design.to_write))


def _decode(case: Case, trial: Trial) -> Task[dict[str, Outcome]]:
    """All at once, so that sets which share a wording and agree so far also share its tokens."""
    wanted = [
        [ORIGINAL],
        *([place] for members in trial.sets for place in members),
        *trial.sets,
        *(grown(order, added) for order in trial.orders for added in range(1, len(order) + 1)),
    ]
    sets = {set_name(members): sorted(members) for members in wanted}
    prompts = {place: short_prompt(case, trial.wordings[place]) for place in set().union(*wanted)}
    replies = yield [short_request(case, [prompts[place] for place in members]) for members in sets.values()]
    return {
        name: Outcome(name, Work(outputs=[Output.of(answer)]), [answer])
        for name, [answer] in zip(sets, replies, strict=True)
    }
