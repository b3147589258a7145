"""Starting llama.cpp once, with its log kept for messages instead of printed.

ctypes swallows an exception raised in a callback, and Python raises KeyboardInterrupt in whichever
function runs next. So a callback written in Python is installed only inside `watch`, which holds Ctrl-C back.
"""

import ctypes
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import llama_cpp
from llama_cpp._ctypes_extensions import load_shared_library
from llama_cpp._ggml import libggml, libggml_base_path

# The binding's own table of levels is stale.
_ERROR = 4
_first_messages: dict[int, bytes] = {}
# A built-in method runs no Python code. It gets the level and the text, not the unused third argument.
_keep_first = ctypes.cast(
    ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)(_first_messages.setdefault),
    llama_cpp.llama_log_callback,
)
_LIBRARIES = (libggml, load_shared_library("ggml-base", libggml_base_path))
_watching = threading.Lock()
_watches: dict[int, "Watch"] = {}


@cache
def start() -> None:
    llama_cpp.llama_log_set(_keep_first, None)
    llama_cpp.llama_backend_init()


def version() -> str:
    return str(llama_cpp.__version__)


def recent_errors() -> str:
    """The first error that llama.cpp logged since the last call; later ones only repeat it."""
    first = _first_messages.pop(_ERROR, b"llama.cpp gave no reason").decode(errors="replace")
    return " ".join(first.split()).split(": ", 1)[-1]


def call_ggml(name: str, result: Any, *arguments: Any) -> Any:
    """Call a function that the binding lacks. Windows finds one only in the library that defines it."""
    function = next(getattr(library, name) for library in _LIBRARIES if hasattr(library, name))
    function.restype = result
    return function(*arguments)


@dataclass
class Watch:
    """What llama.cpp has logged, and whether Ctrl-C was pressed meanwhile."""

    log: list[bytes] = field(default_factory=list)
    interrupted: bool = False

    def allocated(self, kind: str) -> int:
        """Bytes in the buffers whose label ends in `kind`. The C interface tells these only in its log."""
        sizes = re.findall(rf"{kind} buffer size = *([\d.]+) MiB".encode(), b"".join(self.log))
        return int(sum(map(float, sizes)) * 2**20)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _record(level: int, text: bytes, _: object) -> None:
    _first_messages.setdefault(level, text)
    if seen := _watches.get(threading.get_ident()):
        seen.log.append(text)


@contextmanager
def watch() -> Iterator[Watch]:
    """Record what this thread logs. Ctrl-C only sets `interrupted`, and is raised when the block ends."""
    seen = Watch()
    with _watching, _ctrl_c_held(seen):
        _watches[threading.get_ident()] = seen
        llama_cpp.llama_log_set(_record, None)
        try:
            yield seen
        finally:
            llama_cpp.llama_log_set(_keep_first, None)
            _watches.clear()


@contextmanager
def _ctrl_c_held(seen: Watch) -> Iterator[None]:
    """Other threads get no signals, and a program's own handler is left in place."""
    usual = signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) != usual:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: setattr(seen, "interrupted", True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if seen.interrupted:
        raise KeyboardInterrupt
