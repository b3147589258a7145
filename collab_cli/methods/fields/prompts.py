"""How a schema and a text are put to the model."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from collab_cli.engine.request import Prompt
from collab_cli.engine.template import Message
from collab_cli.methods.decide import turn_of
from collab_cli.methods.prompter import Prompter
from collab_cli.schemas.shape import Shape, shape_of
from collab_cli.schemas.short_form import from_short_form


@dataclass(frozen=True)
class Example:
    shape: Shape
    text: str
    reply: str


@dataclass(frozen=True)
class Sheet:
    """Some fields, and the text to take them from."""

    prompter: Prompter
    shape: Shape
    text: str
    instruction: str = ""
    examples: Sequence[Example] | None = None
    """None takes those of the prompt file."""

    def prompt(self, lane: int, then: str = "", think: bool = False) -> Prompt:
        """For the JSON, or for what follows `then`. Whatever is asked in one lane shares the text."""
        prompter, file = self.prompter, self.prompter.prompts["fields"]
        wording = (file.wordings or ("{question}\n{options}\n{text}",))[lane % max(1, len(file.wordings))]

        def asked(shape: Shape, text: str, instruction: str = "") -> str:
            question = " ".join(filter(None, [file.instruction, instruction]))
            return wording.format(question=question, options=shape.listing(turn_of(lane)), text=_fenced(text))

        examples = [_example(*pair) for pair in file.examples] if self.examples is None else [*self.examples]
        shift = lane % max(1, len(examples))
        fixed = "".join(
            f"{asked(one.shape, one.text)}\n{one.reply}\n\n" for one in examples[shift:] + examples[:shift]
        )
        text = asked(self.shape, self.text, self.instruction)
        if prompter.chats(examples, think):
            messages = [*prompter.system(), Message("user", text, fixed)]
            return prompter.template.conversation(messages, think, "" if think else then or f"{file.lead}\n")
        opening = f"{prompter.settings.system}\n\n" if prompter.settings.system else ""
        return prompter.template.completion(opening + fixed, f"{text}\n{then or file.lead}")


def check_question(name: str, value: Any) -> str:
    return f"Is {json.dumps(value, ensure_ascii=False)} the {name}?"


@lru_cache(maxsize=64)
def _example(asked: str, reply: str) -> Example:
    fields, _, text = asked.partition("\n\n")
    return Example(shape_of(from_short_form(fields)), text, reply)


def _fenced(text: str) -> str:
    """The fence is longer than any run of quotation marks within, so that the text cannot end it."""
    fence = '"' * max(3, *(len(run) + 1 for run in re.findall('"*', text)))
    return f"{fence}\n{text}\n{fence}"
