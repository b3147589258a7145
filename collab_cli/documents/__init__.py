"""The user's files as passages that can be searched and quoted."""

from collab_cli.documents.corpus import Corpus, whole_texts
from collab_cli.documents.passage import Passage, Quote
from collab_cli.documents.retrieval import two_hop_search
from collab_cli.documents.words import terms

__all__ = ["Corpus", "Passage", "Quote", "terms", "two_hop_search", "whole_texts"]
