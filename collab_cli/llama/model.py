"""A GGUF model in memory, with as many layers on the GPU as fit."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp

from collab_cli.errors import CollabError, InputError
from collab_cli.llama import kernels
from collab_cli.llama.devices import GIB, free_memory, gpus, mapped_weights
from collab_cli.llama.header import require_chat_model
from collab_cli.llama.library import recent_errors, start, watch
from collab_cli.llama.parts import total_size
from collab_cli.llama.vocabulary import Vocabulary

# Room beside the weights and the cache, for compute buffers. CUDA aborts if it cannot get them.
_GPU_MARGIN = 3 * GIB // 4
_RAM_MARGIN = GIB // 4
_CELLS_TO_LEAVE_ROOM_FOR = 4096
_RECURRENT_SEQUENCES = 32
_SMALLEST_CONTEXT = 256
_NO_DEVICES = (ctypes.c_void_p * 1)()


class _Costs(NamedTuple):
    """Bytes of cache for each token, and bytes of recurrent state for each sequence."""

    cell: int
    sequence: int


class Model:
    def __init__(self, path: Path, gpu_layers: int | None, notify: Callable[[str], None]) -> None:
        """`gpu_layers` is the most to offload; None asks for all."""
        start()
        require_chat_model(path, str(path))
        self.path = path
        self.native = kernels.active()
        """Whether collab's own kernels take the operations that they can."""
        self._handle: Any = None
        # Asking a GPU for its free memory already takes some of it.
        self._gpus = [] if gpu_layers == 0 else gpus()
        if gpu_layers and not self._gpus:
            notify("No GPU can be used, so the model runs on the CPU; see `collab doctor`.")
        try:
            if self._gpus:
                self._load_on_gpu(gpu_layers, notify)
            else:
                self._load(0)
        except BaseException:
            self.close()
            raise
        if self._handle is None:
            raise _failure(f"{path} cannot be loaded: {recent_errors()}")
        if self._lacks_pre_tokeniser:
            notify(
                f"{path.name} does not say how its text is split into tokens (llama.cpp: missing "
                "pre-tokenizer type), so its answers will be worse. Get a newer GGUF file of this model."
            )
        self.vocabulary: Vocabulary = Vocabulary(llama_cpp.llama_model_get_vocab(self._handle))
        self.trained_length: int = llama_cpp.llama_model_n_ctx_train(self._handle)
        template = llama_cpp.llama_model_chat_template(self._handle, None)
        self.template: str | None = template.decode() if template else None
        self.rewinds: bool = not (
            llama_cpp.llama_model_is_recurrent(self._handle) or llama_cpp.llama_model_is_hybrid(self._handle)
        )
        """Whether the start of a sequence can be copied; a recurrent state exists only for its end."""

    @property
    def handle(self) -> Any:
        return self._handle

    @property
    def device(self) -> str:
        if not self.gpu_layers:
            return "CPU"
        names = " + ".join(gpu.description for gpu in self._gpus)
        return f"{names} ({self.gpu_layers}/{self._layers} layers)"

    def cells_that_fit(self, sequences: int = _RECURRENT_SEQUENCES) -> int:
        """How many tokens of cache may be asked for now, leaving memory for other programs.

        Recurrent layers also keep a state for each of `sequences`, which counts those of all contexts.
        """
        on_gpu = self.gpu_layers / self._layers
        in_ram = 1 if any(gpu.shares_ram for gpu in self._gpus) else 1 - on_gpu
        state = sequences * self._costs.sequence
        bounds = []
        if on_gpu:
            bounds.append(_gpu_room() / on_gpu - state)
        if in_ram:
            bounds.append(((free_memory() - _RAM_MARGIN) / in_ram - state) * 0.7)
        return max(0, int(min(bounds) // self._costs.cell))

    def close(self) -> None:
        mapped_weights.pop(self, None)
        if self._handle is not None:
            handle, self._handle = self._handle, None
            llama_cpp.llama_model_free(handle)

    def _load(self, gpu_layers: int) -> None:
        self.close()
        params = llama_cpp.llama_model_default_params()
        params.n_gpu_layers = gpu_layers
        if not gpu_layers:
            self._require_ram()
            # Otherwise every context would still open the GPUs and put buffers on them.
            params.devices = ctypes.addressof(_NO_DEVICES)
        recent_errors()
        with watch() as seen:
            params.progress_callback = llama_cpp.llama_progress_callback(lambda *_: not seen.interrupted)
            self._handle = llama_cpp.llama_model_load_from_file(bytes(self.path), params)
        if self._handle is not None:
            self._lacks_pre_tokeniser: bool = any(b"missing pre-tokenizer" in line for line in seen.log)
            mapped_weights[self] = seen.allocated("CPU_Mapped model")
            # llama.cpp counts the output layer too.
            self._layers: int = llama_cpp.llama_model_n_layer(self._handle) + 1
            self.gpu_layers: int = min(gpu_layers, self._layers)

    def _require_ram(self) -> None:
        needed, free = total_size(self.path) + _RAM_MARGIN, free_memory()
        if needed > free:
            raise CollabError(
                f"{self.path.name} needs {needed / GIB:.1f} GiB of memory and "
                f"{max(free, 0) / GIB:.1f} GiB are free; close other programs or choose a smaller model."
            )

    def _load_on_gpu(self, most: int | None, notify: Callable[[str], None]) -> None:
        layers = wanted = 128 if most is None else most
        while True:
            self._load(layers)
            if self._handle is not None:
                layers, wanted = self.gpu_layers, min(wanted, self._layers)
            if not layers or (self._handle is not None and self._cache_fits_on_gpu()):
                break
            layers = layers * 7 // 8
        if self._handle is not None and layers < wanted:
            notify(
                f"Only {layers} of {self._layers} layers fit in the GPU's free memory; the rest use the CPU."
            )

    def _cache_fits_on_gpu(self) -> bool:
        # Measuring the costs takes a context, which a full GPU has no room for.
        if (room := _gpu_room()) < 0:
            return False
        cache = _CELLS_TO_LEAVE_ROOM_FOR * self._costs.cell + _RECURRENT_SEQUENCES * self._costs.sequence
        return cache * self.gpu_layers / self._layers <= room

    @cached_property
    def _costs(self) -> _Costs:
        """Measured on the smallest context, since every family of models lays its memory out differently."""
        params = context_parameters(_SMALLEST_CONTEXT)
        params.n_batch = params.n_ubatch = params.n_seq_max = params.n_outputs_max = 1
        recent_errors()
        with watch() as seen:
            if (context := llama_cpp.llama_init_from_model(self._handle, params)) is None:
                raise _failure(f"{self.path} cannot be run: {recent_errors()}")
            cells = llama_cpp.llama_n_ctx(context)
            llama_cpp.llama_free(context)
        return _Costs(cell=max(1, seen.allocated("KV") // cells), sequence=seen.allocated("RS"))


def context_parameters(cells: int) -> Any:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = cells
    params.kv_unified = params.swa_full = True
    if kernels.active():
        # Left to decide, llama.cpp turns flash attention off when another backend than the CPU takes it.
        params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
    return params


def _gpu_room() -> int:
    return sum(gpu.free for gpu in gpus()) - _GPU_MARGIN


def _failure(reason: str) -> CollabError:
    if "allocate" in reason:
        return CollabError(f"{reason}\nFree some memory, or choose a smaller model.")
    if "file bounds" in reason:
        return InputError(f"{reason}\nIt is cut short or damaged; download it again.")
    return InputError(
        f"{reason}\nIf it is damaged, download it again. If it is very new, or was made for Ollama's own "
        "engine, this llama.cpp cannot read it; choose another GGUF file."
    )
