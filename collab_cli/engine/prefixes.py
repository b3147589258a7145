"""Fixed prompts' cache state on disk. A file that is missing, damaged or unwritable only costs time.

A state gives away the text that it was made from, so only the user may read it.
"""

import hashlib
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from collab_cli.llama import Tokens
from collab_cli.stored import write_whole

LIMIT_BYTES = 2**30


class PrefixStore:
    def __init__(self, folder: Path, key: str, limit: int = LIMIT_BYTES) -> None:
        """`key` names everything but the tokens that a state depends on."""
        self._folder = folder
        self._key = key
        self._limit = limit
        self._make_private()

    def load(self, tokens: Tokens) -> NDArray[np.uint8] | None:
        path, state = self._path(tokens), None
        # Mapping it spares a copy of tens of megabytes. An empty file cannot be mapped.
        with suppress(OSError, ValueError):
            data = np.memmap(path, np.uint8, "r")
            if data[:4].tobytes() == self._checksum(path, data[4:]):
                state = data[4:]
                path.touch()
        return state

    def save(self, tokens: Tokens, state: NDArray[np.uint8]) -> None:
        if state.size + 4 > self._limit:
            return
        path = self._path(tokens)
        with suppress(OSError):
            self._shrink_to(self._limit - state.size - 4)
            write_whole(path, self._checksum(path, state), state.data, private=True)

    def _make_private(self) -> None:
        """The folder last, so that a private one shows that its files are private too."""
        with suppress(OSError):
            if self._folder.is_dir() and self._folder.stat().st_mode & 0o077:
                for path in self._folder.iterdir():
                    with suppress(OSError):
                        path.chmod(0o600)
                self._folder.chmod(0o700)

    def _path(self, tokens: Tokens) -> Path:
        return self._folder / f"{hashlib.sha256(f'{self._key}{tokens}'.encode()).hexdigest()}.state"

    @staticmethod
    def _checksum(path: Path, state: NDArray[np.uint8]) -> bytes:
        return zlib.crc32(state.data, zlib.crc32(path.name.encode())).to_bytes(4)

    def _shrink_to(self, size: int) -> None:
        files = [(path.stat(), path) for path in self._folder.glob("*")]
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            size -= status.st_size
            if size < 0:
                path.unlink()
