"""Which methods a run has, and whether its questions suit them."""

from collections.abc import Callable, Sequence

from collab_cli.errors import InputError
from collab_cli.evaluation.plan import Plan, Scope, make_plan
from collab_cli.methods.method import Method
from collab_cli.methods.registry import find_methods
from collab_cli.methods.settings import Settings

_FOR_TEXT = ("origin", "collab", "auto")
_FOR_REASONING = ("direct", "cot", "sc")
_OF_PRESET = {"self-collab": ("origin", "paraavg", "collab"), "self-consistency": _FOR_REASONING}


def line_up(
    scope: Scope, settings: Settings, methods: Sequence[str] | None, notify: Callable[[str], None]
) -> tuple[Plan, list[Method]]:
    """The plan, and the names under which results are recorded."""
    methods = methods or _OF_PRESET.get(settings.preset or "")
    find_methods(methods or (), settings)
    plan = make_plan(scope, settings.seed, chains=_has_chains(methods or _FOR_REASONING))
    questions = plan.selection.questions
    mostly_text = 2 * sum(question.kind == "text" for question in questions) > len(questions)
    methods = methods or (_FOR_TEXT if mostly_text else _FOR_REASONING)
    if settings.paraphrases_from == "data" and not any(question.paraphrases for question in questions):
        raise InputError(
            f"{scope.data} has no paraphrases; pass --paraphrases-column, or drop --paraphrases-from."
        )
    if (
        _has_chains(methods)
        and scope.shots
        and not any(shot.rationale for shot in plan.shots_for(questions[0]) or ())
    ):
        notify("The examples have no worked solutions, so chains of thought get none.")
    return plan, find_methods(methods, settings)


def _has_chains(methods: Sequence[str]) -> bool:
    return "cot" in methods or "sc" in methods
