"""A schema's fields, as far as they can be told to a model or made into columns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any
from urllib.parse import unquote

from collab_cli.errors import InputError

MAX_FIELDS = 300
Place = tuple[str | int, ...]
"""The keys and indices that lead to a part of a value."""
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "array": "list"}
_LIMITS = ("format", "pattern", "minimum", "maximum", "maxLength", "minItems", "maxItems")


@dataclass(frozen=True)
class Shape:
    """With no types, it may be anything."""

    types: tuple[str, ...] = ()
    """JSON Schema's, apart from null."""
    options: tuple[Any, ...] = ()
    """If any, the only values that it can have, apart from null."""
    may_be_empty: bool = False
    """Whether it may be null or left out."""
    description: str = ""
    limits: tuple[str, ...] = ()
    fields: dict[str, "Shape"] = field(default_factory=dict)
    item: "Shape | None" = None

    @property
    def choices(self) -> tuple[Any, ...]:
        """Its options, with null if it may be empty."""
        return self.options + (None,) * (self.may_be_empty and bool(self.options))

    def at(self, place: Place) -> "Shape":
        shape = self
        for step in place:
            shape = (shape.fields.get(step) if isinstance(step, str) else shape.item) or Shape()
        return shape

    def columns(self, place: Place = ()) -> Iterator[tuple[Place, "Shape"]]:
        """The fields that are no objects. A list is one column."""
        for name, shape in self.fields.items():
            yield from shape.columns((*place, name))
        if not self.fields:
            yield place, self

    def listing(self, turn: float = 0) -> str:
        """A line for each field. Options are rotated by `turn`, a share of their number."""
        return "\n".join(self._lines(turn) if self.fields else Shape(fields={"value": self})._lines(turn))

    def _lines(self, turn: float) -> Iterator[str]:
        for name, shape in self.fields.items():
            description = " ".join((shape.description or (shape.item or shape).description).split())
            yield f"- {name} ({shape._kind(turn)})" + f": {description}" * bool(description)
            yield from (f"  {line}" for line in (shape.item or shape)._lines(turn))

    def _kind(self, turn: float) -> str:
        kind = " or ".join(_WORDS.get(name, name) for name in self.types) or "any"
        if self.item:
            kind = f"list, each {self.item._kind(turn)}"
        elif self.options and self.types != ("boolean",):
            shift = int(turn * len(self.options))
            options = self.options[shift:] + self.options[:shift]
            kind = "one of " + ", ".join(json.dumps(option, ensure_ascii=False) for option in options)
        return ", ".join([kind, *self.limits])


def name_of(place: Place) -> str:
    """With dots in a nested name. A value that is no object has the one field `value`."""
    return ".".join(map(str, place)) or "value"


def shape_of(schema: dict[str, Any]) -> Shape:
    counter = count()

    def shape(node: Any, open_references: tuple[str, ...]) -> Shape:
        if next(counter) > 4 * MAX_FIELDS:
            raise InputError(f"--schema is over the limit of {MAX_FIELDS} fields.")
        if not isinstance(node, dict):
            return Shape()
        parts = [shape(part, open_references) for part in node.get("allOf", ())]
        if (reference := node.get("$ref")) and reference not in open_references:
            parts.append(shape(_resolved(schema, reference), (*open_references, reference)))
        if branches := [*node.get("anyOf", ()), *node.get("oneOf", ())]:
            parts.append(_either([shape(branch, open_references) for branch in branches]))
        required = node["required"] if isinstance(node.get("required"), list) else []
        fields = {name: shape(part, open_references) for name, part in node.get("properties", {}).items()}
        fields |= {name: replace(fields[name], may_be_empty=True) for name in fields.keys() - set(required)}
        item = shape(node["items"], open_references) if isinstance(node.get("items"), dict) else None
        return _all([replace(_own(node), fields=fields, item=item), *parts])

    whole = shape(schema, ("#",))
    if _size(whole) > MAX_FIELDS:
        raise InputError(f"--schema is over the limit of {MAX_FIELDS} fields.")
    return whole


def _own(node: dict[str, Any]) -> Shape:
    named = node.get("type", [])
    types = [named] if isinstance(named, str) else [name for name in named if isinstance(name, str)]
    options = [node["const"]] if "const" in node else node.get("enum", [])
    may_be_null = None in options and (not types or "null" in types) if options else "null" in types
    types = [name for name in types if name != "null"]
    options = options or ([True, False] if types == ["boolean"] else [])
    return Shape(
        tuple(types),
        tuple(option for option in options if option is not None),
        may_be_null,
        str(node.get("description", "")),
        tuple(f"{key} {node[key]}" for key in _LIMITS if key in node),
    )


def _all(parts: Sequence[Shape]) -> Shape:
    """Of each trait, what the first part that has it says."""
    traits: dict[str, Any] = vars(Shape())
    for part in reversed(parts):
        traits |= {name: trait for name, trait in vars(part).items() if trait}
    traits["fields"] = {name: one for part in parts for name, one in part.fields.items()}
    return Shape(**traits)


def _either(branches: Sequence[Shape]) -> Shape:
    valued = [one for one in branches if one != Shape(may_be_empty=True, description=one.description)]
    options = [option for one in valued for option in one.options]
    return replace(
        _all([*valued, *branches]),
        types=tuple(dict.fromkeys(name for one in valued for name in one.types)),
        options=tuple(options) if all(one.options for one in valued) else (),
    )


def _resolved(schema: Any, reference: str) -> Any:
    """None where it is an anchor and no pointer."""
    if not reference.startswith("#/"):
        return None
    for step in unquote(reference).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        parts = {str(index): one for index, one in enumerate(schema)} if isinstance(schema, list) else schema
        schema = parts.get(key) if isinstance(parts, dict) else None
    return schema


def _size(shape: Shape) -> int:
    return len(shape.fields) + sum(map(_size, [*shape.fields.values(), *filter(None, [shape.item])]))
