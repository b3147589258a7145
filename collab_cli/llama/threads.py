"""How many threads llama.cpp gets.

Its threads meet after every operation and wait for each other by spinning. A single thread that has to
share its core therefore stalls them all, and can make the work dozens of times slower than one thread.
"""

import math
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

_MOST = 16
_INTERVAL = 0.1
"""Seconds between looks at the load. Systems count processor time in ticks of about 0.01 s."""
_ROOT = Path("/")


class Threads:
    """The number that the user gave, or else the default less the cores that other programs are using."""

    def __init__(self, given: int | None) -> None:
        self.most = self._count = given or default_threads()
        self._adapts = given is None
        self._cpus = _allowed_cpus()
        self._last = self._read()

    def now(self) -> int:
        then, others_then = self._last
        if self._adapts and time.monotonic() - then >= _INTERVAL:
            self._last = now, others = self._read()
            taken = round((others - others_then) / (now - then))
            self._count = max(1, min(self.most, len(self._cpus) - taken))
        return self._count

    def _read(self) -> tuple[float, float]:
        """The time, and the seconds that other processes have spent on the allowed CPUs."""
        times = [spent for cpu, spent in enumerate(psutil.cpu_times(percpu=True)) if cpu in self._cpus]
        busy = sum(spent.user + spent.system + getattr(spent, "nice", 0) for spent in times)
        return time.monotonic(), busy - time.process_time()


def default_threads() -> int:
    """One for each performance core that this process may use, within a container's or a job's quota."""
    allowed = _allowed_cpus()
    # Many virtual machines have two CPUs and call them one core.
    cores = max(2, _performance_cores(allowed) or psutil.cpu_count(logical=False) or len(allowed))
    return min(len(allowed), cores, _MOST, *_quotas())


def _allowed_cpus() -> set[int]:
    """macOS has no affinity."""
    if hasattr(psutil.Process, "cpu_affinity"):
        return set(psutil.Process().cpu_affinity() or ())
    return set(range(psutil.cpu_count() or 1))


def _performance_cores(allowed: set[int]) -> int:
    """0 where the system does not say which they are, as on Windows."""
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"]
        return int(subprocess.run(command, capture_output=True, text=True).stdout.strip() or 0)
    # Linux lists Intel's efficiency cores. On ARM it gives each CPU a capacity instead.
    cpus = allowed - _cpu_list(_text("sys/devices/cpu_atom/cpus")) or allowed
    folders = [f"sys/devices/system/cpu/cpu{cpu}" for cpu in cpus]
    capacities = {folder: int(_text(f"{folder}/cpu_capacity") or 1) for folder in folders}
    fast = [folder for folder, capacity in capacities.items() if 2 * capacity > max(capacities.values())]
    return len({_text(f"{folder}/topology/thread_siblings_list") for folder in fast} - {""})


def _quotas() -> Iterator[int]:
    """How many CPUs' time this process's cgroup, and each one above it, may take."""
    for line in _text("proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        for group in (Path(name), *Path(name).parents):
            if not controllers:
                quota, _, period = _text(f"sys/fs/cgroup{group}/cpu.max").partition(" ")
            elif "cpu" in controllers.split(","):
                quota = _text(f"sys/fs/cgroup/cpu{group}/cpu.cfs_quota_us")
                period = _text(f"sys/fs/cgroup/cpu{group}/cpu.cfs_period_us")
            else:
                break
            # With no limit, the quota is "max" or -1.
            if quota.isdigit():
                yield math.ceil(int(quota) / int(period))


def _cpu_list(text: str) -> set[int]:
    """Linux writes these like 0-3,8."""
    spans = [span.split("-") for span in text.split(",") if span]
    return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


def _text(path: str) -> str:
    """Empty where the system has no such file."""
    try:
        return (_ROOT / path).read_text().strip()
    except OSError:
        return ""
