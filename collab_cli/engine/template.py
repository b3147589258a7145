"""Text becomes a prompt: through the GGUF's own chat template, or as a plain completion.

Two marks travel through the template. They are lone surrogates, which no valid text holds.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NoReturn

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
        """A conversation that ends with `text`, and a reply that begins with `lead`.

        The instruction opens the first turn, since some templates refuse a system message.
        """
        turns = [self._fixed_text(turn) for example in examples for turn in example]
        turns.append(_VARIES + self._as_text(text))
        if instruction:
            turns[0] = f"{self._fixed_text(instruction)}\n\n{turns[0]}"
        rendered = self._render(turns, think)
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
        tokens = self._tokens(before + after)
        # The prefix's last token may merge with what follows, differently for each question.
        fixed = shared_length(tokens[:-1], self._fixed_tokens(before)[:-1])
        return Prompt(tokens, fixed, opens_thought=opens_thought)

    def _render(self, turns: Sequence[str], think: bool) -> str:
        from jinja2 import TemplateError

        if self._source is None:
            raise InputError("This model has no chat template; pass --style completion.")
        messages = [{"role": ("user", "assistant")[i % 2], "content": turn} for i, turn in enumerate(turns)]
        try:
            return self._compiled.render(
                messages=messages,
                add_generation_prompt=True,
                enable_thinking=think,
                bos_token=self._vocabulary.text(self._vocabulary.bos),
                eos_token=self._vocabulary.text(self._vocabulary.eos),
            )
        except (TemplateError, TypeError) as error:
            raise InputError(
                f"The model's chat template failed ({error}); pass --style completion."
            ) from error

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        from jinja2 import TemplateError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        def refuse(message: str) -> NoReturn:
            raise TemplateError(message)

        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = lambda value, **options: json.dumps(value, ensure_ascii=False)
        # A template that prints today's date would make a seed repeat only for a day.
        date = datetime(2025, 1, 1)
        return sandbox.from_string(
            self._source or "", {"raise_exception": refuse, "strftime_now": date.strftime}
        )
