"""Text becomes a prompt: through the GGUF's own chat template, or as a plain completion.

Two marks travel through the template. They are lone surrogates, which no valid text holds.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

from collab_cli.engine.request import Prompt, shared_length
from collab_cli.engine.sample import CLOSING
from collab_cli.engine.transcript import OPEN
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.llama.vocabulary import Vocabulary

if TYPE_CHECKING:
    import jinja2

_CUT = "\udffe"
"""The tokeniser stops here, so that a special token's spelling stays text."""
_VARIES = "\udfff"
"""The fixed prefix ends here."""

Role = Literal["system", "user", "assistant"]
_Turn = tuple[Role, str]


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation. Its content is `fixed + text`."""

    role: Role
    text: str = ""
    fixed: str = ""
    """The part that is the same for every question, so that its tokens can be computed once."""


class Template:
    def __init__(self, source: str | None, vocabulary: Vocabulary) -> None:
        self._source = source
        self._vocabulary = vocabulary
        self._fixed_tokens = lru_cache(maxsize=64)(self._tokens)
        self._fixed_text = lru_cache(maxsize=1024)(self._as_text)

    @property
    def can_chat(self) -> bool:
        return self._source is not None

    @property
    def can_think(self) -> bool:
        return OPEN in (self._source or "")

    def completion(self, fixed: str, text: str) -> Prompt:
        """A prompt for the model to continue. `fixed` comes first and is the same for every question."""
        return self._prompt(self._fixed_text(fixed) + _VARIES + self._as_text(text))

    def chat(
        self, instruction: str, examples: Sequence[tuple[str, str]], text: str, think: bool, lead: str = ""
    ) -> Prompt:
        """`conversation` for an instruction, which opens the first turn, examples and a question."""
        opening = f"{instruction}\n\n" if instruction else ""
        messages = []
        for question, answer in examples:
            messages += [Message("user", fixed=opening + question), Message("assistant", fixed=answer)]
            opening = ""
        return self.conversation([*messages, Message("user", text, opening)], think, lead)

    def conversation(self, messages: Sequence[Message], think: bool, lead: str = "") -> Prompt:
        """A prompt for the reply to `messages`, which is made to begin with `lead`.

        Its fixed prefix runs up to the first `text` that is not empty.
        """
        varies = next((index for index, message in enumerate(messages) if message.text), len(messages) - 1)
        turns = [
            (message.role, self._content(message, _VARIES if index == varies else ""))
            for index, message in enumerate(messages)
        ]
        rendered = self._render_with_system(turns, think)
        opened = rendered.rstrip().endswith(OPEN)
        if opened and not think:
            rendered += CLOSING
        return self._prompt(rendered + self._as_text(lead), opened and think)

    def encode(self, text: str) -> Tokens:
        """Text that continues a prompt."""
        tokens = self._encode(self._as_text(text))
        if b"".join(map(self._vocabulary.piece, tokens)) == f" {text}".encode():
            # SentencePiece puts a space before whatever it takes for a beginning.
            return self._encode(self._as_text(f"\n{text}"))[len(self._encode("\n")) :]
        return tokens

    def _content(self, message: Message, mark: str) -> str:
        return self._fixed_text(message.fixed) + mark + self._as_text(message.text)

    def _as_text(self, text: str) -> str:
        vocabulary = self._vocabulary
        special = {
            vocabulary.text(token) for token in set(self._encode(text)) if vocabulary.is_special(token)
        }
        cut = text
        for spelling in special:
            if len(spelling.strip()) > 1:
                cut = cut.replace(spelling, spelling[0] + _CUT + spelling[1:])
        return text if cut == text else self._as_text(cut)

    def _encode(self, text: str) -> Tokens:
        return tuple(token for part in text.split(_CUT) for token in self._vocabulary.encode(part))

    def _tokens(self, text: str) -> Tokens:
        tokens, bos = self._encode(text), self._vocabulary.bos
        return (bos, *tokens) if self._vocabulary.adds_bos and tokens[:1] != (bos,) else tokens

    def _prompt(self, marked: str, opens_thought: bool = False) -> Prompt:
        before, _, after = marked.partition(_VARIES)
        tokens = self._tokens(before + after.replace(_VARIES, ""))
        # The prefix's last token may merge with what follows, differently for each question.
        fixed = shared_length(tokens[:-1], self._fixed_tokens(before)[:-1])
        return Prompt(tokens, fixed, opens_thought=opens_thought)

    def _render_with_system(self, turns: Sequence[_Turn], think: bool) -> str:
        """Some templates refuse, drop or rewrite a system message. There it opens the user's turn."""
        if system := [content for role, content in turns if role == "system"]:
            with suppress(InputError):
                rendered = self._render(turns, think)
                without = self._render([turn for turn in turns if turn[0] != "system"], think)
                if rendered != without and all(content.strip() in rendered for content in system):
                    return rendered
        return self._render(_without_system(turns), think)

    def _render(self, turns: Sequence[_Turn], think: bool) -> str:
        if self._source is None:
            raise InputError("This model has no chat template; pass --style completion.")
        try:
            return self._compiled.render(
                messages=[{"role": role, "content": content} for role, content in turns],
                add_generation_prompt=True,
                enable_thinking=think,
                bos_token=self._vocabulary.text(self._vocabulary.bos),
                eos_token=self._vocabulary.text(self._vocabulary.eos),
            )
        except Exception as error:  # A template is a program, and can raise anything.
            raise InputError(
                f"The model's chat template failed ({error}); pass --style completion."
            ) from error

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        from collab_cli.engine.jinja import compile_template

        return compile_template(self._source or "")


def _without_system(turns: Sequence[_Turn]) -> list[_Turn]:
    """The same conversation, with its system messages at the start of the first user turn."""
    system = [content for role, content in turns if role == "system" and content]
    rest = [turn for turn in turns if turn[0] != "system"]
    for index, (role, content) in enumerate(rest):
        if role == "user":
            return [*rest[:index], (role, "\n\n".join([*system, content])), *rest[index + 1 :]]
    return [("user", "\n\n".join(system)), *rest] if system else rest
