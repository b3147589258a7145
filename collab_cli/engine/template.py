"""Text becomes a prompt: through the GGUF's own chat template, or as a plain completion.

Two marks travel through the template. They are lone surrogates, which no valid text holds.
"""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Literal

from collab_cli.engine.request import Prompt, shared_length
from collab_cli.engine.thoughts import Thinking, Turn, study
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.llama.vocabulary import Vocabulary

if TYPE_CHECKING:
    import jinja2

_CUT = "\udffe"
"""The tokeniser stops here, so that a special token's spelling stays text."""
_VARIES = "\udfff"
"""The fixed prefix ends here."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRETCH = re.compile(r"(?s).{1,8000}\Z|.{4000,8000}\S(?= \w)|.{4000,8000}\S\n(?=\w)|.{8000}")
"""llama.cpp takes quadratic time on some long texts, so they are cut, if possible between words."""
_LONGEST_SPECIAL = 64
_NO_THOUGHT = {"reasoning_content": ""}
"""Some templates refuse a past reply that lacks this field."""
_REMEDY = "pass --style completion, without --think, or use another model"

Role = Literal["system", "user", "assistant"]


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
        """Whether the template switches thinking on, or always leaves the model to think."""
        return self.can_chat and (self._thinking.switched or self._thinking.always)

    @property
    def always_thinks(self) -> bool:
        """Whether the model can only think. Denied its thought, it is apt to think in its answer."""
        return self.can_chat and self._thinking.always

    def completion(self, fixed: str, text: str) -> Prompt:
        """A prompt for the model to continue. `fixed` comes first and is the same for every question."""
        prompt = self._prompt(self._content(fixed, _VARIES, text))
        return replace(prompt, quotes_markers=prompt.markers.occur_in(fixed + text))

    def conversation(self, messages: Sequence[Message], think: bool, lead: str = "") -> Prompt:
        """A prompt for the reply to `messages`, which is made to begin with `lead`.

        Its fixed prefix runs up to the first `text` that is not empty.
        """
        varies = next((index for index, message in enumerate(messages) if message.text), len(messages) - 1)
        turns = [
            {"role": one.role, "content": self._content(one.fixed, _VARIES * (index == varies), one.text)}
            for index, one in enumerate(messages)
        ]
        rendered = self._render_with_system(turns, think)
        if _VARIES not in rendered:
            raise InputError(f"The model's chat template leaves out the question; {_REMEDY}.")
        thinking, markers = self._thinking, self._thinking.markers
        denied = not think and thinking.is_denied(rendered)
        if not think:
            rendered, markers = thinking.skipped(rendered), replace(markers, header="", footer="")
        prompt = self._prompt(rendered + self._as_text(lead))
        return replace(
            prompt,
            opens_thought=thinking.is_open(rendered),
            opens_reply=not lead,
            markers=markers,
            invites_thought=think and self.can_think and not lead and not thinking.is_open(rendered),
            denies_thought=denied,
            quotes_markers=any(markers.occur_in(one.fixed + one.text) for one in messages),
        )

    def encode(self, text: str) -> Tokens:
        """Text that continues a prompt."""
        return tuple(chain(*map(self._continued, self._as_text(text).split(_CUT))))

    def _content(self, fixed: str, mark: str, text: str) -> str:
        """The two as text, even if a special token's spelling begins in one and ends in the other."""
        end, start = fixed[-_LONGEST_SPECIAL:], text[:_LONGEST_SPECIAL]
        if end and start and self._as_text(end + start) != self._fixed_text(end) + self._as_text(start):
            mark += _CUT
        return self._fixed_text(fixed) + mark + self._as_text(text)

    def _as_text(self, text: str) -> str:
        """`text` with a cut inside every special token's spelling, and between long stretches."""
        cut = _CUT.join(_STRETCH.findall(_SURROGATE.sub("\ufffd", text)))
        while True:
            text = cut
            special = sorted(filter(self._vocabulary.is_special, set(self._encode(text))))
            for spelling in map(self._vocabulary.text, special):
                if len(spelling.strip()) > 1:
                    cut = cut.replace(spelling, spelling[0] + _CUT + spelling[1:])
            if cut == text:
                return text

    def _encode(self, text: str) -> Tokens:
        first, *rest = text.split(_CUT)
        return tuple(chain(self._vocabulary.encode(first), *map(self._continued, rest)))

    def _continued(self, text: str) -> Tokens:
        """SentencePiece puts a space before whatever it takes for a beginning. These tokens have none."""
        encode = self._vocabulary.encode
        return encode(f"\n{text}")[len(encode("\n")) :] if self._adds_space else encode(text)

    @cached_property
    def _adds_space(self) -> bool:
        return self._vocabulary.text(self._vocabulary.encode("a")[0]).startswith(" ")

    def _tokens(self, text: str) -> Tokens:
        tokens, bos = self._encode(text), self._vocabulary.bos
        return (bos, *tokens) if self._vocabulary.adds_bos and tokens[:1] != (bos,) else tokens

    def _prompt(self, marked: str) -> Prompt:
        before, _, after = marked.partition(_VARIES)
        tokens = self._tokens(before + after.replace(_VARIES, ""))
        # The prefix's last token may merge with what follows, differently for each question.
        fixed = shared_length(tokens[:-1], self._fixed_tokens(before)[:-1])
        return Prompt(tokens, fixed)

    def _render_with_system(self, turns: Sequence[Turn], think: bool) -> str:
        """A system message that the template will not take opens the first user turn."""
        if any(turn["role"] == "system" for turn in turns):
            with suppress(InputError):
                if self._takes_system(turns, think):
                    return self._render(turns, think)
        return self._render(_without_system(turns), think)

    def _takes_system(self, turns: Sequence[Turn], think: bool) -> bool:
        """Some templates drop or rewrite a system message, or let it replace their request to think."""
        rendered = self._render(turns, think)
        without = self._render([turn for turn in turns if turn["role"] != "system"], think)
        whole = all(turn["content"].strip() in rendered for turn in turns if turn["role"] == "system")
        marker = self._thinking.markers.open
        displaces = think and rendered.count(marker) < without.count(marker)
        return whole and rendered != without and not displaces

    def _render(self, turns: Sequence[Turn], think: bool, reply: bool = True) -> str:
        from collab_cli.engine.jinja import switches

        if self._source is None:
            raise InputError("This model has no chat template; pass --style completion.")
        try:
            return self._compiled.render(
                switches(think),
                messages=[_NO_THOUGHT | turn if turn["role"] == "assistant" else turn for turn in turns],
                add_generation_prompt=reply,
                bos_token=self._vocabulary.text(self._vocabulary.bos),
                eos_token=self._vocabulary.text(self._vocabulary.eos),
            )
        except Exception as error:  # A template is a program, and can raise anything.
            cause = textwrap.shorten(_SURROGATE.sub("", str(error)), 200) or type(error).__name__
            raise InputError(f"The model's chat template failed ({cause}); {_REMEDY}.") from error

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        from collab_cli.engine.jinja import compile_template

        return compile_template(self._source or "")

    @cached_property
    def _thinking(self) -> Thinking:
        return study(self._source or "", self._render)


def _without_system(turns: Sequence[Turn]) -> list[Turn]:
    """The same conversation, with its system messages at the start of the first user turn."""
    system = [turn["content"] for turn in turns if turn["role"] == "system" and turn["content"]]
    rest = [turn for turn in turns if turn["role"] != "system"]
    for index, turn in enumerate(rest):
        if turn["role"] == "user":
            rest[index] = turn | {"content": "\n\n".join([*system, turn["content"]])}
            return rest
    return [{"role": "user", "content": "\n\n".join(system)}, *rest] if system else rest
