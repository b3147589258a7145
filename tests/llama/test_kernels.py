"""collab's own kernels against llama.cpp's, for each weight format and each instruction set of this CPU."""

import os
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
from tiny import random_model

from collab_cli.llama import kernels
from collab_cli.llama.quantise import quantise

FORMATS = ["Q4_0", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"]
pytestmark = pytest.mark.skipif(not kernels.instruction_sets(), reason="the kernels are for x86 Linux")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """One model unquantised, and in each format. With fewer heads, llama.cpp would keep its attention."""
    folder = tmp_path_factory.mktemp("formats")
    exact = Path(random_model(folder / "exact.gguf", width=512, hidden=256, gain=1, heads=8))
    for name in FORMATS:
        quantise(exact, folder / f"{name}.gguf", gguf.LlamaFileType[f"MOSTLY_{name}"])
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def run(models, kernel_home, tmp_path_factory):
    def run(choice, **more):
        target = tmp_path_factory.mktemp("logits") / "logits.npz"
        env = {"COLLAB_KERNELS": choice, "COLLAB_HOME": kernel_home, "PYTHONPATH": os.pathsep.join(sys.path)}
        script = Path(__file__).with_name("kernel_logits.py")
        subprocess.run([sys.executable, script, target, *models], env=os.environ | env | more, check=True)
        return dict(np.load(target))

    return run


@pytest.fixture(scope="module")
def stock(run):
    return run("off")


@pytest.fixture(scope="module", params=kernels.instruction_sets())
def native(request, run):
    found = run(request.param)
    assert found["why_not"] == ""
    return found


def distance(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(other)


@pytest.mark.parametrize("name", FORMATS)
def test_the_logits_are_as_near_the_unquantised_ones_as_llama_cpps(native, stock, name):
    """Both round a product's inputs to 8 bits, each in its own way."""
    ours, theirs, exact = native[name][0], stock[name][0], stock["exact"][0]
    assert distance(ours, theirs) < 0.03
    assert distance(ours, exact) < 1.05 * distance(theirs, exact)


def test_the_kernels_are_used(native, stock):
    assert not np.array_equal(native["Q4_K_M"], stock["Q4_K_M"])


@pytest.mark.parametrize("name", ["Q4_0", "Q4_K_M", "Q5_K_M", "Q6_K"])
def test_a_sequence_gets_the_same_logits_in_any_batch(native, name):
    whole, one_by_one, among_others = native[name]
    assert np.array_equal(one_by_one, whole)
    assert np.array_equal(among_others, whole)


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_without_a_working_compiler_llama_cpp_does_the_work(run, stock, tmp_path, compiler):
    found = run("", CC=compiler, COLLAB_HOME=str(tmp_path))
    assert "could not be compiled" in str(found["why_not"])
    assert np.array_equal(found["Q4_0"], stock["Q4_0"])
