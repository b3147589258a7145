"""The models in Ollama's store. A manifest for each name and tag points at a GGUF file among the blobs."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field

from collab_cli.errors import InputError
from collab_cli.models.store import Notify
from collab_cli.stored import read

PREFIX = "ollama:"
# Where the models are when Ollama runs as a Linux service.
_SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")


class _Layer(BaseModel):
    media_type: str = Field(alias="mediaType")
    digest: str = Field(pattern=r"^sha256[:-]\w+$")


class _Manifest(BaseModel):
    layers: list[_Layer] | None

    def digests(self, kind: str) -> list[str]:
        wanted = f"application/vnd.ollama.image.{kind}"
        return [layer.digest for layer in self.layers or [] if layer.media_type == wanted]


@dataclass(frozen=True)
class Ollama:
    """A source that is used in place. `name` is as `ollama list` prints it."""

    name: str

    def __str__(self) -> str:
        return PREFIX + self.name

    @cached_property
    def path(self) -> Path:
        """A broken model has a path that does not exist, so that it stops no other from being used."""
        try:
            return self.blob()
        except InputError:
            return _stores()[0] / "blobs" / "missing"

    def fetch(self, name: str, notify: Notify) -> None:
        """Only Ollama writes to its store, so this can only say what is wrong."""
        self.blob()

    def blob(self) -> Path:
        manifests = _manifests()
        file = next((file for name, file in manifests.items() if name.lower() == self.name.lower()), None)
        if file is None:
            raise InputError(
                f"Ollama has no model {self.name} in {' or '.join(map(str, _stores()))}; "
                f"run `ollama pull {self.name}`, set OLLAMA_MODELS, or see `collab models list`"
            )
        store = file.parents[4]
        blob = store / "blobs" / self._digest(file).replace(":", "-")
        if not os.access(blob, os.R_OK) or not blob.is_file():
            raise InputError(f"{self}: its blob {blob} is missing or unreadable; {self._pull_again}")
        return blob

    def _digest(self, file: Path) -> str:
        try:
            manifest = read(file, _Manifest)
        except InputError as error:
            raise InputError(f"{self} has a broken manifest: {error}; {self._pull_again}") from None
        if manifest.digests("adapter"):
            raise InputError(f"{self} has a LoRA adapter, which collab cannot apply; use a merged model")
        if not (digests := manifest.digests("model")):
            raise InputError(
                f"{self} has no GGUF model in its manifest, as with cloud models; "
                f"choose another, or {self._pull_again}"
            )
        if len(digests) > 1:
            raise InputError(f"{self} is stored in several blobs; use a GGUF release of it in one file")
        return digests[0]

    @property
    def _pull_again(self) -> str:
        return f"run `ollama pull {self.name}` again"


def parse_name(spec: str) -> Ollama:
    if not (name := spec.removeprefix(PREFIX).strip()):
        raise InputError(f'"{spec}" is not of the form ollama:name or ollama:name:tag')
    tagged = ":" in name.rpartition("/")[2]
    return Ollama(_short(name if tagged else f"{name}:latest"))


def ollama_models() -> list[Ollama]:
    return [Ollama(name) for name in sorted(_manifests())]


def _stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS", "").strip():
        return [Path(chosen).expanduser().absolute()]
    return [Path.home() / ".ollama" / "models", *filter(os.path.isdir, [_SERVICE_STORE])]


def _manifests() -> dict[str, Path]:
    """By name. A manifest's path is manifests/host/namespace/model/tag."""
    return {
        _short(f"{'/'.join(file.parts[-4:-1])}:{file.name}"): file
        for store in reversed(_stores())
        for file in store.glob("manifests/*/*/*/[!.]*")
    }


def _short(name: str) -> str:
    return name.removeprefix("registry.ollama.ai/").removeprefix("library/")
