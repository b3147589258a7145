"""For callers that write a whole prompt themselves, so that a special token's spelling is that token."""

import re
from functools import cached_property

from collab_cli.engine.engine import Engine
from collab_cli.errors import InputError
from collab_cli.llama import Tokens


class Tokeniser:
    def __init__(self, engine: Engine) -> None:
        self._template = engine.template
        self._vocabulary = engine.vocabulary

    def encode(self, text: str, bos: bool = True) -> Tokens:
        """`bos` puts the model's opening token first, if it uses one."""
        vocabulary = self._vocabulary
        first, *rest = self._spellings.split(text)
        tokens = list(self._template.completion("", first).tokens[vocabulary.adds_bos :]) if first else []
        for spelling, after in zip(rest[::2], rest[1::2], strict=True):
            tokens += [self._special[spelling], *self._template.encode(after)]
        opens = bos and vocabulary.adds_bos and tokens[:1] != [vocabulary.bos]
        return (vocabulary.bos, *tokens) if opens else tuple(tokens)

    def decode(self, tokens: Tokens) -> str:
        return b"".join(map(self._vocabulary.piece, self.checked(tokens))).decode(errors="replace")

    def checked(self, tokens: Tokens) -> Tokens:
        if tokens and not 0 <= min(tokens) <= max(tokens) < self._vocabulary.size:
            raise InputError(f"This model's tokens are numbered from 0 to {self._vocabulary.size - 1}.")
        return tokens

    @cached_property
    def _special(self) -> dict[str, int]:
        tokens = filter(self._vocabulary.is_special, range(self._vocabulary.size))
        return {text: token for token in tokens if (text := self._vocabulary.text(token))}

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        longest_first = sorted(self._special, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
