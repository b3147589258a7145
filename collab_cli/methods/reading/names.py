"""Keeping to the thing that a question names. A model that is shown one shop's lease answers for any shop."""

from collections.abc import Callable, Sequence

from collab_cli.documents import Corpus, Passage, terms
from collab_cli.documents.retrieval import is_named, spelled
from collab_cli.documents.words import all_terms

_HOLDERS = 200


class _Name:
    def __init__(self, corpus: Corpus, name: str) -> None:
        self._weights = corpus.rarities(set(terms(name)))
        self.holders = [one for one in corpus.matching(name, _HOLDERS) if self._is_in(one.title, one.text)]
        # Under a heading with the name, a mention says nothing of the rest of the file.
        self._files = {one.path for one in self.holders if not self._is_in(one.title)}
        self._texts = [spelled(one.text) for one in self.holders]
        self._titles = [spelled(one.title) for one in self.holders]

    def _is_in(self, *texts: str) -> bool:
        """Rare words count for more, so that Birch Street is not found in Alder Street."""
        held = set(all_terms(" ".join(texts)))
        weights = self._weights.items()
        return sum(weight if word in held else -weight for word, weight in weights) > 0

    def fits(self, passage: Passage, question: str) -> bool:
        if passage.path in self._files or self._is_in(passage.path, passage.title, passage.text):
            return True
        # The passage on a novel leads to that on its author. That two leases both speak of rent is no link.
        return not is_named(passage, spelled(question)) and any(
            is_named(passage, text) and not is_named(passage, title)
            for text, title in zip(self._texts, self._titles, strict=True)
        )


def about(corpus: Corpus, question: str, names: Sequence[str]) -> Callable[[Passage], bool]:
    """Tells whether a passage can be about one of the names. None can if the documents lack them all.

    The model also takes common words for names, and those may have synonyms. So one that the documents lack
    does not count if it was typed in small letters.
    """
    found = {name: _Name(corpus, name) for name in names if terms(name)}
    known = [one for name, one in found.items() if one.holders or (name in question and not name.islower())]
    return lambda passage: not known or any(name.fits(passage, question) for name in known)
