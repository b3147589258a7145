"""Messages become a prompt through the GGUF's own chat template, and plain text as a completion."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from collab_cli.engine import tool_format
from collab_cli.engine.request import Prompt, shared_length
from collab_cli.engine.thoughts import REASONING_KEYS, Thinking, Turn, study
from collab_cli.engine.tokeniser import CUT, SURROGATE, VARIES, Tokeniser
from collab_cli.engine.tool_format import Tool, as_json
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.llama.vocabulary import Vocabulary

if TYPE_CHECKING:
    import jinja2

Role = Literal["system", "user", "assistant", "tool"]
_CallForm = Literal["object", "text", "content", "general"]
"""A template takes a call's arguments as an object or as JSON text, or the call in the reply's content.
In the general format it is told nothing of tools."""

_NO_THOUGHT = {"reasoning_content": ""}
"""Some templates refuse a past reply that lacks this field."""
_REMEDY = "pass --style completion, without --think, or use another model"


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]
    id: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation. Its content is `fixed + text`."""

    role: Role
    text: str = ""
    fixed: str = ""
    """The part that is the same for every question, so that its tokens can be computed once."""
    reasoning: str = ""
    """An assistant's thought. Whether the model sees it again is up to the template."""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    """The call whose result this is."""
    name: str = ""
    """The tool that gave this result. Empty takes it from the call."""


_PROBE_TOOL = {
    "type": "function",
    "function": {
        "name": "a_tool",
        "description": "a-purpose",
        "parameters": {"type": "object", "properties": {"key": {"type": "string", "description": "A key"}}},
    },
}
_PROBE_CALL = ToolCall("a_tool", {"key": "an-argument"}, "callid001")
_PROBE = (
    Message("user", "a-question"),
    Message("assistant", tool_calls=(_PROBE_CALL,)),
    Message("tool", "a-result", tool_call_id=_PROBE_CALL.id),
)
_NEXT_TURN = ({"role": "assistant", "content": "a"}, {"role": "user", "content": "b"})


