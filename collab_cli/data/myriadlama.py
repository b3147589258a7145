"""MyriadLAMA (Zhao, Yoshinaga and Oba 2024) in its three layouts, each turned into plain rows."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from collab_cli.data.cells import text, texts
from collab_cli.data.headers import question_hints
from collab_cli.errors import InputError
from collab_cli.tables.reading import read_rows
from collab_cli.tables.table import Row


@dataclass(slots=True)
class _Fact:
    where: str
    uuid: str
    relation: str
    answers: list[str]
    manual: list[str] = field(default_factory=list)
    auto: list[str] = field(default_factory=list)

    def row(self) -> Row:
        # Sorted, so that the order of the wordings in a layout does not change the question.
        manual = sorted(set(self.manual)) or sorted(set(self.auto))
        if not manual:
            raise InputError(f"{self.where}: this fact has no wording; add one or remove the row")
        cells = {
            "id": self.uuid,
            "question": random.Random(self.uuid).choice(manual),
            "kind": "text",
            "answers": self.answers,
            "paraphrases": [*manual, *self.auto],
            "relation": self.relation,
        }
        return Row(cells, self.where)


def plain_rows(rows: Iterator[Row], path: Path) -> Iterator[Row]:
    """A row per fact if `rows` are MyriadLAMA's, else `rows` as they are."""
    first = next(rows, None)
    if first is None:
        return rows
    rows, keys = chain([first], rows), first.cells.keys()
    if keys >= {"uuid", "manual_paraphrases"}:
        return (_from_wordings(row).row() for row in rows)
    if keys >= {"uuid", "template", "sub_ent"}:
        return (fact.row() for fact in _from_table(rows))
    if keys >= {"uuid", "rel_hash", "sub_ent"}:
        templates = _templates(path)
        return (_from_triple(row, templates).row() for row in rows)
    return rows


def _one(row: Row, column: str) -> str:
    value = text(row.cells.get(column), row.where, column)
    if not value:
        raise InputError(f'{row.where}: no value in MyriadLAMA\'s column "{column}"; mend or remove the row')
    return value


def _many(row: Row, column: str) -> list[str]:
    value = row.cells.get(column)
    # Aliases may come as a list for each object.
    groups = value if isinstance(value, list) and value and isinstance(value[0], list) else [value]
    return [item for group in groups for item in texts(group, row.where, column) if item]


def _fact(row: Row) -> _Fact:
    uuid = _one(row, "uuid")
    answers = _many(row, "answers") + _many(row, "obj_ents") + _many(row, "obj_aliases")
    relation = text(row.cells.get("rel_uri"), row.where, "rel_uri") or uuid.partition("-")[0]
    return _Fact(row.where, uuid, relation, answers)


def _fill(template: str, subject: str) -> str:
    return template.replace("[Y]", "[MASK]").replace("[X]", subject)


def _from_wordings(row: Row) -> _Fact:
    fact = _fact(row)
    fact.manual, fact.auto = _many(row, "manual_paraphrases"), _many(row, "auto_paraphrases")
    return fact


def _from_table(rows: Iterable[Row]) -> Iterable[_Fact]:
    facts: dict[str, _Fact] = {}
    for row in rows:
        uuid = _one(row, "uuid")
        if uuid not in facts:
            facts[uuid] = _fact(row)
        manual = _one(row, "is_manual").lower() in ("true", "1")
        wordings = facts[uuid].manual if manual else facts[uuid].auto
        wordings.append(_fill(_one(row, "template"), _one(row, "sub_ent")))
    return facts.values()


def _templates(triples: Path) -> dict[str, tuple[list[str], list[str]]]:
    path = triples.with_name("templates.jsonl")
    if not path.exists():
        raise InputError(f"{triples.name}: MyriadLAMA's triples need templates.jsonl in the same folder")
    return {
        _one(row, "rel_hash"): (_many(row, "manual_templates"), _many(row, "auto_templates"))
        for row in read_rows(path, question_hints())
    }


def _from_triple(row: Row, templates: dict[str, tuple[list[str], list[str]]]) -> _Fact:
    fact, relation, subject = _fact(row), _one(row, "rel_hash"), _one(row, "sub_ent")
    if relation not in templates:
        raise InputError(f'{row.where}: templates.jsonl has no relation "{relation:.40}"; add it')
    fact.manual, fact.auto = (
        [_fill(template, subject) for template in group] for group in templates[relation]
    )
    return fact
