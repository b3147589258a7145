"""A request's `tools`, `tool_choice` and `parallel_tool_calls`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, model_validator

from collab_cli.engine.tool_format import Tool
from collab_cli.schemas.schema import Schema
from collab_cli.server.errors import invalid
from collab_cli.server.fields import Fields
from collab_cli.server.formats import schema_in

MAX_TOOLS = 512
_NO_PARAMETERS = {"type": "object", "properties": {}}
_REMARKS = ("title", "description", "$schema")


@dataclass(frozen=True)
class Offer:
    tools: Sequence[Tool]
    """Those that the model is shown."""
    schemas: Mapping[str, Schema]
    """Of the arguments of those that it may call, by name."""
    required: bool
    parallel: bool


class _Function(Fields):
    name: str = Field(min_length=1, max_length=256)
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)
    strict: bool = True
    """Every schema is followed strictly."""


class ToolFields(Fields):
    type: Literal["function"] = "function"
    function: _Function

    def shown(self) -> Tool:
        function = self.function
        described = {"name": function.name, "description": function.description}
        parameters = function.parameters or _NO_PARAMETERS
        return {"type": "function", "function": described | {"parameters": parameters}}

    def arguments(self, field: str) -> Schema:
        given = self.function.parameters
        if given.get("type", "object") != "object":
            raise invalid(field, 'its "type" must be "object"')
        if (
            "type" not in given
            and "properties" not in given
            and any(_is_typed(one) for one in given.values())
        ):
            raise invalid(field, 'it must be a JSON Schema, with the arguments under "properties"')
        # The model gets no room to invent arguments for a tool that names none.
        named = {key: part for key, part in given.items() if key not in _REMARKS and part != []}
        takes_none = named in ({}, _NO_PARAMETERS)
        closed = {"additionalProperties": False} if takes_none else {}
        return schema_in(field, given | {"type": "object"} | closed, enforceable=False)


def _is_typed(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("type"), str)


class _Allowed(Fields):
    mode: Literal["auto", "required"]
    tools: list[ToolFields] = Field(min_length=1, fail_fast=True)


class ToolChoice(Fields):
    type: Literal["none", "auto", "required", "function", "allowed_tools"]
    function: _Function | None = None
    allowed_tools: _Allowed | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_object(cls, choice: object) -> object:
        if isinstance(choice, str) and choice not in ("none", "auto", "required"):
            raise ValueError('must be "none", "auto", "required" or an object that names a function')
        return {"type": choice} if isinstance(choice, str) else choice

    @property
    def demands_call(self) -> bool:
        mode = self.allowed_tools.mode if self.allowed_tools else self.type
        return mode in ("required", "function")

    def names(self, offered: Sequence[str]) -> Sequence[str]:
        if self.type not in ("function", "allowed_tools"):
            return offered
        if self.function:
            return [self.function.name]
        return [tool.function.name for tool in self.allowed_tools.tools] if self.allowed_tools else []


def offer_of(tools: Sequence[ToolFields], choice: ToolChoice, parallel: bool) -> Offer | None:
    """None if no call can be made."""
    if choice.type == "none" or (choice.type == "auto" and not tools):
        return None
    schemas: dict[str, Schema] = {}
    for index, tool in enumerate(tools):
        if tool.function.name in schemas:
            raise invalid(f"tools[{index}].function.name", "an earlier tool has this name")
        schemas[tool.function.name] = tool.arguments(f"tools[{index}].function.parameters")
    names = choice.names(list(schemas))
    if not names or not set(names) <= schemas.keys():
        raise invalid("tool_choice", "it must choose among the functions in 'tools'")
    shown = [tool.shown() for tool in tools if tool.function.name in names]
    callable_ = {name: schemas[name] for name in names}
    return Offer(shown, callable_, choice.demands_call, parallel and choice.type != "function")
