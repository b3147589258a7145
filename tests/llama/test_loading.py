import ctypes
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import gguf
import llama_cpp
import pytest
from click.testing import CliRunner
from llama.rewritten import embedding_model, rewritten

from collab_cli.cli.main import main
from collab_cli.errors import InputError
from collab_cli.llama import devices, library
from collab_cli.llama.model import Model


def load(path, gpu_layers=0):
    return closing(Model(Path(path), gpu_layers, print))


def test_an_embedding_model_with_a_chat_models_layout_is_refused(random_gguf, tmp_path):
    with pytest.raises(InputError, match=r"embed\.gguf is an embedding model.*choose a chat model"):
        load(embedding_model(random_gguf, tmp_path / "embed.gguf"))
    with load(rewritten(random_gguf, tmp_path / "chat.gguf", {"qwen3.pooling_type": 0})) as model:
        assert model.template


@pytest.mark.parametrize(
    ("architecture", "kind", "message"),
    [
        ("nomic-bert", "model", "an embedding model"),
        ("clip", "mmproj", "a vision projector"),
        ("qwen3", "adapter", "an adapter"),
        ("gptoss", "model", "(?s)unknown model architecture.*choose another GGUF"),
    ],
)
def test_other_kinds_of_gguf_are_named(tmp_path, architecture, kind, message):
    with closing(gguf.GGUFWriter(tmp_path / "other.gguf", architecture)) as writer:
        writer.add_type(kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
    with pytest.raises(InputError, match=message):
        load(tmp_path / "other.gguf")


def test_no_gpu_layers_leaves_the_gpu_alone(random_gguf, monkeypatch):
    real, offered = llama_cpp.llama_model_load_from_file, []

    def spy(path, params):
        offered.append(params.devices)
        return real(path, params)

    monkeypatch.setattr(llama_cpp, "llama_model_load_from_file", spy)
    monkeypatch.setattr("collab_cli.llama.model.gpus", lambda: pytest.fail("a GPU was asked about"))
    with load(random_gguf) as model:
        assert model.cells_that_fit() > 0
    # To llama.cpp, no list means every device and an empty list means none.
    assert offered[0] is not None
    assert ctypes.c_void_p.from_address(offered[0]).value is None


def test_ggml_is_called_where_a_library_shows_only_its_own_functions(monkeypatch):
    """As on Windows. Elsewhere a look-up also searches the libraries that one depends on."""
    expected = devices.gpus()
    ggml, *rest = library._LIBRARIES
    own = {name: getattr(ggml, name) for name in ("ggml_backend_dev_count", "ggml_backend_dev_get")}
    monkeypatch.setattr(library, "_LIBRARIES", (SimpleNamespace(**own), *rest))
    assert [gpu.name for gpu in devices.gpus()] == [gpu.name for gpu in expected]


def test_doctors_commands_suit_any_shell(monkeypatch):
    monkeypatch.setattr(devices, "gpus", list)
    commands = [line for line in CliRunner().invoke(main, ["doctor"]).stdout.splitlines() if "GGML_" in line]
    assert [command.split()[:2] for command in commands] == [["pip", "install"]] * 2


def test_ctrl_c_cancels_loading_and_frees_the_model(random_gguf, monkeypatch):
    real, handles = llama_cpp.llama_model_load_from_file, []

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        handles.append(real(*arguments))
        return handles[0]

    monkeypatch.setattr(llama_cpp, "llama_model_load_from_file", interrupted)
    before = dict(devices.mapped_weights)
    with pytest.raises(KeyboardInterrupt):
        load(random_gguf)
    assert (handles, devices.mapped_weights.keys() - before.keys()) == ([None], set())
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


# Built-in functions alone send the signal and enter llama.cpp, so Python first meets it in a callback.
INTERRUPTED_INSIDE = """
import _thread, functools, operator, sys, llama_cpp
from collab_cli.cli.main import main

name, skipped, real = sys.argv[1], int(sys.argv[2]), getattr(llama_cpp, sys.argv[1])

def interrupted(*arguments):
    global skipped
    if (skipped := skipped - 1) != -1:
        return real(*arguments)
    return list(map(operator.call, [_thread.interrupt_main, functools.partial(real, *arguments)]))[1]

setattr(llama_cpp, name, interrupted)
main(["ask", "q", "-m", sys.argv[3], "--threads", "1", "--method", "origin"])
"""


@pytest.mark.parametrize(
    ("call", "skipped"),
    [("llama_model_load_from_file", 0), ("llama_init_from_model", 0), ("llama_init_from_model", 1)],
)
def test_ctrl_c_inside_llama_cpp_gives_status_130(random_gguf, call, skipped):
    command = [sys.executable, "-c", INTERRUPTED_INSIDE, call, str(skipped), random_gguf]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "Interrupted.")


def test_a_model_loads_in_another_thread(random_gguf):
    with ThreadPoolExecutor(1) as pool, pool.submit(load, random_gguf).result() as model:
        assert pool.submit(model.cells_that_fit).result() > 0


@pytest.mark.parametrize("missing", [None, "tokenizer.ggml.pre"])
def test_a_missing_pre_tokeniser_is_reported(random_gguf, tmp_path, missing):
    notices = []
    Model(rewritten(random_gguf, tmp_path / "old.gguf", without=missing), 0, notices.append).close()
    assert ["old.gguf" in notice and "pre-tokenizer" in notice for notice in notices] == [True] * bool(
        missing
    )
