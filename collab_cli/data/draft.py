"""One row, read but for what only the whole file can settle: its kind, its label and its id."""

from dataclasses import dataclass, field
from typing import cast, get_args

from collab_cli.answers import Kind, letter, parse_number
from collab_cli.answers.kinds import unlettered
from collab_cli.answers.statements import last_box
from collab_cli.data import choices, golds
from collab_cli.data.cells import outputs, text
from collab_cli.data.columns import Columns
from collab_cli.data.context import Context, is_hotpotqa, read_context, read_titles
from collab_cli.data.options import DataOptions
from collab_cli.data.rows import Row
from collab_cli.errors import InputError

_KINDS = get_args(Kind)
_HOTPOTQA_TYPES = ("bridge", "comparison")
_SHORT = 100


@dataclass(slots=True)
class Draft:
    where: str
    roles: Columns
    id: str
    question: str
    answers: list[str]
    kind: Kind | None = None
    choices: tuple[str, ...] = ()
    lettered: bool = False
    """The answers are already the letters of their options."""
    boxed: bool = False
    """The answer came from the box of a worked solution."""
    spare_answers: list[str] = field(default_factory=list)
    """The golds, if the file's answer column turns out to be empty."""
    possible_choices: tuple[str, ...] = ()
    """The options, if the file's golds turn out to name them."""
    subject: str | None = None
    paraphrases: tuple[str, ...] = ()
    rationale: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    context: Context = ()
    closed_book: bool = False
    gold_titles: tuple[str, ...] = ()
    outputs: list[str] = field(default_factory=list)


def read_draft(row: Row, columns: Columns, options: DataOptions) -> Draft:
    answers = golds.items(row, columns.answers, options.separator)
    draft = Draft(row.where, columns, _cell(row, columns.id), _question(row, columns), answers)
    if columns.outputs is None:
        _read_details(draft, row, options)
    else:
        _read_outputs(draft, row, columns.outputs)
    _read_choices(draft, row, options)
    if not answers and columns.spare_answer and (draft.choices or row.cells[columns.answers[0]] is None):
        draft.spare_answers = _spare_answers(row, columns.spare_answer, options.separator)
    if len(draft.answers) == 1:
        _read_solution(draft)
    draft.kind = "choice" if draft.choices else options.kind or draft.kind
    return draft


def _cell(row: Row, column: str | None) -> str:
    return "" if column is None else text(row.cells[column], row.where, column)


def _question(row: Row, columns: Columns) -> str:
    if columns.outputs is not None:
        # Scoring only looks for options in it, so it may be missing, or of any shape and length.
        return "\n\n".join(cell.strip() for c in columns.question if isinstance(cell := row.cells[c], str))
    question = "\n\n".join(filter(None, (_cell(row, column) for column in columns.question)))
    if not question:
        raise InputError(
            f'{row.where}: no value in column "{columns.question[0]}"; '
            "fill it in, remove the row or pass --question-column"
        )
    return question


def _read_details(draft: Draft, row: Row, options: DataOptions) -> None:
    """What a run needs and scoring does not."""
    columns = draft.roles
    draft.subject = _cell(row, columns.subject) or None
    draft.rationale = _cell(row, columns.rationale) or None
    wordings = golds.items(row, columns.paraphrases, options.separator)
    draft.paraphrases = tuple(wording for wording in wordings if wording != draft.question)
    draft.context = _context(row, columns.context, named=options.context_column is not None)
    draft.closed_book = any(is_hotpotqa(row.cells[column]) for column in columns.context)
    draft.gold_titles = read_titles(row.cells[columns.gold_titles]) if columns.gold_titles else ()
    draft.columns = others = _short_cells(row, columns.others)
    if columns.kind in others and others[columns.kind].lower() in _KINDS:
        draft.kind = cast(Kind, others.pop(columns.kind).lower())
    elif columns.free_text or others.get("type") in _HOTPOTQA_TYPES:
        draft.kind = "text"


def _read_outputs(draft: Draft, row: Row, column: str) -> None:
    draft.outputs = outputs(row.cells[column], row.where, column)
    kind = _cell(row, draft.roles.kind).lower()
    if kind and kind not in _KINDS:
        raise InputError(f'{row.where}: the kind "{kind:.40}" is unknown; use text, number or choice')
    draft.kind = cast(Kind, kind) or None


def _read_choices(draft: Draft, row: Row, options: DataOptions) -> None:
    columns, saved = draft.roles, draft.roles.outputs is not None
    if saved and draft.kind in ("text", "number"):
        return
    own, labels = choices.listed(row, columns.choices, options.separator)
    if "" in own and not saved:
        raise InputError(f"{row.where}: option {own.index('') + 1} is empty; fill it in or close the gap")
    if own and options.choices:
        raise InputError(f'{row.where}: has options; drop --choice, or hide them with --choices-column ""')
    if own and options.kind not in (None, "choice"):
        raise InputError(f'{row.where}: has options; drop --kind, or hide them with --choices-column ""')
    if labels and options.label_base is None:
        draft.answers = [letter(labels.index(each)) if each in labels else each for each in draft.answers]
    draft.choices = (columns.layout.lettered and unlettered(own)) or own or options.choices
    if (
        not draft.choices
        and options.choices_column is None
        and (options.kind or draft.kind) in (None, "choice")
    ):
        _find_choices(draft, row, options.separator)


def _find_choices(draft: Draft, row: Row, separator: str | None) -> None:
    """For a row with no column of options."""
    columns = draft.roles
    wrong = golds.items(row, columns.wrong, separator or columns.layout.separator)
    if draft.answers and (wrong := [option for option in wrong if option not in draft.answers]):
        draft.choices = choices.shuffled(draft.question, [draft.answers[0], *wrong], row.where)
        draft.answers, draft.lettered = [letter(draft.choices.index(draft.answers[0]))], True
    elif found := choices.inline(draft.question, draft.answers):
        draft.question, draft.choices, draft.answers = found
        draft.lettered = bool(draft.answers)
    elif columns.possible_choices:
        try:
            possible, _ = choices.listed(row, columns.possible_choices, None)
        except InputError:
            return
        draft.possible_choices = possible if all(possible) else ()


def _spare_answers(row: Row, column: str, separator: str | None) -> list[str]:
    try:
        return golds.items(row, [column], separator)
    except InputError:
        return []


def _read_solution(draft: Draft) -> None:
    solution = draft.answers[0] = golds.without_range(draft.answers[0])
    if worked := golds.after_hashes(solution):
        draft.answers, draft.rationale = [worked[0]], draft.rationale or worked[1] or None
    elif not draft.choices and (boxed := last_box(solution)) and parse_number(solution) is None:
        working = solution if " " in solution.replace(boxed, "") else None
        draft.answers, draft.rationale, draft.boxed = [boxed], draft.rationale or working, True


def _context(row: Row, columns: tuple[str, ...], named: bool) -> Context:
    """A column that only happens to be called `context` may hold anything, and is then passed over."""
    context: Context = ()
    for column in columns:
        passages = read_context(row.cells[column])
        if passages is None and named:
            raise InputError(
                f'{row.where}: column "{column}" holds no passages; '
                "give a text, a list of texts, or objects with title and text"
            )
        context += passages or ()
    return context


def _short_cells(row: Row, columns: tuple[str, ...]) -> dict[str, str]:
    cells = {}
    for column in columns:
        value = row.cells[column]
        if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _SHORT):
            cell = text(value, row.where, column)
            if cell:
                cells[text(column, row.where, "names")] = cell
    return cells
