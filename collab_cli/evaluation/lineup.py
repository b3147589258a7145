"""Which methods a run has, and whether its questions suit them."""

from collections.abc import Sequence

from collab_cli.errors import InputError
from collab_cli.evaluation.plan import Plan
from collab_cli.methods.auto import AUTO
from collab_cli.methods.method import Method
from collab_cli.methods.origin import ORIGIN
from collab_cli.methods.registry import PRESETS, find_methods
from collab_cli.methods.self_collab import COLLAB
from collab_cli.methods.self_consistency import COT, DIRECT, SC
from collab_cli.methods.settings import Settings
from collab_cli.notices import notify


def default_methods(plan: Plan, settings: Settings) -> list[Method]:
    questions = plan.selection.questions
    methods: Sequence[Method] = (DIRECT, COT, SC)
    if settings.preset:
        methods = PRESETS[settings.preset]
    elif plan.documents or all(question.labels for question in questions):
        methods = (ORIGIN, AUTO)
    elif 2 * sum(question.kind == "text" for question in questions) > len(questions):
        methods = (ORIGIN, COLLAB, AUTO)
    return find_methods([method.name for method in methods], settings)


def check_questions(plan: Plan, settings: Settings, methods: Sequence[Method]) -> None:
    questions = plan.selection.questions
    if questions[0].schema and plan.corpus is not None:
        raise InputError("With --schema, the fields are taken from each row's own text; drop -f.")
    if settings.paraphrases_from == "data" and not any(question.paraphrases for question in questions):
        raise InputError(
            f"{plan.scope.data} has no paraphrases; pass --paraphrases-column, or drop --paraphrases-from."
        )
    if plan.scope.open_book and not plan.documents:
        raise InputError(f"--open-book: {plan.scope.data} has no passages; pass --context-column, or -f.")
    if settings.passages and not plan.documents and plan.scope.open_book is None:
        raise InputError("--passages needs documents; pass -f, or --open-book for the rows' own.")
    if not any(question.answers for question in questions):
        notify(
            f"{plan.scope.data} has no gold answers, so nothing is measured; if a column holds them, pass "
            "--answer-column. To get the table back with a label on each row, use `collab label`."
        )
    solved = [bool(shot.rationale) for shot in plan.shots_for(questions[0]) or ()]
    if not all(solved) and any(method.reading in ("chain", "vote") for method in methods):
        notify(
            "Only some examples have worked solutions, so chains of thought get fewer."
            if any(solved)
            else "The examples have no worked solutions, so chains of thought get none."
        )


def announce_reading(plan: Plan) -> None:
    """Says what becomes of the rows' own passages, since that changes what the figures mean."""
    having = [question for question in plan.selection.questions if question.context]
    if plan.corpus is not None:
        if having:
            notify("The documents of -f are read, and the rows' own passages are not.")
    elif read := sum(map(plan.reads, having)):
        notify(
            f"Open book: {read:,} of {len(plan.selection.questions):,} questions are answered from their own "
            "passages. Pass --closed-book to leave those unread."
        )
    elif having:
        notify("Closed book: the rows' own passages are not read. A new run with --open-book reads them.")
