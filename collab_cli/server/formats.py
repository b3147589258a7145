"""The JSON Schemas in a request, and its `response_format`."""

import json
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from collab_cli.engine.tool_format import as_json
from collab_cli.errors import InputError
from collab_cli.schemas.schema import Schema, read_schema
from collab_cli.server.errors import HttpError
from collab_cli.server.fields import Fields

_ANY_OBJECT = {"type": "object"}


def schema_in(field: str, given: dict[str, Any], enforceable: bool = True) -> Schema:
    """A refusal names `field`. Unless `enforceable`, a schema need only be one that can be validated."""
    try:
        return _read(as_json(given), enforceable)
    except InputError as error:
        raise HttpError(
            400, str(error).replace("--schema", f"'{field}'", 1), field, "invalid_value"
        ) from None


@lru_cache(maxsize=256)
def _read(text: str, enforceable: bool) -> Schema:
    """Checking takes milliseconds, and a client sends the same tools with every turn."""
    return read_schema(json.loads(text), enforceable)


def names_no_fields(schema: Schema) -> bool:
    return not schema.shape.fields and schema.shape.types in ((), ("object",))


def instruction_for(schema: Schema) -> str:
    """A grammar tells the model nothing of what the fields mean."""
    if schema.json == _ANY_OBJECT:
        return "Give your answer as a JSON object."
    return f"Give your answer as JSON that fits this schema:\n{as_json(schema.json)}"


class _NamedSchema(Fields):
    name: str = ""
    strict: bool = True
    """Every schema is followed strictly."""
    description: str = ""
    given: dict[str, Any] = Field(default=_ANY_OBJECT, alias="schema")


class ResponseFormat(Fields):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _NamedSchema | None = None
    given: dict[str, Any] | None = Field(default=None, alias="schema")
    """Where llama-server also takes it."""

    def read(self) -> Schema | None:
        if self.type == "text":
            return None
        if named := self.json_schema:
            if "given" not in named.model_fields_set and named.model_extra:
                field = "response_format.json_schema.schema"
                raise HttpError(
                    400, f"Put the schema itself under '{field}'.", field, "missing_required_parameter"
                )
            described = {"description": named.description} if named.description else {}
            return schema_in("response_format.json_schema.schema", described | (named.given or _ANY_OBJECT))
        if self.type == "json_schema" and not self.given:
            field = "response_format.json_schema"
            raise HttpError(400, f"'{field}' is required.", field, "missing_required_parameter")
        return schema_in("response_format.schema", self.given or _ANY_OBJECT)
