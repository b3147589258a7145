"""The bodies of requests.

A field is acted on; or it is refused by name, if it asks for what we cannot give; or it is ignored.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic_core
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from collab_cli.data.limits import MAX_CHOICES
from collab_cli.engine.template import Message
from collab_cli.engine.tokeniser import SURROGATE
from collab_cli.llama import Tokens
from collab_cli.methods.settings import MAX_PARAPHRASES, PENALTIES
from collab_cli.notices import notify
from collab_cli.server.errors import HttpError, invalid, unsupported
from collab_cli.server.service import Service
from collab_cli.server.writer import NO_LIMIT, Options

MAX_REPLIES = 64
_MAX_MESSAGES = 4096
_THOUGHT_SCALE = {"none": 0, "minimal": 0, "low": 0.5, "medium": 1, "high": 2, "xhigh": 4, "max": 4}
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
"""What we cannot give, with the values that do not ask for it. Nor does an empty one."""
_EMPTY: Sequence[object] = (None, "", [], {})
_MOST_NOTICES = 200
_noticed: set[str] = set()

Top = Annotated[int, Field(ge=0, le=20)]
Limit = Annotated[int, Field(ge=-1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]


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
        data = _json(body)
        if not isinstance(data, dict):
            raise HttpError(400, "The body must be a JSON object.")
        for name, harmless in _REFUSED.items():
            if data.get(name) not in (*_EMPTY, *harmless):
                allowed = " or ".join(map(json.dumps, harmless))
                raise unsupported(name, f"leave it out, or send {allowed}" if allowed else "leave it out")
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _refusal(error.errors()[0]) from None


def _json(body: bytes) -> object:
    """A client that shortens a text can leave half an emoji, which becomes the replacement character."""
    try:
        unescaped = json.dumps(json.loads(body), ensure_ascii=False)
        return pydantic_core.from_json(SURROGATE.sub("\ufffd", unescaped), allow_inf_nan=False)
    except (ValueError, RecursionError) as error:
        raise HttpError(400, f"The body is not valid JSON in UTF-8: {error}.") from None


def _refusal(fault: Mapping[str, Any]) -> HttpError:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in fault["loc"])[1:]
    if fault["type"] == "extra_forbidden":
        return unsupported(name)
    if fault["type"] == "missing":
        return HttpError(400, f"'{name}' is required.", name, "missing_required_parameter")
    reason = fault["ctx"]["error"] if fault["type"] == "value_error" else fault["msg"]
    return invalid(name, "must be an object" if fault["type"] == "model_type" else str(reason)[:200])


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


class _Message(Fields):
    """Clients send back what they were given, and much of that has no place in a prompt."""

    model_config = ConfigDict(extra="ignore")

    tool_calls: object = None
    function_call: object = None
    audio: object = None
    images: object = None
    role: str
    content: list[_Part] = Field(default=[], fail_fast=True)
    reasoning_content: object = Field(
        default="", validation_alias=AliasChoices("reasoning_content", "reasoning")
    )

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
        if self.role == "assistant":
            thought = self.reasoning_content
            return Message("assistant", text, reasoning=thought if isinstance(thought, str) else "")
        return Message("system", text)


class _StreamOptions(Fields):
    include_usage: bool = False


class _TemplateOptions(Fields):
    enable_thinking: bool | None = None


class _MethodOptions(Fields):
    """The flags of `ask` that a request may set. None of them names a file."""

    model_config = ConfigDict(extra="forbid")

    samples: int | None = Field(default=None, ge=1, le=MAX_REPLIES)
    paraphrases: int | None = Field(default=None, ge=0, le=MAX_PARAPHRASES)
    effort: Literal["low", "normal", "high"] | None = None
    kind: Literal["text", "number", "long"] | None = None
    choices: list[str] | None = Field(default=None, max_length=MAX_CHOICES, fail_fast=True)
    instruction: str | None = None
    min_confidence: float | None = Field(default=None, ge=0, le=1)

    @model_validator(mode="after")
    def _has_options(self) -> Self:
        if self.instruction and not self.choices:
            raise ValueError("an instruction says how to choose, so it needs choices")
        return self


class Body(Fields):
    """Of a request that the model works on."""

    text_field: ClassVar[str]

    model: str


class CompletionBody(Body):
    """What the two kinds of completion have in common."""

    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    n: int = Field(default=1, ge=1, le=MAX_REPLIES)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=-1, lt=2**31)
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**64)
    stop: list[Annotated[str, Field(max_length=128)]] = Field(default=[], max_length=32, fail_fast=True)
    max_tokens: Limit | None = None
    max_completion_tokens: Limit | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    repetition_penalty: float | None = Field(
        default=None, gt=0, le=10, validation_alias=AliasChoices("repetition_penalty", "repeat_penalty")
    )
    logit_bias: dict[Annotated[int, Field(strict=False)], Annotated[float, Field(ge=-100, le=100)]] = {}
    collab: _MethodOptions = _MethodOptions()

    @field_validator("stop", mode="before")
    @classmethod
    def _as_list(cls, stop: object) -> object:
        return [stop] if isinstance(stop, str) else stop

    @field_validator("logit_bias", mode="before")
    @classmethod
    def _as_object(cls, bias: object) -> object:
        return {} if bias == [] else bias

    def check_generates(self) -> None:
        for name in ("max_tokens", "max_completion_tokens"):
            if getattr(self, name) == 0:
                raise invalid(name, "must be at least 1, or -1 for no limit")

    def _options(self, top: int | None, **flags: Any) -> Options:
        given_limits = [limit for limit in (self.max_tokens, self.max_completion_tokens) if limit is not None]
        limits = [NO_LIMIT if limit == -1 else limit for limit in given_limits]
        flags |= self.collab.model_dump() | {name: getattr(self, name) for name in PENALTIES}
        flags |= {
            "seed": self.seed,
            "temperature": self.temperature,
            # Clients send 0 for the likeliest token alone, and a top_k of -1 for none.
            "top_p": self.top_p if self.top_p != 0 else 1e-9,
            "top_k": self.top_k and max(self.top_k, 0),
            "max_tokens": min(*limits, NO_LIMIT) if limits else None,
        }
        given = {name: value for name, value in flags.items() if value is not None}
        stop = tuple(filter(None, self.stop))
        return Options(self.n, stop, top, stream=self.stream, logit_bias=self.logit_bias, flags=given)


class ChatBody(CompletionBody):
    text_field = "messages"

    messages: list[_Message] = Field(min_length=1, max_length=_MAX_MESSAGES, fail_fast=True)
    logprobs: bool = False
    top_logprobs: Top = 0
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    chat_template_kwargs: _TemplateOptions = _TemplateOptions()
    continue_final_message: bool = False
    add_generation_prompt: bool = True
    tools: list[Any] = []
    functions: list[Any] = []

    def options(self, service: Service) -> Options:
        self.check_generates()
        if self.continue_final_message and self.messages[-1].role != "assistant":
            raise invalid("continue_final_message", "the last message must be the assistant's")
        if not self.add_generation_prompt and not self.continue_final_message:
            raise invalid("add_generation_prompt", "can be false only with 'continue_final_message'")
        if self.tools or self.functions:
            _notify_once("Tools are not supported, so requests that offer some are answered without them.")
        if self.top_logprobs and not self.logprobs:
            raise invalid("top_logprobs", "set 'logprobs' to true as well")
        think, budget, asked_by = self.chat_template_kwargs.enable_thinking, None, "chat_template_kwargs"
        if self.reasoning_effort and think is not False:
            scale, asked_by = _THOUGHT_SCALE[self.reasoning_effort], "reasoning_effort"
            think, budget = scale > 0, min(int(scale * service.settings.think_tokens), NO_LIMIT) or None
        if think and not service.engine.template.can_think:
            raise invalid(asked_by, "this model has no thinking mode")
        options = self._options(
            self.top_logprobs if self.logprobs else None, think=think, think_tokens=budget
        )
        return replace(options, continue_final=self.continue_final_message)


class TextBody(CompletionBody):
    text_field = "prompt"

    prompt: Any
    echo: bool = False
    logprobs: Top | None = None

    def prompts(self) -> Sequence[str | Tokens]:
        given = self.prompt
        prompts = given if isinstance(given, list) and not _is_tokens(given) else [given]
        if not all(isinstance(prompt, str) or _is_tokens(prompt) for prompt in prompts):
            raise invalid("prompt", "must be a text, a list of token numbers, or a list of either")
        if len(prompts) * self.n > MAX_REPLIES:
            raise invalid("prompt", f"the prompts times 'n' must be at most {MAX_REPLIES}")
        return [prompt if isinstance(prompt, str) else tuple(prompt) for prompt in prompts]

    def options(self) -> Options:
        return replace(self._options(self.logprobs), echo=self.echo)


def _is_tokens(value: object) -> bool:
    return isinstance(value, list) and all(type(token) is int for token in value)


class TokeniseBody(Fields):
    model: str = ""
    prompt: str
    add_special_tokens: bool = True


class DetokeniseBody(Fields):
    model: str = ""
    tokens: list[int] = Field(fail_fast=True)
