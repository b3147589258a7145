"""Faster matrix products and attention for x86 processors, as an optional ggml backend.

The C source in native/ is compiled on first use and kept in the cache folder. Where that cannot be done,
llama.cpp's own kernels do all the work.
"""

import ctypes
import hashlib
import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import llama_cpp

from collab_cli.llama.library import start
from collab_cli.notices import notify
from collab_cli.paths import cache_dir

_SOURCE = Path(__file__).with_name("native")
_BINDING = Path(llama_cpp.__file__).parent
_FLAGS = "-O2 -shared -fPIC -fopenmp -fvisibility=hidden -ffp-contract=off -fno-math-errno -mf16c -mfma"
_AVX512 = "-mavx512bw -mavx512dq -mavx512vl"
_INSTRUCTIONS = {"AVX512_VNNI": f"{_AVX512} -mavx512vnni", "AVX512": _AVX512, "AVX2": "-mavx2"}
"""The best first, by the names of llama.cpp's own features."""
_BUILD_SECONDS = 300


def active() -> bool:
    """Whether the kernels are loaded. The first call loads them, and must come before any model's."""
    return not why_not()


def why_not() -> str:
    """Empty if the kernels are loaded."""
    return reason if isinstance(reason := _load(), str) else ""


@cache
def _load() -> Path | str:
    """The library that was loaded, or why none was."""
    # The binding's other handles are of copies of ggml, which have device lists of their own.
    library = llama_cpp.llama_cpp._lib
    start()
    if not (usable := instruction_sets()):
        return "collab's need Linux, and a llama.cpp built with AVX2 and OpenMP"
    if (chosen := os.environ.get("COLLAB_KERNELS") or usable[0]).upper() not in usable:
        return f"COLLAB_KERNELS is {chosen}"
    if library.ggml_backend_dev_count() > 1:
        return "llama.cpp has a GPU or another accelerator"
    try:
        path = built(chosen.upper())
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        return f"collab's could not be compiled ({error})"
    library.ggml_backend_load.restype = ctypes.c_void_p
    return path if library.ggml_backend_load(bytes(path)) else f"{path} cannot be loaded; delete it"


def instruction_sets() -> list[str]:
    """Those that the kernels can use here, the best first."""
    features = llama_cpp.llama_print_system_info().decode()
    if sys.platform != "linux" or "OPENMP = 1" not in features:
        return []
    return [name for name in _INSTRUCTIONS if f" {name} = 1" in features]


def version() -> str:
    """Names the loaded kernels, on whose source and instruction set a result's last bits depend."""
    return path.stem if isinstance(path := _load(), Path) else "off"


def built(instruction_set: str) -> Path:
    flags = f"{_FLAGS} {_INSTRUCTIONS[instruction_set]}"
    source = b"".join(file.read_bytes() for file in sorted(_SOURCE.glob("*.[ch]")))
    key = hashlib.sha256(f"{llama_cpp.__version__} {flags}".encode() + source).hexdigest()[:16]
    path = cache_dir() / "kernels" / f"{key}.so"
    if not path.exists():
        if sys.stderr.isatty():
            notify("Compiling faster kernels for this processor. This is done once.")
        path.parent.mkdir(parents=True, exist_ok=True)
        # Another process may be building it too, or loading it.
        with TemporaryDirectory(dir=path.parent) as folder:
            _compile(flags, Path(folder, path.name)).replace(path)
    return path


def _compile(flags: str, target: Path) -> Path:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    inputs = map(str, [*sorted(_SOURCE.glob("*.c")), _BINDING / "lib" / "libggml-base.so"])
    command = [*compiler, *flags.split(), f"-I{_BINDING.parent / 'include'}", *inputs, "-o", str(target)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_BUILD_SECONDS)
    if done.returncode:
        raise OSError(next((line for line in done.stderr.splitlines() if "error" in line), "no reason given"))
    return target
