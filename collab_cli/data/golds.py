"""A row's gold answers, and the worked solution that they may come in."""

import re
from collections.abc import Sequence
from typing import Any

from collab_cli.data.cells import texts
from collab_cli.data.names import fold
from collab_cli.data.rows import Row

WITHHELD = "<unk>"
"""TriviaQA's test rows have this for an answer."""

_WORKED = re.compile(r"(?:^|\s)#### *(\S[^\n]*)\Z")
_CALCULATOR = re.compile(r"<<[^<>]*>>")
_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")


def items(row: Row, columns: Sequence[str], separator: str | None) -> list[str]:
    """The distinct texts in `columns`."""
    found: list[str] = []
    for column in columns:
        for part in _parts(row.cells[column]):
            found += texts(part, row.where, column, separator)
    return list(dict.fromkeys(filter(None, found)))


def _parts(value: Any) -> list[Any]:
    """SQuAD has {"text": [...]} or [{"text": ...}], and TriviaQA {"value": ..., "aliases": [...]}."""
    if isinstance(value, list) and value and all(isinstance(item, dict) and "text" in item for item in value):
        return [item["text"] for item in value]
    if not isinstance(value, dict):
        return [value]
    fields = {fold(key): item for key, item in value.items()}
    if fields.get("value") == WITHHELD:
        return []
    return [fields[key] for key in ("text", "value", "aliases") if key in fields] or [value]


def without_range(answer: str) -> str:
    """SimpleQA Verified adds a note for its grader, which no answer could match."""
    return answer.partition(" (acceptable range: ")[0]


def after_hashes(solution: str) -> tuple[str, str] | None:
    """The answer and the working of GSM8K's `... #### 18`."""
    found = _WORKED.search(solution) if "####" in solution else None
    if not found:
        return None
    answer = found[1].replace(",", "") if _THOUSANDS.fullmatch(found[1]) else found[1]
    return answer, _CALCULATOR.sub("", solution[: found.start()]).strip()
