"""How a schema and a text are put to the model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from collab_cli.engine.request import Prompt
from collab_cli.engine.template import Message
from collab_cli.engine.tokeniser import fenced
from collab_cli.methods.decide import turn_of
from collab_cli.methods.prompter import Examples, Prompter
from collab_cli.methods.prompts import PromptFile
from collab_cli.schemas.shape import Shape, shape_of
from collab_cli.schemas.short_form import from_short_form

if TYPE_CHECKING:
    from collab_cli.schemas.schema import Schema

_PLAIN_WORDING = "{question}\n{options}\n\n{text}"


class Example(NamedTuple):
    shape: Shape
    text: str
    reply: str


@dataclass(frozen=True)
class Sheet:
    """A schema to fill in, and what from. Each wording of its prompt file is a lane."""

    prompter: Prompter
    schema: "Schema"
    text: str
    is_source: bool = True
    """Whether the values are to be found in `text`. Otherwise it asks for them."""
    instruction: str = ""
    shots: Examples = ()
    """The user's texts, each with its JSON."""
    history: Examples = ()

    @property
    def file(self) -> PromptFile:
        return self.prompter.prompts["fields" if self.is_source else "fields-request"]

    @property
    def lanes(self) -> int:
        return max(1, len(self.file.wordings))

    def prompt(self, lane: int, lead: str | None = None) -> Prompt:
        """For the JSON, after a thought if that is on; or for what follows `lead`. All share the text."""
        think = self.prompter.settings.think and lead is None
        lead = "" if think else self.file.lead if lead is None else lead
        examples = self._examples(lane)
        fixed = "".join(f"{self._asked(lane, one.shape, one.text)}\n{one.reply}\n\n" for one in examples)
        text = self._asked(lane, self.schema.shape, self.text, self.instruction)
        prompter, system = self.prompter, self.prompter.settings.system
        if prompter.chats(examples, think):
            first, *rest = [*prompter.turns(self.history), Message("user", text)]
            messages = [*prompter.system(), Message(first.role, first.text, fixed), *rest]
            return prompter.template.conversation(messages, think, lead)
        earlier = "".join(f"{asked}\n{reply}\n\n" for asked, reply in self.history)
        return prompter.template.completion(
            f"{system}\n\n" * bool(system) + fixed, f"{earlier}{text}\n{lead}"
        )

    def lead_for(self, written: str) -> str:
        """For a prompt that goes on with a value that was `written` this far."""
        return f"{self.file.lead} {written.strip()}".rstrip()

    def _asked(self, lane: int, shape: Shape, text: str, instruction: str = "") -> str:
        return (self.file.wordings or [_PLAIN_WORDING])[lane % self.lanes].format(
            question=" ".join(filter(None, [self.file.instruction, instruction])),
            options=shape.listing(turn_of(lane)),
            text=fenced(text) if self.is_source else text,
        )

    def _examples(self, lane: int) -> Sequence[Example]:
        ours = [_example(*pair) for pair in self.file.examples]
        shift = lane % self.lanes % max(1, len(ours))
        theirs = [Example(self.schema.shape, text, f"{self.file.lead} {value}") for text, value in self.shots]
        return [*ours[shift:], *ours[:shift], *theirs]


def check_question(name: str, value: Any) -> str:
    """As the examples put it."""
    return f"Is {json.dumps(value, ensure_ascii=False)} the {name}?"


@lru_cache(maxsize=64)
def _example(asked: str, reply: str) -> Example:
    fields, _, text = asked.partition("\n\n")
    return Example(shape_of(from_short_form(fields)), text, reply)
