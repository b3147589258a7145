"""Text to tokens and back."""

import ctypes
import re
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import llama_cpp

from collab_cli.llama import Tokens

if TYPE_CHECKING:
    from llguidance import LLTokenizer

_CONTROL = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
_SPECIAL = _CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
_LINE_END = re.compile(rb"""[ \r.!'")\]*]*\n""")
_LONGEST_PIECE = 1024


class Vocabulary:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._pieces: dict[int, bytes] = {}
        self.size: int = llama_cpp.llama_vocab_n_tokens(handle)
        self.bos: int = llama_cpp.llama_vocab_bos(handle)
        self.eos: int = llama_cpp.llama_vocab_eos(handle)
        self.adds_bos: bool = llama_cpp.llama_vocab_get_add_bos(handle)

    def encode(self, text: str) -> Tokens:
        """The tokens of `text`, special ones included; no BOS is added."""
        data = text.encode()
        buffer = (llama_cpp.llama_token * (len(data) + 8))()
        count = llama_cpp.llama_tokenize(self._handle, data, len(data), buffer, len(buffer), False, True)
        return tuple(buffer[:count])

    def piece(self, token: int) -> bytes:
        """A token's bytes, which need not be whole characters. Empty for an id that does not exist."""
        if token not in self._pieces and 0 <= token < self.size:
            size = -llama_cpp.llama_token_to_piece(self._handle, token, None, 0, 0, True)
            buffer = ctypes.create_string_buffer(size)
            llama_cpp.llama_token_to_piece(self._handle, token, buffer, size, 0, True)
            self._pieces[token] = buffer.raw
        return self._pieces.get(token, b"")

    def text(self, token: int) -> str:
        return self.piece(token).decode(errors="replace")

    def ends_generation(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._handle, token))

    @cached_property
    def line_endings(self) -> list[int]:
        """The tokens that end a line of text: an end of turn, or a line break with only marks before it."""
        # Every short answer waits for this, and `piece` would take several times as long.
        write, ends, handle = llama_cpp.llama_token_to_piece, llama_cpp.llama_vocab_is_eog, self._handle
        buffer = ctypes.create_string_buffer(_LONGEST_PIECE)
        return [
            token
            for token in range(self.size)
            if _LINE_END.match(buffer, 0, write(handle, token, buffer, _LONGEST_PIECE, 0, True))
            or ends(handle, token)
        ]

    @cached_property
    def for_grammars(self) -> "LLTokenizer":
        from llguidance.llamacpp import lltokenizer_from_vocab

        # llguidance calls the binding by a name that it has deprecated.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return lltokenizer_from_vocab(self._handle)

    def is_special(self, token: int) -> bool:
        """Whether the tokeniser looks for this token's text before it splits the rest."""
        return bool(llama_cpp.llama_vocab_get_attr(self._handle, token) & _SPECIAL)

    def is_control(self, token: int) -> bool:
        """Whether the token gives a conversation its structure, unlike special text such as `<code>`."""
        if llama_cpp.llama_vocab_get_attr(self._handle, token) & _CONTROL:
            return True
        # llama.cpp makes gpt-oss's control tokens user-defined, so only their spelling tells.
        return self.is_special(token) and self.piece(token).startswith(b"<|")

    def same_as(self, other: "Vocabulary") -> bool:
        text = llama_cpp.llama_vocab_get_text
        return self.size == other.size and all(
            text(self._handle, token) == text(other._handle, token) for token in range(self.size)
        )
