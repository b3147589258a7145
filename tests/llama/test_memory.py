import ctypes
import gc
import mmap
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from llama.rewritten import qwen35, rewritten
from tiny import _pieces, write

from collab_cli.errors import CollabError
from collab_cli.llama import devices
from collab_cli.llama.devices import GIB, Gpu, free_memory
from collab_cli.llama.model import Model

MIB = 2**20
MARGIN = GIB // 4


def load(path, gpu_layers=0):
    return closing(Model(Path(path), gpu_layers, print))


def zeros(path, **shape):
    return write(path, _pieces([]), lambda _, size: np.zeros(size, np.float32), **shape)


@pytest.fixture
def free(monkeypatch):
    return lambda size: monkeypatch.setattr("collab_cli.llama.model.free_memory", lambda: size)


@pytest.fixture
def capped(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux has control groups")
    cap = psutil.Process().memory_info().rss + GIB // 2
    monkeypatch.setattr(devices, "_group_caps", lambda: [cap])


def settled_free_memory():
    """Memory that earlier tests freed is given back first, or a new copy could hide in it."""
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    return free_memory()


def test_a_mapped_file_is_free_memory_and_a_copy_of_it_is_not(capped, tmp_path):
    (tmp_path / "weights").write_bytes(bytes(64 * MIB))
    before = settled_free_memory()
    with (
        (tmp_path / "weights").open("rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped,
    ):
        copy = mapped.read()
        assert before - free_memory() == pytest.approx(len(copy), abs=8 * MIB)


def test_weights_in_use_count_once_until_the_model_is_closed(capped, tmp_path):
    path = Path(zeros(tmp_path / "wide.gguf", width=1024, hidden=4096, layers=1))
    before = settled_free_memory()
    with load(path):
        assert before - free_memory() == pytest.approx(path.stat().st_size, abs=8 * MIB)
    assert settled_free_memory() == pytest.approx(before, abs=8 * MIB)


def test_a_token_costs_its_keys_and_values(tmp_path, free):
    free(MARGIN + 100 * MIB)
    cell = 8 * 2 * 32 * 2  # layers, key and value, the head's width, F16
    with load(zeros(tmp_path / "plain.gguf", width=64, layers=8)) as model:
        assert model.cells_that_fit() == model.cells_that_fit(1) == pytest.approx(70 * MIB / cell, abs=1)


def test_the_recurrent_state_comes_out_of_the_budget(random_gguf, tmp_path, free):
    state = 3 * (32 * 128 * 128 + 3 * 8192) * 4  # layers, the heads' matrices and a convolution, F32
    cell = 2 * 256 * 2  # only the fourth layer has keys and values
    with load(qwen35(random_gguf, tmp_path / "hybrid.gguf")) as model:
        free(MARGIN + 32 * state + 100 * MIB)
        assert model.cells_that_fit() == pytest.approx(70 * MIB / cell, rel=0.01)
        free(MARGIN + 31 * state)
        assert model.cells_that_fit() == 0 < model.cells_that_fit(2)


@pytest.mark.parametrize(("shares_ram", "room"), [(False, 8 * GIB - 3 * GIB // 4), (True, 70 * MIB)])
def test_a_gpu_that_shares_the_ram_gets_no_more_than_is_free(tmp_path, free, monkeypatch, shares_ram, room):
    monkeypatch.setattr("collab_cli.llama.model.gpus", lambda: [Gpu("", "GPU", 8 * GIB, 8 * GIB, shares_ram)])
    free(MARGIN + 100 * MIB)
    with load(zeros(tmp_path / "plain.gguf", width=64, layers=8), None) as model:
        assert model.device == "GPU (9/9 layers)"
        assert model.cells_that_fit() == pytest.approx(room / 1024, abs=1)


@pytest.mark.parametrize(("room", "device"), [(3 * MIB, "GPU (6/9 layers)"), (-1, "CPU")])
def test_layers_leave_the_gpu_until_the_cache_fits(tmp_path, monkeypatch, room, device):
    monkeypatch.setattr("collab_cli.llama.model.gpus", lambda: [Gpu("", "GPU", 3 * GIB // 4 + room, GIB)])
    with load(zeros(tmp_path / "plain.gguf", width=64, layers=8), None) as model:
        assert model.device == device


def test_every_part_of_a_split_model_must_fit(random_gguf, tmp_path, free):
    rewritten(random_gguf, tmp_path / "split.gguf", split_max_tensors=8)
    files = sorted(tmp_path.glob("split-*.gguf"))
    size = sum(file.stat().st_size for file in files)
    free(MARGIN + size)
    with load(files[0]) as model:
        assert (len(files), model.device) == (4, "CPU")
    free(MARGIN + size - 1)
    with pytest.raises(CollabError, match="GiB of memory"):
        load(files[0])
