"""The bodies of requests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AliasChoices, ConfigDict, Field, field_validator, model_validator

from collab_cli.data.limits import MAX_CHOICES
from collab_cli.llama import Tokens
from collab_cli.methods.settings import MAX_PARAPHRASES, PENALTIES
from collab_cli.server.errors import invalid
from collab_cli.server.fields import Fields
from collab_cli.server.formats import ResponseFormat
from collab_cli.server.messages import MessageFields
from collab_cli.server.service import Service
from collab_cli.server.tools.offer import MAX_TOOLS, ToolChoice, ToolFields, offer_of
from collab_cli.server.writer import NO_LIMIT, Options

MAX_REPLIES = 64
_MAX_MESSAGES = 4096
_THOUGHT_SCALE = {"none": 0, "minimal": 0, "low": 0.5, "medium": 1, "high": 2, "xhigh": 4, "max": 4}

Top = Annotated[int, Field(ge=0, le=20)]
Limit = Annotated[int, Field(ge=-1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]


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
    logit_bias: dict[Annotated[int, Field(strict=False)], Annotated[float, Field(ge=-100, le=100)]] = Field(
        default_factory=dict
    )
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

    messages: list[MessageFields] = Field(min_length=1, max_length=_MAX_MESSAGES, fail_fast=True)
    logprobs: bool = False
    top_logprobs: Top = 0
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    chat_template_kwargs: _TemplateOptions = _TemplateOptions()
    continue_final_message: bool = False
    add_generation_prompt: bool = True
    response_format: ResponseFormat = ResponseFormat(type="text")
    tools: list[ToolFields] = Field(default=[], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: ToolChoice = ToolChoice(type="auto")
    parallel_tool_calls: bool = True

    def options(self, service: Service) -> Options:
        self.check_generates()
        if self.continue_final_message and self.messages[-1].role != "assistant":
            raise invalid("continue_final_message", "the last message must be the assistant's")
        if not self.add_generation_prompt and not self.continue_final_message:
            raise invalid("add_generation_prompt", "can be false only with 'continue_final_message'")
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
        schema = self.response_format.read()
        offer = offer_of(self.tools, self.tool_choice, self.parallel_tool_calls)
        if self.continue_final_message and (schema or (offer and offer.required)):
            raise invalid("continue_final_message", "JSON and a demanded call are written from their start")
        # A stop string within JSON would leave half a value.
        stop = () if schema else options.stop
        return replace(
            options, continue_final=self.continue_final_message, stop=stop, schema=schema, offer=offer
        )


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
