"""One row, read but for what only the whole file can settle: its kind, its label and its id."""

import re
from dataclasses import dataclass
from typing import Any, cast, get_args

from collab_cli.answers import Kind, letter
from collab_cli.data.cells import structure, text, texts
from collab_cli.data.columns import Columns
from collab_cli.data.context import Context, is_hotpotqa, read_context, read_titles
from collab_cli.data.limits import MAX_CHOICES
from collab_cli.data.options import DataOptions
from collab_cli.data.rows import Row
from collab_cli.errors import InputError

_KINDS = get_args(Kind)
_HOTPOTQA_TYPES = ("bridge", "comparison")
_SHORT = 100
_WORKED = re.compile(r"(?:^|\s)#### *(\S[^\n]*)\Z")
_CALCULATOR = re.compile(r"<<[^<>]*>>")
_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")


@dataclass(slots=True)
class Draft:
    where: str
    id: str
    question: str
    kind: Kind | None
    answers: list[str]
    choices: tuple[str, ...]
    subject: str | None
    paraphrases: tuple[str, ...]
    rationale: str | None
    columns: dict[str, str]
    context: Context
    closed_book: bool
    gold_titles: tuple[str, ...]


def read_draft(row: Row, columns: Columns, options: DataOptions) -> Draft:
    def cell(column: str | None) -> str:
        return "" if column is None else text(row.cells[column], row.where, column)

    question = cell(columns.question)
    if not question:
        raise InputError(
            f'{row.where}: no value in column "{columns.question}"; '
            "fill it in, remove the row or pass --question-column"
        )
    answers = _items(row, columns.answers, options.separator)
    choices, labels = _choices(row, columns.choices, options.separator)
    if choices and options.kind not in (None, "choice"):
        raise InputError(f'{row.where}: has options; drop --kind, or hide them with --choices-column ""')
    if labels and options.label_base is None:
        answers = [letter(labels.index(answer)) if answer in labels else answer for answer in answers]
    rationale = cell(columns.rationale)
    if len(answers) == 1 and "####" in answers[0] and (worked := _WORKED.search(answers[0])):
        rationale = rationale or _CALCULATOR.sub("", answers[0][: worked.start()]).strip()
        answers = [worked[1].replace(",", "") if _THOUSANDS.fullmatch(worked[1]) else worked[1]]
    others = _short_cells(row, columns.others)
    kind: Kind | None = None
    if columns.kind in others and others[columns.kind].lower() in _KINDS:
        kind = cast(Kind, others.pop(columns.kind).lower())
    elif columns.free_text or others.get("type") in _HOTPOTQA_TYPES:
        kind = "text"
    return Draft(
        where=row.where,
        id=cell(columns.id),
        question=question,
        kind="choice" if choices else options.kind or kind,
        answers=answers,
        choices=choices,
        subject=cell(columns.subject) or None,
        paraphrases=tuple(p for p in _items(row, columns.paraphrases, options.separator) if p != question),
        rationale=rationale or None,
        columns=others,
        context=_context(row, columns.context, named=options.context_column is not None),
        closed_book=any(is_hotpotqa(row.cells[column]) for column in columns.context),
        gold_titles=read_titles(row.cells[columns.gold_titles]) if columns.gold_titles else (),
    )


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


def _items(row: Row, columns: tuple[str, ...], separator: str | None) -> list[str]:
    """The distinct texts in `columns`."""
    found: list[str] = []
    for column in columns:
        value = row.cells[column]
        # SQuAD's answers are {"text": [...]} and TriviaQA's {"value": ..., "aliases": [...]}.
        parts = [value[k] for k in ("text", "value", "aliases") if k in value] if type(value) is dict else []
        for part in parts or [value]:
            found += texts(part, row.where, column, separator)
    return list(dict.fromkeys(filter(None, found)))


def _choices(row: Row, columns: tuple[str, ...], separator: str | None) -> tuple[tuple[str, ...], list[str]]:
    """The options, and their labels where the row brings its own."""
    labels: list[str] = []
    if len(columns) == 1:
        values, marks = _labelled(structure(row.cells[columns[0]]))
        choices = texts(values, row.where, columns[0], separator)
        labels = texts(marks, row.where, columns[0]) if marks else []
    else:
        choices = [text(row.cells[column], row.where, column) for column in columns]
    while choices and not choices[-1]:
        choices.pop()
    if "" in choices:
        raise InputError(f"{row.where}: option {choices.index('') + 1} is empty; fill it in or close the gap")
    if len(choices) == 1:
        raise InputError(
            f"{row.where}: only one option; give a list, or pass --separator if one cell holds them all"
        )
    if len(choices) > MAX_CHOICES:
        raise InputError(f"{row.where}: {len(choices)} options, and the limit is {MAX_CHOICES}")
    return tuple(choices), labels[: len(choices)]


def _labelled(value: Any) -> tuple[Any, Any]:
    if isinstance(value, dict):
        if "text" in value:
            return value["text"], value.get("label")
        # Writers that sort keys or shuffle them do not mean to move option A.
        labels = sorted(value, key=lambda label: (len(label), label))
        return [value[label] for label in labels], labels
    if isinstance(value, list) and all(isinstance(item, dict) and "text" in item for item in value):
        return [item["text"] for item in value], [item.get("label") for item in value]
    return value, None


def _short_cells(row: Row, columns: tuple[str, ...]) -> dict[str, str]:
    cells = {}
    for column in columns:
        value = row.cells[column]
        if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _SHORT):
            cell = text(value, row.where, column)
            if cell:
                cells[text(column, row.where, "names")] = cell
    return cells
