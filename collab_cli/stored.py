"""Files that collab keeps: written whole or not at all, and read by their format version."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from collab_cli.errors import InputError

_Stored = TypeVar("_Stored", bound=BaseModel)


class _Versioned(BaseModel):
    format: int


def read_versioned(file: Path, shape: type[_Stored], newest: int) -> _Stored:
    """A newer format is refused before its fields are checked. Damage raises pydantic's ValidationError."""
    text = file.read_bytes().removeprefix(BOM_UTF8)
    refuse_newer(file, _Versioned.model_validate_json(text).format, newest)
    return shape.model_validate_json(text)


def refuse_newer(file: Path, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise InputError(f"{file} has format {version} and this collab reads {newest}; upgrade collab")


def write_json(file: Path, content: BaseModel) -> None:
    write_whole(file, content.model_dump_json(indent=2).encode(), b"\n")


def write_whole(file: Path, *parts: bytes | memoryview) -> None:
    """A reader finds the old file or the new one. A killed writer may leave a draft."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}.part")
    out = draft.open("wb")
    try:
        with out:
            out.writelines(parts)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def is_draft(name: str, of: str) -> bool:
    return name.startswith(f".{of}.") and name.endswith(".part")
