"""One llama.cpp context: a pool of cache cells that many sequences share."""

import ctypes
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from collab_cli.errors import CollabError, InputError
from collab_cli.llama.library import recent_errors
from collab_cli.llama.model import Model, context_parameters
from collab_cli.llama.threads import Threads
from collab_cli.usage import Usage

Logits = NDArray[np.float32]

_WORTH_A_CALL = 24
"""With fewer lone tokens, another pass over the weights costs more than their attention."""


@dataclass(slots=True)
class Entry:
    """A token to compute, for all the sequences that have it at this position."""

    token: int
    position: int
    sequences: list[int]
    output: bool = False


def padded(cells: int) -> int:
    """The size of the context that llama.cpp makes when it is asked for this many cells."""
    return -(-cells // 256) * 256


class Context:
    def __init__(self, model: Model, cells: int, sequences: int, threads: Threads, usage: Usage) -> None:
        """Decode calls and the time inside llama.cpp are added to `usage`."""
        self._usage = usage
        params = context_parameters(cells)
        # Python sees Ctrl-C only between calls, so a call on the CPU is kept short.
        params.n_batch = params.n_ubatch = 512 if model.gpu_layers else 256
        params.n_seq_max = params.n_outputs_max = sequences
        params.n_threads = params.n_threads_batch = threads.most
        params.op_offload = model.gpu_layers > 0
        recent_errors()
        with self._timed():
            self._handle = llama_cpp.llama_init_from_model(model.handle, params)
        if self._handle is None:
            raise CollabError(
                f"No context of {cells} tokens could be made: {recent_errors()}\n"
                "Lower --ctx or --gpu-layers, or choose a smaller model."
            )
        self._threads = None if _logits_depend_on_threads(model) else threads
        self._on_cpu = not model.gpu_layers
        self._vocabulary_size = model.vocabulary.size
        self._memory = llama_cpp.llama_get_memory(self._handle)
        self._batch = llama_cpp.llama_batch_ext_init(self._handle)
        self._batch_size: int = llama_cpp.llama_n_batch(self._handle)
        self.cells: int = llama_cpp.llama_n_ctx(self._handle)
        self.sequences: int = llama_cpp.llama_n_seq_max(self._handle)
        self.window: int = llama_cpp.llama_model_n_swa(model.handle)
        """How many tokens a sliding-window layer sees, its own included; 0 if the model has none."""
        if self._memory is None or llama_cpp.llama_model_has_encoder(model.handle):
            self.close()
            raise InputError(
                f"{model.path.name} is an embedding, diffusion or encoder-decoder model; choose a chat model."
            )

    def decode(self, entries: Sequence[Entry]) -> dict[int, Logits]:
        """The logits of each output entry, by its index. They are views that the next call overwrites."""
        logits: dict[int, Logits] = {}
        for chunk in self._chunks(entries):
            logits = {index: _own(row) for index, row in logits.items()}
            self._fill_batch([entries[index] for index in chunk])
            self._set_threads()
            with self._timed():
                code = llama_cpp.llama_process(self._handle, llama_cpp.LLAMA_PROCESS_TYPE_DECODE, self._batch)
                llama_cpp.llama_synchronize(self._handle)
            self._usage.decode_calls += 1
            if code:
                raise CollabError(f"llama.cpp failed to decode (code {code}): {recent_errors()}")
            logits |= {index: self._logits(row) for row, index in enumerate(chunk) if entries[index].output}
        return logits

    def first_position(self, sequence: int) -> int:
        """From here on, every layer holds the sequence's cells; -1 if a layer holds none."""
        return int(llama_cpp.llama_memory_seq_pos_min(self._memory, sequence))

    def can_copy(self, source: int, length: int) -> bool:
        """Whether `source` still has every cell that a token after its first `length` attends to.

        In a sliding-window layer, llama.cpp gives the cells behind a sequence's window to other tokens
        (even with `swa_full`), and leaves them out of saved state.
        """
        first = self.first_position(source)
        return first == 0 or (self.window > 0 and 0 < first <= length + 1 - self.window)

    def copy(self, source: int, target: int, length: int) -> None:
        """Give the empty sequence `target` the first `length` cells of `source`; they are only tagged."""
        with self._timed():
            llama_cpp.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def remove(self, sequence: int, start: int = -1) -> None:
        """All of the sequence, or its tokens from `start` on, which takes a model that `rewinds`."""
        with self._timed():
            llama_cpp.llama_memory_seq_rm(self._memory, sequence, start, -1)

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)

    def save(self, sequence: int) -> NDArray[np.uint8]:
        with self._timed():
            state = np.empty(llama_cpp.llama_state_seq_get_size(self._handle, sequence), np.uint8)
            llama_cpp.llama_state_seq_get_data(self._handle, _address(state), state.size, sequence)
        return state

    def restore(self, sequence: int, state: NDArray[np.uint8]) -> bool:
        """Replace what the sequence holds; false if llama.cpp refuses the state."""
        with self._timed():
            return bool(
                llama_cpp.llama_state_seq_set_data(self._handle, _address(state), state.size, sequence)
            )

    def close(self) -> None:
        with self._timed():
            llama_cpp.llama_batch_ext_free(self._batch)
            llama_cpp.llama_free(self._handle)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._usage.backend_seconds += time.perf_counter() - started

    def _set_threads(self) -> None:
        if self._threads:
            count = self._threads.now()
            llama_cpp.llama_set_n_threads(self._handle, count, count)

    def _chunks(self, entries: Sequence[Entry]) -> Iterator[list[int]]:
        """Cut where llama.cpp would abort: at its batch size, and at its number of output rows."""
        wide = self._on_cpu and len(entries) > _WORTH_A_CALL
        for group in _by_shape(entries) if wide else [range(len(entries))]:
            chunk: list[int] = []
            outputs = 0
            for index in group:
                if len(chunk) == self._batch_size or outputs + entries[index].output > self.sequences:
                    yield chunk
                    chunk, outputs = [], 0
                chunk.append(index)
                outputs += entries[index].output
            yield chunk

    def _fill_batch(self, entries: Sequence[Entry]) -> None:
        llama_cpp.llama_batch_ext_clear(self._batch)
        for entry in entries:
            index = llama_cpp.llama_batch_ext_add_token(self._batch, entry.sequences[0], entry.token)
            if index < 0:
                raise CollabError(f"llama.cpp refused token {entry.token} (code {index}).")
            for sequence in entry.sequences[1:]:
                llama_cpp.llama_batch_ext_add_seq(self._batch, index, sequence)
            llama_cpp.llama_batch_ext_set_pos(
                self._batch, index, ctypes.byref(ctypes.c_int32(entry.position))
            )
            if entry.output:
                llama_cpp.llama_batch_ext_set_output_logits(self._batch, index, True)

    def _logits(self, index: int) -> Logits:
        row = llama_cpp.llama_get_logits_ith(self._handle, index)
        return np.ctypeslib.as_array(row, shape=(self._vocabulary_size,))


