"""Where a model comes from: a GGUF file, a safetensors folder, a hub repository or Ollama's store.

Each source has the `path` where its GGUF file is or will be, and `fetch`, which puts it there.
"""

import glob
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from collab_cli.errors import CollabError, InputError
from collab_cli.llama.parts import PART
from collab_cli.models import ollama, store
from collab_cli.models.file import stamp
from collab_cli.models.store import Notify
from collab_cli.paths import models_dir

_QUANT = r"[A-Za-z0-9_]+(?:-[A-Za-z0-9_]+)*"
# The hub forbids "--" in a name, which leaves it free to separate the parts of a file's name.
_NAME = r"\w(?:(?:[\w.]|-(?!-))*\w)?"
_REPOSITORY = re.compile(rf"({_NAME}/{_NAME})(?::({_QUANT}))?", re.ASCII)
_STORED = re.compile(rf"({_NAME})--({_NAME})(?:--({_QUANT}))?", re.ASCII)
PREFERRED = ("Q4_K_M", "Q4_0", "Q8_0")


class RefusedError(CollabError):
    """The hub was reached and will not give this repository. Only then is another default model tried."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason}.\n{remedy}")
        self.reason = reason


@dataclass(frozen=True)
class File:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def fetch(self, name: str, notify: Notify) -> None:
        raise InputError(f"no model file at {self.path}; check the path, or see `collab models list`")


@dataclass(frozen=True)
class Folder:
    folder: Path
    quant: str

    def __str__(self) -> str:
        return f"{self.folder}:{self.quant}"

    @property
    def path(self) -> Path:
        """Named for the folder's files as they are now, so that a model trained again is converted again."""
        read = (".safetensors", ".json", ".jinja")
        files = sorted(file for file in self.folder.iterdir() if file.suffix in read and file.is_file())
        return models_dir() / f"{self._prefix()}{stamp(*files)[:8]}.gguf"

    def _prefix(self) -> str:
        return f"{self.folder.name}+{self.quant}+{hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:8]}"

    def fetch(self, name: str, notify: Notify) -> None:
        from collab_cli.models.convert import convert

        def make(scratch: Path) -> Path:
            return convert(self.folder, scratch, self.quant, name, notify)

        path = self.path
        store.install(path, make, notify)
        for outdated in set(models_dir().glob(f"{glob.escape(self._prefix())}*.gguf")) - {path}:
            store.delete(outdated, notify)


@dataclass(frozen=True)
class Repository:
    repo: str
    quant: str | None
    files: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"hf:{self.repo}:{self.quant}" if self.quant else f"hf:{self.repo}"

    @property
    def path(self) -> Path:
        parts = [*self.repo.split("/"), self.quant]
        return models_dir() / f"{'--'.join(filter(None, parts))}.gguf"

    def fetch(self, name: str, notify: Notify) -> None:
        from collab_cli.models.download import download

        def make(scratch: Path) -> Path:
            return download(self.repo, self.quant, self.files, scratch, name, notify)

        store.install(self.path, make, notify)


Source = File | Folder | Repository | ollama.Ollama


def of_quant(ggufs: Sequence[str], quant: str | None) -> list[str]:
    """The file names of quantisation `quant`; with none given, the only file or the most preferred."""
    matches = list(ggufs) if quant is None and len(ggufs) == 1 else []
    for wanted in (quant,) if quant else PREFERRED:
        ending = re.compile(rf"(^|[-._/]){re.escape(wanted)}\.gguf$", re.IGNORECASE)
        matches = matches or [file for file in ggufs if ending.search(PART.sub("", file))]
    return matches


def parse_source(spec: str, base: Path, files: tuple[str, ...] = ()) -> Source:
    """A relative path starts at `base`. `files` are a repository's, where they are known."""
    if spec.startswith(ollama.PREFIX):
        return ollama.parse_name(spec)
    if spec.startswith("hf:"):
        if not (found := _REPOSITORY.fullmatch(spec.removeprefix("hf:"))):
            raise InputError(f'"{spec}" is not of the form hf:owner/repo or hf:owner/repo:quant')
        return Repository(found[1], found[2] and found[2].upper(), files)
    folder, _, quant = spec.rpartition(":")
    if not _path(spec, base).exists() and folder and _path(folder, base).is_dir():
        return Folder(_path(folder, base).resolve(), quant.upper())
    path = _path(spec, base)
    return Folder(path.resolve(), store.DEFAULT_QUANT) if path.is_dir() else File(path)


def stored_source(path: Path) -> Source:
    """The source of a file in the models folder, as far as its name tells."""
    found = _STORED.fullmatch(path.stem)
    repository = Repository(f"{found[1]}/{found[2]}", found[3] and found[3].upper()) if found else None
    return repository if repository and repository.path == path else File(path)


def _path(text: str, base: Path) -> Path:
    # Path.expanduser raises on an unknown user; such a path is simply missing.
    return (base / os.path.expanduser(text)).absolute()  # noqa: PTH111
