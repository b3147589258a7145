"""A request's messages, and how they are tidied for a template."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Self

from pydantic import AliasChoices, ConfigDict, Field, field_validator, model_validator

from collab_cli.engine.template import Message, ToolCall
from collab_cli.server.fields import Fields, read_json


class _Part(Fields):
    model_config = ConfigDict(extra="ignore")

    type: str
    text: str

    @field_validator("type")
    @classmethod
    def _is_text(cls, kind: str) -> str:
        if kind != "text":
            raise ValueError(f"{kind[:100]} is not supported; only text is")
        return kind


class _Called(Fields):
    model_config = ConfigDict(extra="ignore")

    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_object(cls, arguments: object) -> object:
        return read_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments


class _Call(Fields):
    model_config = ConfigDict(extra="ignore")

    id: str = ""
    function: _Called


class MessageFields(Fields):
    """Clients send back what they were given, and much of that has no place in a prompt."""

    model_config = ConfigDict(extra="ignore")

    tool_calls: list[_Call] = Field(default=[], fail_fast=True)
    tool_call_id: str = ""
    function_call: object = None
    audio: object = None
    images: object = None
    role: str
    content: list[_Part] = Field(default=[], fail_fast=True)
    reasoning_content: object = Field(
        default="", validation_alias=AliasChoices("reasoning_content", "reasoning")
    )

    @field_validator("function_call", "audio", "images")
    @classmethod
    def _is_empty(cls, value: object) -> None:
        if value:
            raise ValueError("this is not supported; only text is")

    @field_validator("role")
    @classmethod
    def _is_known(cls, role: str) -> str:
        if role not in ("system", "developer", "user", "assistant", "tool"):
            raise ValueError(f"the role {role[:100]} is not supported; use system, user, assistant or tool")
        return role

    @field_validator("content", mode="before")
    @classmethod
    def _as_parts(cls, content: object) -> object:
        if not isinstance(content, str | list):
            raise ValueError("must be a text or a list of text parts")
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.role != "assistant" and "content" not in self.model_fields_set:
            raise ValueError("content is required")
        return self

    def message(self) -> Message:
        text = "\n".join(part.text for part in self.content)
        if self.role == "user":
            return Message("user", text)
        if self.role == "assistant":
            thought = self.reasoning_content if isinstance(self.reasoning_content, str) else ""
            calls = [ToolCall(one.function.name, one.function.arguments, one.id) for one in self.tool_calls]
            return Message("assistant", text, reasoning=thought, tool_calls=tuple(calls))
        if self.role == "tool":
            return Message("tool", text, tool_call_id=self.tool_call_id)
        return Message("system", text)


def merged(messages: Sequence[Message]) -> list[Message]:
    """Many templates refuse two messages in a row from one role, but for the results of calls."""
    turns: list[Message] = []
    for role, group in groupby(messages, lambda message: message.role):
        run = list(group)
        if role == "tool":
            turns += _in_order(run, turns[-1].tool_calls if turns else ())
        else:
            text = "\n\n".join(one.text for one in run if one.text)
            calls = tuple(call for one in run for call in one.tool_calls)
            turns.append(replace(run[-1], text=text, tool_calls=calls))
    return turns


def _in_order(results: Sequence[Message], calls: Sequence[ToolCall]) -> list[Message]:
    """Few templates show a call's id, so a result is known only by its place."""
    places = {call.id: place for place, call in enumerate(calls)}
    return sorted(results, key=lambda result: places.get(result.tool_call_id, len(calls)))
