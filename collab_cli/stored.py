"""Reading a stored JSON file that carries a format version."""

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
    version = _Versioned.model_validate_json(text).format
    if version > newest:
        raise InputError(f"{file} has format {version} and this collab reads {newest}; upgrade collab")
    return shape.model_validate_json(text)
