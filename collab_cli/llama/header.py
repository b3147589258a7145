"""Telling from a GGUF file's header, without loading its weights, whether it can answer questions.

ggml reads the header here, because the `gguf` package takes seconds over a real vocabulary.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from collab_cli.errors import InputError
from collab_cli.llama.library import call_ggml, recent_errors, start
from collab_cli.llama.parts import require_parts

# ggml's number for each type of value that is read, with its reader.
_READERS = {4: ("u32", ctypes.c_uint32), 8: ("str", ctypes.c_char_p)}


class _Options(ctypes.Structure):
    _fields_ = (("no_alloc", ctypes.c_bool), ("ctx", ctypes.c_void_p))


def require_chat_model(path: Path, label: str) -> None:
    """`label` names the model in messages."""
    with _opened(path, label) as header:
        kind = _other_kind(header)
    if kind:
        raise InputError(f"{label} is {kind}, which writes no text; choose a chat model.")


def own_name(path: Path) -> str:
    """What the file calls its model, if anything."""
    with _opened(path, str(path)) as header:
        name = _value(header, "general.name")
        return name.decode(errors="replace") if isinstance(name, bytes) else ""


@contextmanager
def _opened(path: Path, label: str) -> Iterator[ctypes.c_void_p]:
    require_parts(path)
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InputError(f"{label} is not a GGUF file; see `collab models list` for models.")
    start()
    recent_errors()
    header = ctypes.c_void_p(
        call_ggml("gguf_init_from_file", ctypes.c_void_p, os.fsencode(path), _Options(no_alloc=True))
    )
    if not header:
        raise InputError(f"{label} is cut short or damaged ({recent_errors()}); download it again.")
    try:
        yield header
    finally:
        call_ggml("gguf_free", None, header)


def _other_kind(header: ctypes.c_void_p) -> str | None:
    architecture = os.fsdecode(_value(header, "general.architecture") or b"")
    if architecture == "clip":
        return "a vision projector"
    if _value(header, "general.type") == b"adapter":
        return "an adapter"
    # Some embedding models, such as Qwen3-Embedding, differ from a chat model only in pooling.
    if _value(header, f"{architecture}.pooling_type") or "bert" in architecture:
        return "an embedding model"
    return None


def _value(header: ctypes.c_void_p, key: str) -> Any:
    index = ctypes.c_int64(call_ggml("gguf_find_key", ctypes.c_int64, header, os.fsencode(key)))
    if index.value < 0:
        return None
    # ggml aborts if a value is read as another type than it has.
    reader = _READERS.get(call_ggml("gguf_get_kv_type", ctypes.c_int, header, index))
    return reader and call_ggml(f"gguf_get_val_{reader[0]}", reader[1], header, index)
