"""The bodies of requests. A field is acted on, or changes nothing, or is refused by name."""

import json
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic_core
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from collab_cli.api.service.pieces import Options
from collab_cli.api.service.service import Service
from collab_cli.engine.template import Message
from collab_cli.llama import Tokens
from collab_cli.methods.settings import MAX_PARAPHRASES
from collab_cli.server.errors import HttpError

MAX_REPLIES = 64
_MAX_MESSAGES = 4096
_MOST_TOKENS = 100_000
"""Clients send a huge `max_tokens` to mean no limit, so more than this is cut and not refused."""
_THOUGHT_SCALE = {"none": 0, "minimal": 0, "low": 0.5, "medium": 1, "high": 2, "xhigh": 4, "max": 4}
_ANY = None
_NEUTRAL: dict[str, Sequence[object] | None] = {
    # Labels and hints, which have no bearing on a reply.
    **dict.fromkeys(("user", "safety_identifier", "metadata", "service_tier", "prediction"), _ANY),
    **dict.fromkeys(("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"), _ANY),
    "parallel_tool_calls": _ANY,
    # Features that are not supported, with the values that leave them off.
    **dict.fromkeys(("tools", "functions"), ([],)),
    **dict.fromkeys(("tool_choice", "function_call"), ("none", "auto")),
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "min_p"), (0,)),
    **dict.fromkeys(("repetition_penalty", "repeat_penalty", "typical_p", "best_of"), (1,)),
    "response_format": ({"type": "text"},),
    "logit_bias": ({},),
    "modalities": (["text"],),
    "verbosity": ("medium",),
    "store": (False,),
    "cache_prompt": (True,),
    "suffix": ("",),
}

Top = Annotated[int, Field(ge=0, le=20)]


