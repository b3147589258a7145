"""Finding, fetching and converting models. With the model on disk, only light modules are imported."""

from collab_cli.models.catalogue import Sampling
from collab_cli.models.choose import installed, resolve
from collab_cli.models.file import ModelFile

__all__ = ["ModelFile", "Sampling", "installed", "resolve"]