def _own(row: Logits) -> Logits:
    return row if row.flags.owndata else row.copy()


def _logits_depend_on_threads(model: Model) -> bool:
    """If so, the count must not follow the load, or a seed would not always give the same answer.

    One attention kernel divides its sum among the threads. llama.cpp uses it for latent attention (as in
    DeepSeek), and may use it for layers left on the CPU beside a GPU.
    """
    read, text = llama_cpp.llama_model_meta_val_str, ctypes.create_string_buffer(128)
    read(model.handle, b"general.architecture", text, len(text))
    latent = read(model.handle, text.value + b".attention.kv_lora_rank", text, len(text)) >= 0
    return bool(latent or model.gpu_layers)


def _by_shape(entries: Sequence[Entry]) -> list[Sequence[int]]:
    """Prompts apart from the tokens that are alone in their sequence.

    Given one token for each sequence, llama.cpp attends over that sequence's cells. In a mixed batch
    every token goes over the cells of all.
    """
    tokens = Counter(sequence for entry in entries for sequence in entry.sequences)
    lone: list[int] = []
    prompts: list[int] = []
    for index, entry in enumerate(entries):
        (lone if sum(map(tokens.__getitem__, entry.sequences)) == 1 else prompts).append(index)
    return [prompts, lone] if prompts and len(lone) >= _WORTH_A_CALL else [range(len(entries))]


def _address(state: NDArray[np.uint8]) -> "ctypes.Array[ctypes.c_uint8]":
    return (ctypes.c_uint8 * state.size).from_address(state.ctypes.data)
