"""A loaded model's way of being prompted and sampled, under one set of settings."""

from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any

from collab_cli.answers import letter
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Prompt, Sampling, shared_length
from collab_cli.engine.template import Message
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.methods.prompts import PromptFile
from collab_cli.methods.settings import PENALTIES, SHAPES, Settings

Examples = Sequence[tuple[str, str]]

_EXAMPLES_APART = (
    "These solved examples only show the form of an answer:\n\n{}\n\n"
    "That was the last example. Now answer only the following, in the same form.\n\n"
)


class Prompter:
    def __init__(self, engine: Engine, settings: Settings, prompts: dict[str, PromptFile]) -> None:
        self.engine = engine
        self.settings = settings = settings.for_thinker() if engine.template.always_thinks else settings
        self.prompts = prompts
        self.template = engine.template
        self.vocabulary = engine.vocabulary
        if settings.think and not self.template.can_think:
            raise InputError(f"{engine.name} has no thinking mode; drop --think, or try --method cot.")
        if settings.style == "chat" and not self.template.can_chat:
            raise InputError(f"{engine.name} has no chat template; drop --style chat.")
        file = engine.files[0]
        chosen = settings.model_dump(include={*SHAPES, *PENALTIES}, exclude_none=True)
        advised = file.think_sampling if settings.think else file.sampling
        self.sampling = replace(advised, **chosen)
        """For a full reply and its thought."""
        self.chain_sampling = replace(_unpenalised(advised), **chosen)
        """For what leads to a short answer. A sum repeats its numbers, so only the user's penalties apply."""
        self.thought_sampling = replace(_unpenalised(file.think_sampling), **chosen)
        self.thought_tokens = settings.think_tokens if settings.think else 0

    def setting_values(self) -> dict[str, Any]:
        """As a run stores them, with the model's temperature, top-p and top-k where none was given."""
        return self.settings.model_dump(mode="json") | {name: getattr(self.sampling, name) for name in SHAPES}

    @property
    def can_add_thought(self) -> bool:
        """Whether the model can think, and is not doing so already."""
        return self.template.can_think and not self.settings.think and self.settings.style != "completion"

    def chats(self, examples: Sized, think: bool = True) -> bool:
        """Unless a style is set, examples are continued as plain text, and a bare instruction is a chat."""
        if self.settings.style:
            return self.settings.style == "chat"
        return self.template.can_chat and ((think and self.settings.think) or not examples)

    def prompt(
        self,
        name: str,
        examples: Examples,
        text: str,
        labels: tuple[str, str] = ("Q:", "A:"),
        *,
        think: bool = False,
        history: Examples = (),
    ) -> Prompt:
        """The instruction of the prompt file `name`, the examples, and `text`. Labels are for plain text."""
        if not self.chats(examples):
            return self.plain(name, text, labels, examples, history)
        file = self.prompts[name]
        # The instruction opens the first turn, since the system message is the user's own.
        opening = f"{file.instruction}\n\n" if file.instruction else ""
        if think and examples:
            # After turns of its own that hold no thought, a model such as SmolLM3 skips the thought too.
            opening += _EXAMPLES_APART.format("\n\n".join(_blocks(examples, labels)))
            examples = ()
        messages = self.system()
        for asked, reply in examples:
            messages += [Message("user", fixed=opening + asked), Message("assistant", fixed=reply)]
            opening = ""
        lead = "" if examples or think else file.lead
        first, *rest = [*self.turns(history), Message("user", text)]
        return self.template.conversation([*messages, replace(first, fixed=opening), *rest], think, lead)

    def plain(
        self,
        name: str,
        text: str,
        labels: tuple[str, str],
        examples: Examples | None = None,
        history: Examples = (),
    ) -> Prompt:
        """The same as text to continue, by default with the file's own examples."""
        file, (asks, replies) = self.prompts[name], labels
        shown, space = file.examples if examples is None else examples, " " if asks else ""
        pairs = _blocks(shown, labels)
        fixed = "".join(f"{block}\n\n" for block in [self.settings.system, file.instruction, *pairs] if block)
        earlier = "".join(f"{space}{asked}\n{replies} {reply}\n\n{asks}" for asked, reply in history)
        return self.template.completion(
            fixed + asks, f"{earlier}{space}{text}\n{replies} {'' if shown else file.lead}".rstrip()
        )

    def system(self) -> list[Message]:
        return [Message("system", fixed=self.settings.system)] if self.settings.system else []

    @staticmethod
    def turns(history: Examples) -> list[Message]:
        """They are not fixed, since what is fixed gets stored on disk."""
        return [
            turn for asked, reply in history for turn in (Message("user", asked), Message("assistant", reply))
        ]

    def letters(self, count: int) -> tuple[Tokens, list[Tokens]]:
        """The tokens that come before any option's letter, and each letter's own."""
        spelled = [self.template.encode(f" {letter(index)}") for index in range(count)]
        shared = min(shared_length(spelled[0], tokens[:-1]) for tokens in spelled)
        return spelled[0][:shared], [tokens[shared:] for tokens in spelled]


def _unpenalised(sampling: Sampling) -> Sampling:
    return Sampling(sampling.temperature, sampling.top_p, sampling.top_k)


def _blocks(examples: Examples, labels: tuple[str, str]) -> list[str]:
    asks, replies = labels
    return [f"{asks} " * bool(asks) + f"{asked}\n{replies} {reply}" for asked, reply in examples]
