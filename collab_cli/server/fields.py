"""Reading a request's JSON.

A field is acted on; or it is refused by name, if it asks for what we cannot give; or it is ignored.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pydantic_core
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from collab_cli.engine.tokeniser import SURROGATE
from collab_cli.notices import notify
from collab_cli.server.errors import HttpError, invalid, unsupported

_REFUSED: dict[str, Sequence[object]] = {
    **dict.fromkeys(("tool_choice", "function_call"), ("none", "auto")),
    "response_format": ({"type": "text"},),
    "modalities": (["text"],),
    "best_of": (1,),
    **dict.fromkeys(("images", "audio", "suffix", "web_search_options"), ()),
    # Other servers' names for a form that the reply must have.
    **dict.fromkeys(("format", "grammar", "json_schema", "structured_outputs"), ()),
    **dict.fromkeys(("guided_json", "guided_choice", "guided_regex", "guided_grammar"), ()),
}
"""What we cannot give, unless a body has the field, and the values that do not ask for it."""
_EMPTY: Sequence[object] = (None, "", [], {})
_MOST_NOTICES = 200
_noticed: set[str] = set()


def _notify_once(message: str) -> None:
    if message not in _noticed and len(_noticed) < _MOST_NOTICES:
        _noticed.add(message)
        notify(message)


class Fields(BaseModel):
    """A JSON object. A null counts as a field that was left out."""

    model_config = ConfigDict(strict=True, extra="allow", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {key: one for key, one in data.items() if one is not None} if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _note_ignored(self) -> Self:
        for name, value in (self.model_extra or {}).items():
            if name not in _REFUSED and value not in _EMPTY:
                _notify_once(f"Ignoring the field {name[:40]!a} in requests.")
        return self

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            data = read_json(body)
        except ValueError as error:
            raise HttpError(400, f"The body is not valid JSON in UTF-8: {error}.") from None
        if not isinstance(data, dict):
            raise HttpError(400, "The body must be a JSON object.")
        for name, harmless in _REFUSED.items():
            if name not in cls.model_fields and data.get(name) not in (*_EMPTY, *harmless):
                allowed = " or ".join(map(json.dumps, harmless))
                raise unsupported(name, f"leave it out, or send {allowed}" if allowed else "leave it out")
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _refusal(error.errors()[0]) from None


def read_json(text: bytes | str) -> object:
    """A client that shortens a text can leave half an emoji, which becomes the replacement character."""
    try:
        unescaped = json.dumps(json.loads(text), ensure_ascii=False)
        return pydantic_core.from_json(SURROGATE.sub("\ufffd", unescaped), allow_inf_nan=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _refusal(fault: Mapping[str, Any]) -> HttpError:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in fault["loc"])[1:]
    if fault["type"] == "extra_forbidden":
        return unsupported(name)
    if fault["type"] == "missing":
        return HttpError(400, f"'{name}' is required.", name, "missing_required_parameter")
    reason = fault["ctx"]["error"] if fault["type"] == "value_error" else fault["msg"]
    return invalid(name, "must be an object" if fault["type"] == "model_type" else str(reason)[:200])
