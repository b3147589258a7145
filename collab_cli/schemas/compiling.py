"""A JSON Schema becomes a grammar. The grammar may allow fewer values than the schema does."""

import copy
import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from llguidance import LLMatcher

from collab_cli.errors import InputError

Node = dict[str, Any]
_DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", *_DEFINITIONS)
_BRANCHES = ("anyOf", "oneOf", "allOf")
_DIRECT = ("items", "prefixItems", "additionalItems", "additionalProperties", *_BRANCHES)
_OPTIONS = {
    # Free white space can run without end. These separators are the ones that models know best.
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    # A value that fits two branches is caught when it is validated.
    "coerce_one_of": True,
}


def rule_of(schema: Node, **options: bool) -> str:
    return f"%json {json.dumps(_narrowed(schema) | {'x-guidance': _OPTIONS | options})}"


def nearest_rule_of(schema: Node) -> str:
    """What a grammar cannot express is left out, if need be all but that the value is an object."""
    rules = rule_of(schema), rule_of(schema, lenient=True), rule_of(_without_patterns(schema), lenient=True)
    return next(filter(_compiles, rules), rule_of({"type": "object"}))


def any_order_rule_of(schema: Node) -> str | None:
    """A grammar keeps keys in the schema's order, so an optional one that is passed over is lost.

    This one lets them come in any order, and so also twice or never. None if there is no need or no way.
    """
    schema = _narrowed(schema)
    nodes = [
        node
        for _, node in subschemas(schema)
        if node.get("additionalProperties") is False and "patternProperties" not in node
        if not _required(node).issuperset(list(node.get("properties", ()))[:-1])
    ]
    for node in nodes:
        known = node.pop("properties")
        node["patternProperties"] = {f"^{re.escape(name)}$": part for name, part in known.items()}
        node.setdefault("minProperties", len(_required(node)))
        node.setdefault("maxProperties", len(known))
        node.pop("required", None)
    return rule if nodes and _compiles(rule := rule_of(schema)) else None


def _compiles(rule: str) -> bool:
    return not LLMatcher.validate_grammar(f"start: {rule}")


def _without_patterns(schema: Node) -> Node:
    schema = copy.deepcopy(schema)
    for _, node in list(subschemas(schema)):
        node.pop("pattern", None)
    return schema


def check_self_contained(schema: Node) -> None:
    for place, node in subschemas(schema):
        if not str(node.get("$ref", "#")).startswith("#"):
            raise InputError(f"--schema refers to another document at {place:.200}; put that part in $defs.")


def check_supported(schema: Node) -> None:
    if not (fault := _fault(schema)):
        return
    # The last part that fails alone is the innermost.
    definitions = {key: schema[key] for key in _DEFINITIONS if key in schema}
    parts = reversed(list(subschemas(schema)))
    place = next((place for place, node in parts if _fault(definitions | node, alone=True) == fault), "#")
    raise InputError(f"--schema is not supported at {place:.200}: {fault:.200}.")


def subschemas(node: Any, place: str = "#") -> Iterator[tuple[str, Node]]:
    """The schema and all within it, each with its JSON pointer."""
    if isinstance(node, list):
        for index, part in enumerate(node):
            yield from subschemas(part, f"{place}/{index}")
    elif isinstance(node, dict):
        yield place, node
        for key in _DIRECT:
            yield from subschemas(node.get(key), f"{place}/{key}")
        for key in _BY_NAME:
            for name, part in node[key].items() if isinstance(node.get(key), dict) else ():
                yield from subschemas(part, f"{place}/{key}/{name}")


def _fault(schema: Node, alone: bool = False) -> str:
    if alone:
        # Otherwise every part would fail for a fault in a definition.
        used = "$ref" in json.dumps({key: part for key, part in schema.items() if key not in _DEFINITIONS})
        schema = {key: part for key, part in schema.items() if used or key not in _DEFINITIONS}
    failed, messages = LLMatcher.validate_grammar_with_warnings(f"start: {rule_of(schema)}")
    return messages[0].splitlines()[0].rpartition("schema: ")[2].rstrip(".") if failed else ""


def _narrowed(schema: Node) -> Node:
    """Without what is seen to after the model has written, and with no room for keys of its invention."""
    schema = copy.deepcopy(schema)
    nodes = [node for _, node in subschemas(schema)]
    merged = _is_merged(nodes)
    for node in nodes:
        node.pop("uniqueItems", None)
        if "format" in node and not _is_known_format(str(node["format"])):
            del node["format"]
        known = node.get("properties")
        if known and isinstance(known, dict):
            node.setdefault("type", "object")
            complete = known.keys() >= _required(node) and "minProperties" not in node
            if complete and not merged:
                node.setdefault("additionalProperties", False)
    return schema


def with_every_key(schema: Node) -> Node:
    """Each optional key becomes a required one that may be null, so that the model skips none unseen."""
    schema = copy.deepcopy(schema)
    nodes = [node for _, node in subschemas(schema)]
    if _is_merged(nodes) or any("/properties/" in str(node.get("$ref")) for node in nodes):
        return schema
    for node in nodes:
        if isinstance(known := node.get("properties"), dict) and "maxProperties" not in node:
            for name in known.keys() - _required(node):
                known[name] = {"anyOf": [known[name], {"type": "null"}]}
            node["required"] = [*known, *sorted(_required(node) - known.keys())]
    return schema


def _is_merged(nodes: list[Node]) -> bool:
    """Where an object is put together from parts, a change to one part may shut out the others."""
    return any(
        len(node.get("allOf", ())) > 1
        or (node.keys() & {"properties", "required"} and node.keys() & {"$ref", *_BRANCHES})
        for node in nodes
    )


def _required(node: Node) -> set[str]:
    return set(node["required"]) if isinstance(node.get("required"), list) else set()


@cache
def _is_known_format(name: str) -> bool:
    """Any other is only a remark, as the standard has it."""
    return not LLMatcher.validate_grammar(f"start: %json {json.dumps({'type': 'string', 'format': name})}")
