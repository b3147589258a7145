"""The models in Ollama's store. A manifest for each name and tag points at a GGUF file among the blobs."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from collab_cli.errors import InputError
from collab_cli.models.store import Notify
from collab_cli.stored import read

PREFIX = "ollama:"
# Where the models are when Ollama runs as a Linux service.
_SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")
_LAYOUTS = ("manifests", "manifests-v2")
"""Where both have a name, the later counts."""
_Digest = Annotated[str, Field(pattern=r"^sha256[:-]\w+$")]


class _Layer(BaseModel):
    media_type: str = Field(alias="mediaType")
    digest: _Digest


class _Manifest(BaseModel):
    layers: list[_Layer] | None = None
    manifests: list["_Manifest"] | None = None
    """A list has one for each of Ollama's runners: in place, or as the `digest` of a blob."""
    runner: str = ""
    format: str = ""
    digest: _Digest | None = None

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
        blobs = file.parents[4] / "blobs"
        blob = _blob(blobs, self._digest(self._manifest(file, blobs)))
        if not os.access(blob, os.R_OK) or not blob.is_file():
            raise InputError(f"{self}: its blob {blob} is missing or unreadable; {self._pull_again}")
        return blob

    def _manifest(self, file: Path, blobs: Path) -> _Manifest:
        try:
            return _for_llama_cpp(read(file, _Manifest), blobs)
        except InputError as error:
            raise InputError(f"{self} has a broken manifest: {error}; {self._pull_again}") from None

    def _digest(self, manifest: _Manifest) -> str:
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


def _for_llama_cpp(manifest: _Manifest, blobs: Path) -> _Manifest:
    """Of a list, the GGUF manifest that was pulled. One made for Ollama's own engine comes last."""
    listed = [one for one in manifest.manifests or [] if one.format in ("gguf", "")]
    for one in sorted(listed, key=lambda one: one.runner != "llamacpp"):
        if one.layers:
            return one
        if one.digest and _blob(blobs, one.digest).is_file():
            return read(_blob(blobs, one.digest), _Manifest)
    return manifest


def _blob(blobs: Path, digest: str) -> Path:
    return blobs / digest.replace(":", "-")


def _stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS", "").strip():
        return [Path(chosen).expanduser().absolute()]
    return [Path.home() / ".ollama" / "models", *filter(os.path.isdir, [_SERVICE_STORE])]


def _manifests() -> dict[str, Path]:
    """By name. A manifest's path is layout/host/namespace/model/tag."""
    return {
        _short(f"{'/'.join(file.parts[-4:-1])}:{file.name}"): file
        for store in reversed(_stores())
        for layout in _LAYOUTS
        for file in store.glob(f"{layout}/*/*/*/[!.]*")
    }


def _short(name: str) -> str:
    return name.removeprefix("registry.ollama.ai/").removeprefix("ollama.com/").removeprefix("library/")
