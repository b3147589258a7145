"""Better answers from a local model, with a measure of how far to trust them."""

from typing import TYPE_CHECKING

from collab_cli.errors import CollabError, InputError
from collab_cli.version import __version__

if TYPE_CHECKING:
    from collab_cli.api import Answer, Collab

__all__ = ["Answer", "Collab", "CollabError", "InputError", "__version__"]


def __getattr__(name: str) -> object:
    """llama.cpp is loaded on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from collab_cli import api

    return getattr(api, name)
