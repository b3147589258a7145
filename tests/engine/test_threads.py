"""The number of threads: its ceiling on made-up machines, and how it follows the load."""

import itertools
import subprocess
import sys
import time
from types import SimpleNamespace

import llama_cpp
import psutil
import pytest
from engine.reference import WARM
from tiny import complete, engine_for, random_model

from collab_cli.engine.request import Request
from collab_cli.llama import threads
from collab_cli.llama.threads import Threads, default_threads

CPU = "sys/devices/system/cpu/cpu"


def cores(*siblings):
    return {f"{CPU}{cpu}/topology/thread_siblings_list": names for cpu, names in enumerate(siblings)}


def capacities(*values):
    return {f"{CPU}{cpu}/cpu_capacity": value for cpu, value in enumerate(values)}


EIGHT = cores(*range(8))
PAIRS = cores("0-1", "0-1", "2-3", "2-3", "4-5", "4-5", "6-7", "6-7")
HYBRID = cores("0-1", "0-1", "2-3", "2-3", "4-5", "4-5", 6, 7, 8, 9) | {"sys/devices/cpu_atom/cpus": "6-8,9"}
V2 = EIGHT | {"proc/self/cgroup": "0::/jobs/one"}
V1 = EIGHT | {"proc/self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/abc"}
V1 |= {"sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(files, allowed, platform="linux"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(threads, "_ROOT", tmp_path)
        monkeypatch.setattr(threads, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: list(allowed), raising=False)
        monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 12 if logical else 6)

    return make


@pytest.mark.parametrize(
    ("files", "allowed", "expected"),
    [
        (EIGHT, range(8), 8),
        (EIGHT, [5], 1),
        (cores(*range(40)), range(40), 16),
        (PAIRS, range(8), 4),
        (PAIRS, range(6), 3),
        (PAIRS, range(2), 2),
        (HYBRID, range(10), 3),
        (HYBRID, range(6, 10), 4),
        (EIGHT | capacities(380, 380, 380, 380, 850, 850, 850, 1024), range(8), 4),
        (V2 | {"sys/fs/cgroup/jobs/one/cpu.max": "max 100000"}, range(8), 8),
        (V2 | {"sys/fs/cgroup/jobs/one/cpu.max": "50000 100000"}, range(8), 1),
        (V2 | {"sys/fs/cgroup/jobs/cpu.max": "250000 100000"}, range(8), 3),
        (V1 | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": -1}, range(8), 8),
        (V1 | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": 200000}, range(8), 2),
    ],
)
def test_the_default_on_linux(machine, files, allowed, expected):
    machine(files, allowed)
    assert default_threads() == expected


@pytest.mark.parametrize(("allowed", "expected"), [(range(12), 6), (range(4), 4)])
def test_the_default_on_windows_is_the_physical_cores_within_the_affinity(machine, allowed, expected):
    machine({}, allowed, "win32")
    assert default_threads() == expected


@pytest.mark.parametrize(("said", "expected"), [("4\n", 4), ("", 6)])
def test_the_default_on_a_mac_with_and_without_performance_levels(machine, monkeypatch, said, expected):
    machine({}, (), "darwin")
    monkeypatch.delattr(psutil.Process, "cpu_affinity")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=said))
    assert default_threads() == expected


def test_the_count_follows_what_others_use_of_the_allowed_cpus(machine, monkeypatch):
    machine(EIGHT, range(4))
    clock, busy = SimpleNamespace(now=0.0, own=0.0), [0.0] * 8
    fake_time = SimpleNamespace(monotonic=lambda: clock.now, process_time=lambda: clock.own)
    monkeypatch.setattr(threads, "time", fake_time)
    monkeypatch.setattr(psutil, "cpu_times", lambda percpu: [SimpleNamespace(user=b, system=0) for b in busy])
    default, given = Threads(None), Threads(3)

    def after_a_second(own, *loads):
        clock.now, clock.own = clock.now + 1, clock.own + own
        busy[:] = map(sum, itertools.zip_longest(busy, loads, fillvalue=0))
        assert given.now() == 3
        return default.now()

    assert after_a_second(1, 1, 0.2) == 4
    assert after_a_second(4, 1, 1, 1, 1, 1, 1, 1, 1) == 4
    assert after_a_second(3.2, 1, 1, 1, 1) == 3
    assert after_a_second(0.1, 1, 1, 1, 1) == 1
    assert after_a_second(1, 1) == 4
    # Some sandboxes report no processor time at all.
    assert after_a_second(4) == 4


@pytest.mark.skipif(not hasattr(psutil.Process, "cpu_affinity"), reason="needs CPU affinity")
def test_beside_a_real_busy_process_two_cores_give_one_thread(monkeypatch):
    two = psutil.Process().cpu_affinity()[:2]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as child:
        try:
            psutil.Process(child.pid).cpu_affinity(two)
            monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: two)
            count = Threads(None)
            time.sleep(0.5)
            assert count.now() == 1
        finally:
            child.kill()


@pytest.mark.parametrize("family", ["qwen3", "gpt-oss", "lfm2", "deepseek2"])
def test_the_count_follows_the_load_only_where_that_changes_no_bit(tmp_path, monkeypatch, family):
    model, used, process = (
        random_model(tmp_path / "model.gguf", family=family),
        set(),
        llama_cpp.llama_process,
    )

    def noting(handle, *rest):
        used.add((llama_cpp.llama_n_threads(handle), llama_cpp.llama_n_threads_batch(handle)))
        return process(handle, *rest)

    def probability(counts):
        monkeypatch.setattr(threads, "default_threads", lambda: 2)
        monkeypatch.setattr(Threads, "now", lambda _: next(counts))
        with engine_for(model, threads=None, gpu_layers=0) as engine:
            # From 512 cells on, one of llama.cpp's attention kernels splits the cells among the threads.
            prompt = engine.template.completion("", "The quick brown fox. " * 30)
            [[answer]] = complete(engine, Request([prompt], 4, seed="s", sampling=WARM))
        return answer.tokens, answer.probability

    monkeypatch.setattr(llama_cpp, "llama_process", noting)
    assert probability(itertools.repeat(1)) == probability(itertools.cycle([2, 1]))
    assert used == ({(2, 2)} if family == "deepseek2" else {(1, 1), (2, 2)})
