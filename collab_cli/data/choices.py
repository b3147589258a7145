"""A row's options: in columns of their own, as right and wrong answers, or inside the question."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from collab_cli.answers.kinds import by_letter, unlettered
from collab_cli.data.cells import structure, text, texts
from collab_cli.data.limits import MAX_CHOICES
from collab_cli.errors import InputError
from collab_cli.tables.table import Row

Choices = tuple[str, ...]

_LETTERED = re.compile(r"\(?([A-Z])(?:\)|\. )\s*(\S.*)", re.S)
_GOLD_LETTER = re.compile(r"\(?([A-Z])[.)]?")
_HEADING = re.compile(r"(?:answer )?(?:options|choices):", re.I)
_IN_LINE = re.compile(rf" +(?=\([A-Z]\)|(?<!nswer )(?i:{_HEADING.pattern}))")
_CUE = re.compile(r"(?:A|Answer):")


def listed(row: Row, columns: Sequence[str], separator: str | None) -> tuple[Choices, list[str]]:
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
    if len(choices) == 1:
        raise InputError(
            f"{row.where}: only one option; give a list, or pass --separator if one cell holds them all"
        )
    _check_count(choices, row.where)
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


def _check_count(choices: Sequence[str], where: str) -> None:
    if len(choices) > MAX_CHOICES:
        raise InputError(
            f"{where}: {len(choices)} options, and the limit is {MAX_CHOICES}; "
            f'give 2 to {MAX_CHOICES} options, or pass --choices-column ""'
        )


def shuffled(question: str, options: Sequence[str], where: str) -> Choices:
    """In an order that depends only on the texts, so that the right option is not always the first."""
    distinct = list(dict.fromkeys(options))
    _check_count(distinct, where)
    return tuple(sorted(distinct, key=lambda each: hashlib.sha256(f"{question}\n{each}".encode()).digest()))


def inline(question: str, answers: Sequence[str]) -> tuple[str, Choices, list[str]] | None:
    """The stem, options and gold letters of a question that ends in its options, as in BIG-Bench Hard.

    The gold must be a letter, since a question can end in a list for other reasons. A row without gold
    needs a heading such as `Options:`.
    """
    golds = [found[1] for answer in answers if (found := _GOLD_LETTER.fullmatch(answer))]
    if ("\n" not in question and "(A)" not in question) or len(golds) < len(answers):
        return None
    lines = question.split("\n")
    if len(lines) > 1 and _CUE.match(lines[-1]):
        lines.pop()
    if "(A)" in lines[-1]:
        lines[-1:] = _IN_LINE.split(lines[-1])
    options: list[str] = []
    while lines and (not lines[-1].strip() or _LETTERED.fullmatch(lines[-1].strip())):
        options.append(lines.pop().strip())
    choices = unlettered([option for option in reversed(options) if option])
    heading = lines.pop() if lines and _HEADING.fullmatch(lines[-1].strip()) else None
    stem = "\n".join(lines).strip()
    if not stem or len(choices) < 2 or not (golds or heading):
        return None
    return (stem, choices, golds) if set(golds) <= set(by_letter(choices)) else None