class _Object(BaseModel):
    """A null counts as a field that was left out."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {key: one for key, one in data.items() if one is not None} if isinstance(data, dict) else data

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            data = pydantic_core.from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
        except ValueError as error:
            raise HttpError(400, f"The body is not valid JSON in UTF-8: {error}.") from None
        if not isinstance(data, dict):
            raise HttpError(400, "The body must be a JSON object.")
        try:
            return cls.model_validate({key: one for key, one in data.items() if not _is_neutral(key, one)})
        except ValidationError as error:
            raise _refusal(error.errors()[0]) from None


def _is_neutral(name: str, value: object) -> bool:
    values = _NEUTRAL.get(name, ())
    return values is None or value in values


def _refusal(fault: Mapping[str, Any]) -> HttpError:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in fault["loc"])[1:]
    if fault["type"] == "extra_forbidden":
        allowed = " or ".join(map(json.dumps, _NEUTRAL.get(name) or ()))
        remedy = f"leave it out, or send {allowed}" if allowed else "leave it out"
        return HttpError(400, f"'{name}' is not supported; {remedy}.", name, "unsupported_parameter")
    if fault["type"] == "missing":
        return HttpError(400, f"'{name}' is required.", name, "missing_required_parameter")
    reason = fault["ctx"]["error"] if fault["type"] == "value_error" else fault["msg"]
    return _invalid(name, "must be an object" if fault["type"] == "model_type" else str(reason))


def _invalid(name: str, reason: str) -> HttpError:
    return HttpError(400, f"'{name}': {reason[0].lower()}{reason[1:]}.", name, "invalid_value")


class _Part(_Object):
    model_config = ConfigDict(extra="ignore")

    type: str
    text: str

    @field_validator("type")
    @classmethod
    def _is_text(cls, kind: str) -> str:
        if kind != "text":
            raise ValueError(f"{kind[:100]} is not supported; only text is")
        return kind


class _Message(_Object):
    """Clients send back what they were given, such as a thought, and that has no place in a prompt."""

    model_config = ConfigDict(extra="ignore")

    tool_calls: object = None
    function_call: object = None
    audio: object = None
    images: object = None
    role: str
    content: list[_Part] = Field(default=[], fail_fast=True)

    @field_validator("tool_calls", "function_call", "audio", "images")
    @classmethod
    def _is_empty(cls, value: object) -> None:
        if value:
            raise ValueError("this is not supported; only text is")

    @field_validator("role")
    @classmethod
    def _is_known(cls, role: str) -> str:
        if role not in ("system", "developer", "user", "assistant"):
            raise ValueError(f"the role {role[:100]} is not supported; use system, user or assistant")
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
        return Message("assistant" if self.role == "assistant" else "system", text)


class _StreamOptions(_Object):
    include_usage: bool = False
    include_obfuscation: Literal[False] = False


class _TemplateOptions(_Object):
    enable_thinking: bool | None = None


class _MethodOptions(_Object):
    """The flags of `ask` that a request may set. None of them names a file."""

    samples: int | None = Field(default=None, ge=1, le=MAX_REPLIES)
    paraphrases: int | None = Field(default=None, ge=0, le=MAX_PARAPHRASES)
    effort: Literal["low", "normal", "high"] | None = None
    kind: Literal["text", "number", "long"] | None = None
    choices: list[str] | None = Field(default=None, fail_fast=True)
    min_confidence: float | None = Field(default=None, ge=0, le=1)


class Body(_Object):
    """What the two kinds of completion have in common."""

    text_field: ClassVar[str]

    model: str
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    n: int = Field(default=1, ge=1, le=MAX_REPLIES)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=-1, lt=2**31)
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**64)
    stop: list[Annotated[str, Field(max_length=128)]] = Field(default=[], max_length=32, fail_fast=True)
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    collab: _MethodOptions = _MethodOptions()

    @field_validator("stop", mode="before")
    @classmethod
    def _as_list(cls, stop: object) -> object:
        return [stop] if isinstance(stop, str) else stop

    def _options(self, top: int | None, echo: bool = False, **flags: Any) -> Options:
        limits = [limit for limit in (self.max_tokens, self.max_completion_tokens) if limit is not None]
        flags |= self.collab.model_dump() | {
            "seed": self.seed,
            "temperature": self.temperature,
            # Clients send 0 for the likeliest token alone, and a top_k of -1 for none.
            "top_p": self.top_p if self.top_p != 0 else 1e-9,
            "top_k": self.top_k and max(self.top_k, 0),
            "max_tokens": min(*limits, _MOST_TOKENS) if limits else None,
        }
        given = {name: value for name, value in flags.items() if value is not None}
        return Options(self.n, tuple(filter(None, self.stop)), top, echo, given)


class ChatBody(Body):
    text_field = "messages"

    messages: list[_Message] = Field(min_length=1, max_length=_MAX_MESSAGES, fail_fast=True)
    logprobs: bool = False
    top_logprobs: Top = 0
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    chat_template_kwargs: _TemplateOptions = _TemplateOptions()

    def options(self, service: Service) -> Options:
        if self.top_logprobs and not self.logprobs:
            raise _invalid("top_logprobs", "set 'logprobs' to true as well")
        think, budget, asked_by = self.chat_template_kwargs.enable_thinking, None, "chat_template_kwargs"
        if self.reasoning_effort and think is not False:
            scale, asked_by = _THOUGHT_SCALE[self.reasoning_effort], "reasoning_effort"
            think, budget = scale > 0, min(int(scale * service.settings.think_tokens), _MOST_TOKENS) or None
        if think and not service.engine.template.can_think:
            raise _invalid(asked_by, "this model has no thinking mode")
        return self._options(self.top_logprobs if self.logprobs else None, think=think, think_tokens=budget)


class TextBody(Body):
    text_field = "prompt"

    prompt: Any
    echo: bool = False
    logprobs: Top | None = None
    max_tokens: int | None = Field(default=None, ge=0)

    def prompts(self) -> Sequence[str | Tokens]:
        given = self.prompt
        prompts = given if isinstance(given, list) and not _is_tokens(given) else [given]
        if not all(isinstance(prompt, str) or _is_tokens(prompt) for prompt in prompts):
            raise _invalid("prompt", "must be a text, a list of token numbers, or a list of either")
        if len(prompts) * self.n > MAX_REPLIES:
            raise _invalid("prompt", f"the prompts times 'n' must be at most {MAX_REPLIES}")
        return [prompt if isinstance(prompt, str) else tuple(prompt) for prompt in prompts]

    def options(self) -> Options:
        return self._options(self.logprobs, self.echo)


def _is_tokens(value: object) -> bool:
    return isinstance(value, list) and all(type(token) is int for token in value)


class TokeniseBody(_Object):
    model: str = ""
    prompt: str
    add_special_tokens: bool = True


class DetokeniseBody(_Object):
    model: str = ""
    tokens: list[int] = Field(fail_fast=True)
