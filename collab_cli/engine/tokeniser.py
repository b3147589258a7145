"""Marked text becomes a prompt, in which the user's words stay text and never turn into special tokens.

Two marks travel through a chat template. They are lone surrogates, which no valid text holds.
"""

import re
from functools import cached_property, lru_cache
from itertools import chain

from collab_cli.engine.request import Prompt, shared_length
from collab_cli.llama import Tokens
from collab_cli.llama.vocabulary import Vocabulary

CUT = "\udffe"
"""The tokeniser stops here, so that a special token's spelling stays text."""
VARIES = "\udfff"
"""The fixed prefix ends here."""
SURROGATE = re.compile("[\ud800-\udfff]")
_STRETCH = re.compile(r"(?s).{1,8000}\Z|.{4000,8000}\S(?= \w)|.{4000,8000}\S\n(?=\w)|.{8000}")
"""llama.cpp takes quadratic time on some long texts, so they are cut, if possible between words."""
_LONGEST_SPECIAL = 64


class Tokeniser:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._fixed_tokens = lru_cache(maxsize=64)(self._tokens)
        self._escape_fixed = lru_cache(maxsize=1024)(self.escape)

    def escape(self, text: str) -> str:
        """`text` with a cut inside every special token's spelling, and between long stretches."""
        cut = CUT.join(_STRETCH.findall(SURROGATE.sub("\ufffd", text)))
        while True:
            text = cut
            special = sorted(filter(self._vocabulary.is_special, set(self._encode(text))))
            for spelling in map(self._vocabulary.text, special):
                if len(spelling.strip()) > 1:
                    cut = cut.replace(spelling, spelling[0] + CUT + spelling[1:])
            if cut == text:
                return text

    def escape_json(self, value: object) -> object:
        """`value` with every text in it escaped, keys too."""
        if isinstance(value, str):
            return self._escape_fixed(value)
        if isinstance(value, dict):
            return {self.escape_json(key): self.escape_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.escape_json(item) for item in value]
        return value

    def join(self, fixed: str, mark: str, text: str) -> str:
        """The two escaped, even if a special token's spelling begins in one and ends in the other."""
        end, start = fixed[-_LONGEST_SPECIAL:], text[:_LONGEST_SPECIAL]
        if end and start and self.escape(end + start) != self._escape_fixed(end) + self.escape(start):
            mark += CUT
        return self._escape_fixed(fixed) + mark + self.escape(text)

    def prompt(self, marked: str) -> Prompt:
        before, _, after = marked.partition(VARIES)
        tokens = self._tokens(before + after.replace(VARIES, ""))
        # The prefix's last token may merge with what follows, differently for each question.
        fixed = shared_length(tokens[:-1], self._fixed_tokens(before)[:-1])
        return Prompt(tokens, fixed)

    def continuation(self, text: str) -> Tokens:
        return self.markup(self.escape(text))

    def markup(self, marked: str) -> Tokens:
        return tuple(chain(*map(self._continued, marked.split(CUT))))

    def _tokens(self, text: str) -> Tokens:
        tokens, bos = self._encode(text), self._vocabulary.bos
        return (bos, *tokens) if self._vocabulary.adds_bos and tokens[:1] != (bos,) else tokens

    def _encode(self, text: str) -> Tokens:
        first, *rest = text.split(CUT)
        return tuple(chain(self._vocabulary.encode(first), *map(self._continued, rest)))

    def _continued(self, text: str) -> Tokens:
        """SentencePiece puts a space before whatever it takes for a beginning. These tokens have none."""
        encode = self._vocabulary.encode
        return encode(f"\n{text}")[len(encode("\n")) :] if self._adds_space else encode(text)

    @cached_property
    def _adds_space(self) -> bool:
        return self._vocabulary.text(self._vocabulary.encode("a")[0]).startswith(" ")


def fenced(text: str) -> str:
    """The fence is longer than any run of quotation marks within, so that the text cannot end it."""
    fence = '"' * max(3, *(len(run) + 1 for run in re.findall('"*', text)))
    return f"{fence}\n{text}\n{fence}"
