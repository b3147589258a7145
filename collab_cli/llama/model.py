"""A GGUF model in memory, with as many layers on the GPU as fit."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_cpp

from collab_cli.errors import CollabError, InputError
from collab_cli.llama.devices import gpus
from collab_cli.llama.library import recent_errors, start
from collab_cli.llama.memory import GIB, free_memory
from collab_cli.llama.vocabulary import Vocabulary

# Room beside the weights and the cache, for compute buffers. CUDA aborts if it cannot get them.
_GPU_MARGIN = 3 * GIB // 4
_RAM_MARGIN = GIB // 4
_CELLS_TO_LEAVE_ROOM_FOR = 4096


class Model:
    def __init__(self, path: Path, gpu_layers: int | None, notify: Callable[[str], None]) -> None:
        """`gpu_layers` is the most to offload; None asks for all."""
        start()
        self.path = path
        self._handle: Any = None
        self._check_file()
        self._gpus = [gpu.description for gpu in gpus()]
        if self._gpus and gpu_layers != 0:
            self._load_on_gpu(gpu_layers, notify)
        else:
            if gpu_layers:
                notify("No GPU can be used, so the model runs on the CPU; see `collab doctor`.")
            self._load(0)
        if self._handle is None:
            reason = f"{path} cannot be loaded: {recent_errors()}"
            if "allocate" in reason:
                raise CollabError(f"{reason}\nFree some memory, or choose a smaller model.")
            raise InputError(f"{reason}\nIf it is cut short or damaged, download it again.")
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
        return f"{' + '.join(self._gpus)} ({self.gpu_layers}/{self._layers} layers)"

    def cells_that_fit(self) -> int:
        """How many tokens of cache may be asked for now, leaving memory for other programs."""
        on_gpu = self.gpu_layers / self._layers
        bounds = []
        if on_gpu > 0:
            bounds.append((sum(gpu.free for gpu in gpus()) - _GPU_MARGIN) / on_gpu)
        if on_gpu < 1:
            bounds.append((free_memory() - _RAM_MARGIN) * 0.7 / (1 - on_gpu))
        return max(0, int(min(bounds) // self._bytes_per_cell()))

    def close(self) -> None:
        if self._handle is not None:
            llama_cpp.llama_model_free(self._handle)
            self._handle = None

    def _check_file(self) -> None:
        with self.path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError(f"{self.path} is not a GGUF file; see `collab models list` for models.")

    def _load(self, gpu_layers: int) -> None:
        size, free = self.path.stat().st_size, free_memory()
        if not gpu_layers and size + _RAM_MARGIN > free:
            raise CollabError(
                f"{self.path.name} needs {(size + _RAM_MARGIN) / GIB:.1f} GiB of memory and "
                f"{max(free, 0) / GIB:.1f} GiB are free; close other programs or choose a smaller model."
            )
        self.close()
        recent_errors()
        params = llama_cpp.llama_model_default_params()
        params.n_gpu_layers = gpu_layers
        self._handle = llama_cpp.llama_model_load_from_file(bytes(self.path), params)
        if self._handle is not None:
            # llama.cpp counts the output layer too.
            self._layers: int = llama_cpp.llama_model_n_layer(self._handle) + 1
            self.gpu_layers: int = min(gpu_layers, self._layers)

    def _load_on_gpu(self, most: int | None, notify: Callable[[str], None]) -> None:
        layers = wanted = 128 if most is None else most
        while True:
            self._load(layers)
            if self._handle is not None:
                layers, wanted = self.gpu_layers, min(wanted, self._layers)
                cache = _CELLS_TO_LEAVE_ROOM_FOR * self._bytes_per_cell() * layers / self._layers
                if sum(gpu.free for gpu in gpus()) >= cache + _GPU_MARGIN:
                    break
            if not layers:
                break
            layers = layers * 7 // 8
        if self._handle is not None and layers < wanted:
            notify(
                f"Only {layers} of {self._layers} layers fit in the GPU's free memory; the rest use the CPU."
            )

    def _bytes_per_cell(self) -> int:
        heads = max(1, llama_cpp.llama_model_n_head(self._handle))
        usual = llama_cpp.llama_model_n_embd(self._handle) // heads
        prefix = f"{self._meta('general.architecture')}.attention"
        width = sum(int(self._meta(f"{prefix}.{part}_length") or usual) for part in ("key", "value"))
        # llama.cpp gives the first layer's count, which is 0 where that layer is recurrent.
        cached_heads = llama_cpp.llama_model_n_head_kv(self._handle) or heads
        return int(2 * width * cached_heads * (self._layers - 1))

    def _meta(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(128)
        llama_cpp.llama_model_meta_val_str(self._handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode()
