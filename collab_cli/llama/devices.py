"""What a model can run on: the GPUs that this build of llama.cpp can use, and the memory that is left.

The binding lacks the calls for GPUs, so they go to ggml. Linux kills a process that takes too much memory.
"""

import ctypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp
import psutil

from collab_cli.llama.library import call_ggml, start

_GPU, _INTEGRATED_GPU = 1, 2
GIB = 2**30
mapped_weights: dict[object, int] = {}
"""For each open model, the bytes of weights that the CPU reads straight from the mapped file."""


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


def free_memory() -> int:
    """Bytes of RAM that this process may still take, under a container's or a Slurm job's cap too.

    Linux drops the pages of mapped files when it needs room, so they count as free, except for weights in
    use. Those that llama.cpp has copied into a faster layout are thus counted once.
    """
    memory = psutil.Process().memory_info()
    taken = memory.rss - getattr(memory, "shared", 0) + sum(mapped_weights.values())
    return int(min([psutil.virtual_memory().available, *(cap - taken for cap in _group_caps())]))


def _group_caps() -> list[int]:
    groups = Path("/proc/self/cgroup")
    files = []
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controllers, name = line.split(":", 2)
        for group in (Path(name), *Path(name).parents):
            if not controllers:
                files.append(Path(f"/sys/fs/cgroup{group}/memory.max"))
            elif controllers == "memory":
                files.append(Path(f"/sys/fs/cgroup/memory{group}/memory.limit_in_bytes"))
    caps = [file.read_text().strip() for file in files if file.exists()]
    return [int(cap) for cap in caps if cap.isdigit()]
