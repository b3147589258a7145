"""Starting llama.cpp once, with its log kept for messages instead of printed."""

import ctypes
from collections import deque
from functools import cache

import llama_cpp

# The binding's own table of levels is stale.
_ERROR = 4
_errors: deque[bytes] = deque(maxlen=4)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _keep_errors(level: int, text: bytes, _: object) -> None:
    if level == _ERROR:
        _errors.append(text)


@cache
def start() -> None:
    llama_cpp.llama_log_set(_keep_errors, ctypes.c_void_p(0))
    llama_cpp.llama_backend_init()


def recent_errors() -> str:
    """The first error that llama.cpp logged since the last call; later ones only repeat it."""
    first = _errors[0].decode(errors="replace") if _errors else "llama.cpp gave no reason"
    _errors.clear()
    return " ".join(first.split()).split(": ", 1)[-1]


def version() -> str:
    return str(llama_cpp.__version__)
