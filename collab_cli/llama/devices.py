"""The GPUs that this build of llama.cpp can use. The binding lacks these calls, so they go to ggml."""

import ctypes
from dataclasses import dataclass
from typing import Any

import llama_cpp

from collab_cli.llama.library import call_ggml, start

_GPU, _INTEGRATED_GPU = 1, 2


@dataclass(frozen=True)
class Gpu:
    name: str
    description: str
    free: int
    total: int
    shares_ram: bool = False
    """If so, `free` is only the most that it may take: Metal does not count other programs' memory."""


def _call(name: str, result: Any, *arguments: Any) -> Any:
    return call_ggml(f"ggml_backend_dev_{name}", result, *arguments)


def gpus() -> list[Gpu]:
    """The GPUs that a model is put on: llama.cpp takes integrated ones only where there is no other."""
    start()
    found: dict[int, list[Gpu]] = {_GPU: [], _INTEGRATED_GPU: []}
    for index in range(_call("count", ctypes.c_size_t)):
        device = ctypes.c_void_p(_call("get", ctypes.c_void_p, ctypes.c_size_t(index)))
        if (kind := _call("type", ctypes.c_int, device)) in found:
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            _call("memory", None, device, ctypes.byref(free), ctypes.byref(total))
            name = _call("name", ctypes.c_char_p, device).decode()
            description = _call("description", ctypes.c_char_p, device).decode()
            # Apple's own GPUs are integrated, though Metal does not report them so.
            shares_ram = kind == _INTEGRATED_GPU or description.startswith("Apple")
            found[kind].append(Gpu(name, description, free.value, total.value, shares_ram))
    return found[_GPU] or found[_INTEGRATED_GPU]


def build_features() -> str:
    """The backends and processor features that llama.cpp was compiled with."""
    start()
    return str(llama_cpp.llama_print_system_info().decode()).replace(" = 1", "").strip(" |")
