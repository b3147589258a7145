"""A grammar as a constraint. This is the adapter for llguidance's matcher."""

from dataclasses import dataclass

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from collab_cli.engine.constraints import Matcher
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.llama.vocabulary import Vocabulary


class Grammar:
    """The answer is a text that `source`, in llguidance's dialect of Lark, describes."""

    def __init__(self, source: str, vocabulary: Vocabulary) -> None:
        self._start = _checked(LLMatcher(vocabulary.for_grammars, source, log_level=0))
        self._size = vocabulary.size

    def start(self) -> Matcher:
        return _Parse(self._start.deep_copy(), self._size)


@dataclass(frozen=True, slots=True)
class _Parse:
    matcher: LLMatcher
    size: int

    @property
    def may_end(self) -> bool:
        return self.matcher.is_accepting()

    @property
    def finished(self) -> bool:
        return self.matcher.is_stopped()

    def allowed(self) -> NDArray[np.intp]:
        mask = np.frombuffer(self.matcher.compute_bitmask(), np.uint8)
        _checked(self.matcher)
        return np.flatnonzero(np.unpackbits(mask, count=self.size, bitorder="little"))

    def forced(self) -> Tokens:
        return tuple(self.matcher.compute_ff_tokens())

    def accept(self, token: int) -> None:
        self.matcher.consume_token(token)
        _checked(self.matcher)


def _checked(matcher: LLMatcher) -> LLMatcher:
    """A matcher raises nothing by itself, and one that has failed looks finished."""
    if matcher.is_error():
        raise InputError(f"The schema cannot be followed ({matcher.get_error().splitlines()[0]:.200}).")
    return matcher
