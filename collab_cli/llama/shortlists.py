"""Rows of logits cut to their likeliest tokens by llama.cpp's backend samplers. The rest stay on the GPU."""

import ctypes
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

LENGTH = 64
_PATIENCE, _FEWEST_ROWS = 16, 8
"""Attaching or detaching the samplers makes llama.cpp plan its buffers anew. So they are attached only after
this many calls in a row, each with this many rows to cut."""


class Shortlist(NamedTuple):
    """A row's likeliest tokens in the vocabulary's order, and their logits."""

    tokens: NDArray[np.int32]
    logits: NDArray[np.float32]


class Shortlister:
    """A top-k sampler for each sequence of a context. They draw nothing, so they hold no state."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._chains: list[Any] = []
        self._streak = 0
        self._supported = True

    def prepare(self, rows: int, whole: bool) -> None:
        """Before a call that gives `rows` rows. If any must be `whole`, all are."""
        whole |= not self._supported
        self._streak = self._streak + 1 if rows >= _FEWEST_ROWS and not whole else 0
        if whole:
            self.detach()
        elif self._streak == _PATIENCE and not self._chains:
            # llama.cpp aborts if a chain is attached a second time.
            for sequence in range(llama_cpp.llama_n_seq_max(self._context)):
                self._chains.append(_top_k())
                llama_cpp.llama_set_sampler(self._context, sequence, self._chains[-1])

    def read(self, index: int) -> Shortlist | None:
        """None if the row is whole."""
        if not self._chains:
            return None
        if llama_cpp.llama_get_sampled_logits_count_ith(self._context, index) != LENGTH:
            # This backend has no top-k.
            self._supported = False
            return None
        tokens = _array(llama_cpp.llama_get_sampled_candidates_ith(self._context, index), np.int32)
        logits = _array(llama_cpp.llama_get_sampled_logits_ith(self._context, index), np.float32)
        order = tokens.argsort()
        return Shortlist(tokens[order], logits[order])

    def detach(self) -> None:
        while self._chains:
            llama_cpp.llama_set_sampler(self._context, len(self._chains) - 1, None)
            llama_cpp.llama_sampler_free(self._chains.pop())


def _array(start: Any, kind: type[np.generic]) -> NDArray[Any]:
    return np.frombuffer(ctypes.string_at(start, 4 * LENGTH), kind)


def _top_k() -> Any:
    chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
    llama_cpp.llama_sampler_chain_add(chain, llama_cpp.llama_sampler_init_top_k(LENGTH))
    return chain
