"""Asking one question at a time, from Python and from `collab ask`."""

from collab_cli.api.answer import Answer
from collab_cli.api.public import Collab

__all__ = ["Answer", "Collab"]
