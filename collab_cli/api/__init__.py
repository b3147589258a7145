"""The Python API. `collab_cli` exports its public names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collab_cli.api.answer import Answer
    from collab_cli.api.collab import Collab

__all__ = ["Answer", "Collab"]


def __getattr__(name: str) -> object:
    """They are imported on first use, since opening a run needs no llama.cpp."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("collab_cli"), name)
