"""One row, read but for what only the whole file can settle: its kind, its label and its id."""

import re
from dataclasses import dataclass, field
from typing import cast, get_args

from collab_cli.answers import Kind, letter, parse_number
from collab_cli.answers.kinds import unlettered
from collab_cli.answers.statements import last_box
from collab_cli.data import choices
from collab_cli.data.cells import distinct_texts, outputs, text
from collab_cli.data.columns import Columns
from collab_cli.data.context import Context, is_hotpotqa, read_context, read_titles
from collab_cli.data.options import DataOptions
from collab_cli.errors import InputError
from collab_cli.tables.table import Row

_KINDS = get_args(Kind)
_HOTPOTQA_TYPES = ("bridge", "comparison")
_SHORT = 100
_WORKED = re.compile(r"(?:^|\s)#### *(\S[^\n]*)\Z")
_CALCULATOR = re.compile(r"<<[^<>]*>>")
_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")


@dataclass(slots=True)
class Entry:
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


def read_entry(row: Row, columns: Columns, options: DataOptions) -> Entry:
    answers = distinct_texts(row, columns.answers, options.separator)
    entry = Entry(row.where, columns, _cell(row, columns.id), _question(row, columns), answers)
    if columns.outputs is None:
        _read_details(entry, row, options)
    else:
        _read_outputs(entry, row, columns.outputs)
    _read_choices(entry, row, options)
    if not answers and columns.spare_answer and (entry.choices or row.cells[columns.answers[0]] is None):
        entry.spare_answers = _spare_answers(row, columns.spare_answer, options.separator)
    if len(entry.answers) == 1:
        _read_solution(entry)
    entry.kind = "choice" if entry.choices else options.kind or entry.kind
    return entry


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


def _read_details(entry: Entry, row: Row, options: DataOptions) -> None:
    """What a run needs and scoring does not."""
    columns = entry.roles
    entry.subject = _cell(row, columns.subject) or None
    entry.rationale = _cell(row, columns.rationale) or None
    wordings = distinct_texts(row, columns.paraphrases, options.separator)
    entry.paraphrases = tuple(wording for wording in wordings if wording != entry.question)
    entry.context = _context(row, columns.context, named=options.context_column is not None)
    entry.closed_book = any(is_hotpotqa(row.cells[column]) for column in columns.context)
    entry.gold_titles = read_titles(row.cells[columns.gold_titles]) if columns.gold_titles else ()
    entry.columns = others = _short_cells(row, columns.others)
    if columns.kind in others and others[columns.kind].lower() in _KINDS:
        entry.kind = cast(Kind, others.pop(columns.kind).lower())
    elif columns.free_text or others.get("type") in _HOTPOTQA_TYPES:
        entry.kind = "text"


def _read_outputs(entry: Entry, row: Row, column: str) -> None:
    entry.outputs = outputs(row.cells[column], row.where, column)
    kind = _cell(row, entry.roles.kind).lower()
    if kind and kind not in _KINDS:
        raise InputError(f'{row.where}: the kind "{kind:.40}" is unknown; use text, number or choice')
    entry.kind = cast(Kind, kind) or None


def _read_choices(entry: Entry, row: Row, options: DataOptions) -> None:
    columns, saved = entry.roles, entry.roles.outputs is not None
    if saved and entry.kind in ("text", "number"):
        return
    own, labels = choices.listed(row, columns.choices, options.separator)
    if "" in own and not saved:
        raise InputError(f"{row.where}: option {own.index('') + 1} is empty; fill it in or close the gap")
    if own and options.choices:
        raise InputError(f'{row.where}: has options; drop --choice, or hide them with --choices-column ""')
    if own and options.kind not in (None, "choice"):
        raise InputError(f'{row.where}: has options; drop --kind, or hide them with --choices-column ""')
    if labels and options.label_base is None:
        entry.answers = [letter(labels.index(each)) if each in labels else each for each in entry.answers]
    entry.choices = unlettered(own) or own or options.choices
    if (
        not entry.choices
        and options.choices_column is None
        and (options.kind or entry.kind) in (None, "choice")
    ):
        _find_choices(entry, row, options.separator)


def _find_choices(entry: Entry, row: Row, separator: str | None) -> None:
    """For a row with no column of options."""
    columns = entry.roles
    wrong = distinct_texts(row, columns.wrong, separator or columns.layout.separator)
    if entry.answers and (wrong := [option for option in wrong if option not in entry.answers]):
        entry.choices = choices.shuffled(entry.question, [entry.answers[0], *wrong], row.where)
        entry.answers, entry.lettered = [letter(entry.choices.index(entry.answers[0]))], True
    elif found := choices.inline(entry.question, entry.answers):
        entry.question, entry.choices, entry.answers = found
        entry.lettered = bool(entry.answers)
    elif columns.possible_choices:
        try:
            possible, _ = choices.listed(row, columns.possible_choices, None)
        except InputError:
            return
        entry.possible_choices = possible if all(possible) else ()


def _spare_answers(row: Row, column: str, separator: str | None) -> list[str]:
    try:
        return distinct_texts(row, [column], separator)
    except InputError:
        return []


def _read_solution(entry: Entry) -> None:
    solution = entry.answers[0] = _without_range(entry.answers[0])
    if worked := _after_hashes(solution):
        entry.answers, entry.rationale = [worked[0]], entry.rationale or worked[1] or None
    elif not entry.choices and (boxed := last_box(solution)) and parse_number(solution) is None:
        working = solution if " " in solution.replace(boxed, "") else None
        entry.answers, entry.rationale, entry.boxed = [boxed], entry.rationale or working, True


def _without_range(answer: str) -> str:
    """SimpleQA Verified adds a note for its grader, which no answer could match."""
    return answer.partition(" (acceptable range: ")[0]


def _after_hashes(solution: str) -> tuple[str, str] | None:
    """The answer and the working of GSM8K's `... #### 18`."""
    found = _WORKED.search(solution) if "####" in solution else None
    if not found:
        return None
    answer = found[1].replace(",", "") if _THOUSANDS.fullmatch(found[1]) else found[1]
    return answer, _CALCULATOR.sub("", solution[: found.start()]).strip()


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
