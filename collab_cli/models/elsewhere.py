"""The GGUF files that LM Studio and the Hugging Face cache hold. collab only ever reads them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from collab_cli.errors import InputError
from collab_cli.llama.parts import is_first_part
from collab_cli.stored import parse


@dataclass(frozen=True)
class Kept:
    keeper: str
    path: Path
    repo: str | None
    """The hub repository that it came from, unless it is from an old revision or another branch."""


def kept_files() -> list[Kept]:
    return [*_lm_studio(), *_hub_cache()]


def _lm_studio() -> Iterator[Kept]:
    """Its folders are named as on the hub: publisher/repository/file."""
    for folder in _lm_studio_folders():
        for repository in sorted(folder.glob("*/*/")):
            for path in _models_in(repository):
                yield Kept("LM Studio", path, f"{repository.parent.name}/{repository.name}")


def _lm_studio_folders() -> list[Path]:
    """The folder that its settings name, and the usual one, in its present home and its former one."""
    folders = []
    for home in (Path.home() / ".lmstudio", Path.home() / ".cache" / "lm-studio"):
        with suppress(InputError):
            if (chosen := parse(home / "settings.json").get("downloadsFolder")) and isinstance(chosen, str):
                folders.append(Path(chosen))
        folders.append(home / "models")
    return list(dict.fromkeys(folder.resolve() for folder in folders))


def _hub_cache() -> Iterator[Kept]:
    from huggingface_hub import constants

    # scan_cache_dir would leave out a whole repository for one broken link, and reads data sets too.
    for snapshot in sorted(Path(constants.HF_HUB_CACHE).absolute().glob("models--*/snapshots/*/")):
        repository, repo = snapshot.parents[1], None
        with suppress(OSError):
            if (repository / "refs" / "main").read_bytes().strip() == os.fsencode(snapshot.name):
                repo = repository.name.removeprefix("models--").replace("--", "/")
        for path in _models_in(snapshot):
            yield Kept("the Hugging Face cache", path, repo)


def _models_in(folder: Path) -> list[Path]:
    # An mmproj file is a vision model's projector, not a language model.
    files = [file for file in sorted(folder.rglob("[!.]*.gguf")) if "mmproj" not in file.name.lower()]
    return [file for file in files if is_first_part(file) and os.access(file, os.R_OK) and file.is_file()]
