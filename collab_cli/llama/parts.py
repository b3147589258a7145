"""The files of a GGUF model. A large one is split, as in `name-00001-of-00003.gguf`."""

import re
from pathlib import Path

from collab_cli.errors import InputError

PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)")


def parts(path: Path) -> list[Path]:
    """All the files of the model that `path` belongs to, whether they exist or not."""
    if not (found := PART.search(path.name)):
        return [path]
    numbers = range(1, int(found[2]) + 1)
    return [path.with_name(PART.sub(f"-{number:05}-of-{found[2]}", path.name)) for number in numbers] or [
        path
    ]


def is_first_part(path: Path) -> bool:
    """A model in one file is its own first part."""
    return parts(path)[0] == path


def total_size(path: Path) -> int:
    return sum(part.stat().st_size for part in parts(path) if part.is_file())


def require_parts(path: Path) -> None:
    if not is_first_part(path):
        raise InputError(f"{path} is a later part of a model; pass the first, {parts(path)[0].name}.")
    for part in parts(path):
        if not part.is_file():
            raise InputError(f"{part} is missing; put every part of the model in that folder.")
