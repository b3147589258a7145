"""Rows that keep their parts inside lists and objects, turned into plain rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeGuard

from collab_cli.data import names
from collab_cli.data.cells import structure
from collab_cli.data.names import fold
from collab_cli.tables.table import Cells, Row

_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


def _stem(cells: Cells, column: str) -> list[Cells] | None:
    """ARC, OpenBookQA and CommonsenseQA."""
    value = cells[column]
    if not isinstance(value, dict) or "stem" not in value:
        return None
    return [cells | {column: value["stem"], "choices": value.get("choices", cells.get("choices"))}]


def _paragraphs(cells: Cells, column: str) -> list[Cells] | None:
    """An article of SQuAD."""
    if not _objects(cells[column]) or not all(isinstance(each.get("qas"), list) for each in cells[column]):
        return None
    article = _without(cells, column)
    return [row for each in cells[column] for row in _qas(article | each, "qas") or ()] or [{}]


def _qas(cells: Cells, column: str) -> list[Cells] | None:
    """A paragraph of SQuAD or MRQA. Its answers are spans of text, even when they are years."""
    if not _objects(cells[column]):
        return None
    return [_without(cells, column) | {"kind": "text"} | each for each in cells[column]]


def _doc(cells: Cells, column: str) -> list[Cells] | None:
    """A harness keeps the data set's row beside its own columns, which win."""
    if not isinstance(cells[column], dict) or "resps" not in cells:
        return None
    taken = {"kind", *map(fold, cells)}
    return [{key: value for key, value in cells[column].items() if fold(key) not in taken} | cells]


def _chat(cells: Cells, column: str) -> list[Cells] | None:
    """The turns become the question, and a closing turn of the assistant becomes `output`."""
    turns = [_turn(each) for each in cells[column]] if _objects(cells[column]) else []
    said = [turn for turn in turns if turn]
    if not said or len(said) < len(turns):
        return None
    reply = {"output": said.pop()[1]} if said[-1][0] == "assistant" else {}
    dialogue = any(role == "assistant" for role, _ in said)
    parts = (f"{role.title()}: {text}" if dialogue and role != "system" else text for role, text in said)
    return [reply | cells | {column: "\n\n".join(filter(None, parts))}]


def _turn(message: Cells) -> tuple[str, str] | None:
    role, text = message.get("role", message.get("from")), message.get("content", message.get("value"))
    if _objects(text) and all(isinstance(part.get("text"), str) for part in text):
        text = "\n".join(part["text"] for part in text)
    if not isinstance(role, str) or not isinstance(text, str):
        return None
    return _ROLES.get(role.lower(), role.lower()), text.strip()


def _messages(cells: Cells, column: str) -> list[Cells] | None:
    """Like `_chat`, for a column that holds nothing else, so that a table may spell it as JSON."""
    rows = _chat(cells | {column: structure(cells[column])}, column)
    if rows and any(isinstance(value, str) and fold(key) in names.QUESTION for key, value in cells.items()):
        # Beside a question column, the turns give only the reply.
        return [_without(rows[0], column)]
    return rows


def _reply(cells: Cells, column: str) -> list[Cells] | None:
    """TRL keeps a reply as a list of one turn, and Inspect inside an object."""
    value = cells[column]
    if _objects(value) and len(value) == 1 and (turn := _turn(value[0])):
        return [cells | {column: turn[1]}]
    return (
        [cells | {column: value["completion"]}] if isinstance(value, dict) and "completion" in value else None
    )


def _ground_truth(cells: Cells, column: str) -> list[Cells] | None:
    """The training sets of verl."""
    value = cells[column]
    found = isinstance(value, dict) and isinstance(value.get("ground_truth"), str | int | list)
    return [{"ground_truth": value["ground_truth"]} | cells] if found else None


def _marked_options(cells: Cells, column: str) -> list[Cells] | None:
    """TruthfulQA and BIG-bench mark each option 1 if it is right and 0 if it is wrong."""
    value = structure(cells[column])
    if not isinstance(value, dict) or any(fold(key) in names.ANSWER for key in cells):
        return None
    listed = isinstance(value.get("choices"), list) and isinstance(value.get("labels"), list)
    marks = list(zip(value["choices"], value["labels"], strict=False) if listed else value.items())
    right = [option for option, mark in marks if mark in (1, "1.0")]
    wrong = [option for option, mark in marks if mark not in (1, "1.0")]
    return [cells | {"answer": right, "incorrect answers": wrong}]


_NESTED: dict[str, tuple[Callable[[Cells, str], list[Cells] | None], ...]] = {
    "question": (_stem, _chat),
    "paragraphs": (_paragraphs,),
    "qas": (_qas,),
    "doc": (_doc,),
    "rewardmodel": (_ground_truth,),
    **dict.fromkeys(("completion", "output"), (_reply,)),
    **dict.fromkeys(("input", "prompt"), (_chat,)),
    **dict.fromkeys(names.CHAT, (_messages,)),
    **dict.fromkeys(("mc1targets", "targetscores"), (_marked_options,)),
}
"""What to try on a column of each name. Each gives plain rows, or None for a value of another shape."""


def unnested(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        plain = [row.cells]
        for key in row.cells:
            for unpack in _NESTED.get(fold(key), ()):
                plain = [
                    found for cells in plain for found in (key in cells and unpack(cells, key)) or [cells]
                ]
        for number, cells in enumerate(plain, 1):
            yield Row(cells, row.where if len(plain) == 1 else f"{row.where}, question {number}")


def _objects(value: Any) -> TypeGuard[list[Cells]]:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _without(cells: Cells, column: str) -> Cells:
    return {key: value for key, value in cells.items() if key != column}
