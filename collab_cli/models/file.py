"""A GGUF file on disk, with what is known about it."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from collab_cli.llama.parts import parts
from collab_cli.models.catalogue import Sampling
from collab_cli.paths import cache_dir
from collab_cli.stored import write_whole


@dataclass(frozen=True)
class ModelFile:
    name: str
    path: Path
    sampling: Sampling
    think_sampling: Sampling

    def sha256(self, first_part: bool = False) -> str:
        """The hash of the file, or of a split model's parts in order. Format 1 hashed only the `first_part`.

        Reading gigabytes takes seconds, so it is remembered until a file changes.
        """
        files = tuple(part.resolve() for part in ([self.path] if first_part else parts(self.path)))
        return _sha256(files, cache_dir() / "sha256" / stamp(*files))


def stamp(*files: Path) -> str:
    """A name that changes with any of the files' paths, sizes or times."""
    facts = [(os.fspath(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


@cache
def _sha256(files: tuple[Path, ...], note: Path) -> str:
    with suppress(OSError):
        if re.fullmatch(rb"[0-9a-f]{64}", noted := note.read_bytes()):
            return noted.decode()
    running = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: running)
    digest = running.hexdigest()
    with suppress(OSError):
        write_whole(note, digest.encode())
    return digest
