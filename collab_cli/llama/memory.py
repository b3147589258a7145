"""How much memory is left. Linux kills a process that takes too much, so this is asked beforehand."""

from pathlib import Path

import psutil

GIB = 2**30
mapped_weights: dict[object, int] = {}
"""For each open model, the bytes of weights that the CPU reads straight from the mapped file."""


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
