"""The short form of a schema: `company, total float: the sum paid, urgent bool`."""

import re
from typing import Any

from collab_cli.errors import InputError

_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_LIST = "[]"
_NAME = re.compile(r"""[^|`"'{}\[\]]+(?:\[\])?""")
"""These marks belong to JSON or to a code fence around it."""


def from_short_form(text: str) -> dict[str, Any]:
    """Fields stand between commas, or each on a line, where a description may then have commas."""
    lines = text.strip().splitlines()
    entries = [line.strip().removesuffix(",") for line in lines] if len(lines) > 1 else text.split(",")
    properties: dict[str, Any] = {}
    for entry in filter(None, map(str.strip, entries)):
        head, _, description = entry.partition(":")
        if description.strip().removesuffix(_LIST) in _TYPES:
            # As in Python: "total: float".
            head, description = f"{head} {description}", ""
        name, kind = [*head.split(maxsplit=1), "", ""][:2]
        if not _NAME.fullmatch(name) or "," in head:
            raise InputError(f'--schema: "{entry:.60}" must be one field, and begin with its name.')
        name, kind = (name.removesuffix(_LIST), _LIST) if name.endswith(_LIST) and not kind else (name, kind)
        if name in properties:
            raise InputError(f'--schema: the field "{name:.40}" is given twice.')
        described = {"description": description.strip()} if description.strip() else {}
        properties[name] = _field(kind.strip(), entry) | described
    if not properties:
        raise InputError('--schema is empty; name the fields, as in "company, total float".')
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _field(kind: str, entry: str) -> dict[str, Any]:
    single = _single(kind.removesuffix(_LIST).strip(), entry)
    if kind.endswith(_LIST):
        return {"type": "array", "items": single} | ({"uniqueItems": True} if "enum" in single else {})
    if "enum" in single:
        return {"enum": [*single["enum"], None]}
    return {"type": [single["type"], "null"]}


def _single(kind: str, entry: str) -> dict[str, Any]:
    options = list(dict.fromkeys(filter(None, map(str.strip, kind.split("|")))))
    if len(options) > 1:
        return {"enum": options}
    if (kind or "str") not in _TYPES:
        raise InputError(
            f'--schema: in "{entry:.60}", "{kind:.30}" is not a type. The types are str, int, float, bool '
            "and options such as low|high. A name has no spaces, and a description has commas only if each "
            "field has a line of its own."
        )
    return {"type": _TYPES[kind or "str"]}