class Template:
    def __init__(self, source: str | None, vocabulary: Vocabulary, checkpoints: bool = False) -> None:
        """With `checkpoints`, each prompt says how much of it the conversation's next turn will share."""
        self._source = source
        self._vocabulary = vocabulary
        self._checkpoints = checkpoints
        self._tokeniser = Tokeniser(vocabulary)

    @property
    def can_chat(self) -> bool:
        return self._source is not None

    @property
    def can_think(self) -> bool:
        """Whether the template switches thinking on, or always leaves the model to think."""
        return self.can_chat and (self._thinking.switched or self._thinking.always)

    @property
    def always_thinks(self) -> bool:
        """Whether the model can only think. Denied its thought, it is apt to think in its answer."""
        return self.can_chat and self._thinking.always

    @property
    def takes_tools(self) -> bool:
        """Whether the template shows the model its tools, calls and results, in a form that we can read."""
        return self._call_form != "general"

    def completion(self, fixed: str, text: str) -> Prompt:
        """A prompt for the model to continue. `fixed` comes first and is the same for every question."""
        prompt = self._tokeniser.prompt(self._tokeniser.join(fixed, VARIES, text))
        return replace(prompt, quotes_markers=prompt.markers.occur_in(fixed + text))

    def conversation(
        self,
        messages: Sequence[Message],
        think: bool,
        lead: str = "",
        *,
        tools: Sequence[Tool] = (),
        continue_final: bool = False,
    ) -> Prompt:
        """A prompt for the reply to `messages`, which is made to begin with `lead`.

        With `continue_final`, the last message is the assistant's, and is that reply as far as it goes.
        The fixed prefix runs up to the first `text` that is not empty.
        """
        begun = Message("assistant")
        if continue_final:
            *messages, begun = messages
            if begun.role != "assistant" or begun.tool_calls or not messages:
                raise InputError("Only an assistant's text that follows another message can be continued.")
        said = begun.fixed + begun.text
        # Once the answer has begun, it is too late for a thought that is not given.
        think = think and bool(begun.reasoning or not said)
        turns, tools = self._turns_and_tools(messages, tools)
        rendered = self._render_with_system(turns, think, tools)
        if VARIES not in rendered:
            raise InputError(f"The model's chat template leaves out the question; {_REMEDY}.")
        prompt = self._reply_prompt(rendered, think, begun.reasoning, said + lead)
        return replace(
            prompt,
            quotes_markers=any(prompt.markers.occur_in(one.fixed + one.text) for one in messages),
            continues_reply=bool(said),
            checkpoint=self._checkpoint(prompt, turns, think, tools) if self._checkpoints else 0,
        )

    def encode(self, text: str) -> Tokens:
        """Text that continues a prompt."""
        return self._tokeniser.continuation(text)

    def markup(self, text: str) -> Tokens:
        """The same for text of our own, in which a special token's spelling is that token."""
        return self._tokeniser.markup(text)

    def _reply_prompt(self, rendered: str, think: bool, thought: str, lead: str) -> Prompt:
        """`rendered`, and the reply as far as it is given."""
        thinking, markers = self._thinking, self._thinking.markers
        is_open, denied = thinking.is_open(rendered), False
        if not think:
            denied, is_open = thinking.is_denied(rendered), False
            rendered, markers = thinking.skipped(rendered), replace(markers, header="", footer="")
        elif thought:
            rendered += ("" if is_open else f"{markers.open}\n") + self._tokeniser.escape(thought)
            rendered, is_open = (rendered + markers.closing, False) if lead else (rendered, True)
        return replace(
            self._tokeniser.prompt(rendered + self._tokeniser.escape(lead)),
            opens_thought=is_open,
            opens_reply=not lead,
            markers=markers,
            invites_thought=think and self.can_think and not lead and not is_open,
            denies_thought=denied,
        )

    def _checkpoint(self, prompt: Prompt, turns: Sequence[Turn], think: bool, tools: Sequence[Tool]) -> int:
        """A template may write a past reply's opening otherwise than a new one's, as without its thought."""
        with suppress(InputError):
            later = self._tokeniser.prompt(self._render_with_system([*turns, *_NEXT_TURN], think, tools))
            return shared_length(prompt.tokens[:-1], later.tokens)
        return 0

    def _turns_and_tools(
        self, messages: Sequence[Message], tools: Sequence[Tool]
    ) -> tuple[list[Turn], list[Tool]]:
        """As the template gets them."""
        if not tools and not any(message.tool_calls or message.role == "tool" for message in messages):
            return self._turns(messages, "object"), []
        turns, tools = self._turns(messages, self._call_form), [self._escaped(tool) for tool in tools]
        return (turns, tools) if self.takes_tools else (tool_format.as_plain_turns(turns, tools), [])

    def _turns(self, messages: Sequence[Message], form: _CallForm) -> list[Turn]:
        varies = next((index for index, message in enumerate(messages) if message.text), len(messages) - 1)
        turns: list[Turn] = []
        called: dict[str, str] = {}
        for index, message in enumerate(messages):
            content = self._tokeniser.join(message.fixed, VARIES * (index == varies), message.text)
            turn: Turn = {"role": message.role, "content": content}
            if message.reasoning:
                turn |= dict.fromkeys(REASONING_KEYS, self._tokeniser.escape(message.reasoning))
            if message.tool_calls:
                called |= {call.id: call.name for call in message.tool_calls}
                turn |= self._calls(message.tool_calls, content, form)
            if message.role == "tool":
                name = message.name or called.get(message.tool_call_id, "")
                turn |= self._escaped({"tool_call_id": message.tool_call_id, "name": name})
                if form == "content":
                    # Unmarked, it would pass for the user's words, and the model would call again.
                    turn["content"] = tool_format.as_result(content)
            turns.append(turn)
        return turns

    def _calls(self, calls: Sequence[ToolCall], content: str, form: _CallForm) -> Turn:
        """The fields of a turn that holds these."""
        functions = [self._escaped({"name": call.name, "arguments": call.arguments}) for call in calls]
        if form in ("content", "general"):
            written = [tool_format.written(**function) for function in functions]
            return {"content": "\n".join(filter(None, [content, *written]))}
        if form == "text":
            functions = [function | {"arguments": as_json(function["arguments"])} for function in functions]
        return {
            "tool_calls": [
                {"id": self._tokeniser.escape(call.id), "type": "function", "function": function}
                for call, function in zip(calls, functions, strict=True)
            ]
        }

    def _escaped(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {
            self._tokeniser.escape(key): self._tokeniser.escape_json(item) for key, item in fields.items()
        }

    @cached_property
    def _call_form(self) -> _CallForm:
        """The first that shows a whole exchange. SmolLM3's template names the tag, but writes no call."""
        forms: list[_CallForm] = ["object", "text"]
        if tool_format.OPEN in (self._source or ""):
            forms.append("content")
        for form in forms:
            with suppress(InputError):
                rendered = self._render(self._turns(_PROBE, form), False, tools=[_PROBE_TOOL])
                if all(part in rendered for part in ("a-purpose", "an-argument", "a-result")):
                    is_ours = tool_format.is_written_in(rendered, _PROBE_CALL.name, _PROBE_CALL.arguments)
                    return form if is_ours else "general"
        return "general"

    def _render_with_system(self, turns: Sequence[Turn], think: bool, tools: Sequence[Tool]) -> str:
        """A system message that the template will not take opens the first user turn."""
        if any(turn["role"] == "system" for turn in turns):
            with suppress(InputError):
                rendered = self._render(turns, think, tools=tools)
                if self._takes_system(rendered, turns, think, tools):
                    return rendered
        return self._render(_without_system(turns), think, tools=tools)

    def _takes_system(self, rendered: str, turns: Sequence[Turn], think: bool, tools: Sequence[Tool]) -> bool:
        """Some templates drop or rewrite a system message, or let it replace their request to think."""
        without = self._render([turn for turn in turns if turn["role"] != "system"], think, tools=tools)
        whole = all(turn["content"].strip() in rendered for turn in turns if turn["role"] == "system")
        marker = self._thinking.markers.open
        displaces = think and rendered.count(marker) < without.count(marker)
        return whole and rendered != without and not displaces

    def _render(
        self, turns: Sequence[Turn], think: bool, reply: bool = True, tools: Sequence[Tool] = ()
    ) -> str:
        from collab_cli.engine.jinja import switches

        if self._source is None:
            raise InputError("This model has no chat template; pass --style completion.")
        try:
            rendered = self._compiled.render(
                switches(think) | ({"tools": tools} if tools else {}),
                messages=[_NO_THOUGHT | turn if turn["role"] == "assistant" else turn for turn in turns],
                add_generation_prompt=reply,
                bos_token=self._vocabulary.text(self._vocabulary.bos),
                eos_token=self._vocabulary.text(self._vocabulary.eos),
            )
        except Exception as error:  # A template is a program, and can raise anything.
            cause = textwrap.shorten(SURROGATE.sub("", str(error)), 200) or type(error).__name__
            raise InputError(f"The model's chat template failed ({cause}); {_REMEDY}.") from error
        return _with_cuts_restored(rendered, turns, tools)

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        from collab_cli.engine.jinja import compile_template

        return compile_template(self._source or "")

    @cached_property
    def _thinking(self) -> Thinking:
        return study(self._source or "", self._render)


def _with_cuts_restored(rendered: str, turns: Sequence[Turn], tools: Sequence[Tool]) -> str:
    """A template may print a tool or a call as Python does, which spells a cut out."""
    structured = [tools, [turn.get("tool_calls") for turn in turns]]
    return rendered.replace(ascii(CUT).strip("'"), CUT) if CUT in as_json(structured) else rendered


def _without_system(turns: Sequence[Turn]) -> list[Turn]:
    """The same conversation, with its system messages at the start of the first user turn."""
    system = [turn["content"] for turn in turns if turn["role"] == "system" and turn["content"]]
    rest = [turn for turn in turns if turn["role"] != "system"]
    for index, turn in enumerate(rest):
        if turn["role"] == "user":
            rest[index] = turn | {"content": "\n\n".join([*system, turn["content"]])}
            return rest
    return [{"role": "user", "content": "\n\n".join(system)}, *rest] if system else rest
