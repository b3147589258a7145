"""The user's files as passages that can be searched and quoted."""

from collab_cli.documents.library import Library
from collab_cli.documents.passage import Passage, Source
from collab_cli.documents.words import terms

__all__ = ["Library", "Passage", "Source", "terms"]
