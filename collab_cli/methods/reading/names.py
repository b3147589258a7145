"""Keeping to the thing that a question names. A model that is shown one shop's lease answers for any shop."""

from collections.abc import Callable

import regex

from collab_cli.documents import Corpus, Passage, terms
from collab_cli.documents.retrieval import Mentions, is_named, spelled
from collab_cli.documents.words import all_terms
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import holds
from collab_cli.methods.reading.purpose import names_in_request
from collab_cli.methods.route import excerpt

_CAPITALISED = regex.compile(r"(?<=[\w,] )\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)*\b")
"""Where the model lists no name, it is asked about these."""
_HOLDERS, _MOST_UNLISTED, _NAME_TOKENS = 200, 3, 20


class Name:
    def __init__(self, corpus: Corpus, name: str) -> None:
        self._weights = corpus.rarities(set(terms(name)))
        self.holders = [one for one in corpus.matching(name, _HOLDERS) if self._is_in(one.title, one.text)]
        # Under a heading with the name, a mention says nothing of the rest of the file.
        self._files = {one.path for one in self.holders if not self._is_in(one.title)}
        self._mentions = [Mentions(one) for one in self.holders]

    def _is_in(self, *texts: str) -> bool:
        """Rare words count for more, so that Birch Street is not found in Alder Street."""
        held = set(all_terms(" ".join(texts)))
        weights = self._weights.items()
        return sum(weight if word in held else -weight for word, weight in weights) > 0

    def fits(self, passage: Passage, question: str) -> bool:
        if passage.path in self._files or self._is_in(passage.path, passage.title, passage.text):
            return True
        # That two leases both speak of rent is no link.
        is_asked_for = is_named(passage, spelled(question))
        return not is_asked_for and any(mentions.lead_to(passage) for mentions in self._mentions)


def about(problem: Problem) -> Task[tuple[Callable[[Passage], bool], list[Completion]]]:
    """Tells whether a passage is about a name of the request. None is if the documents lack them all."""
    assert problem.corpus
    listed, listing = yield from problem.once(names_in_request)
    names, completions = [], list(listing)
    unlisted = [] if listed else _CAPITALISED.findall(problem.sought)[:_MOST_UNLISTED]
    for typed in dict.fromkeys(filter(terms, [*listed, *unlisted])):
        name = Name(problem.corpus, typed)
        signs = [typed in listed, bool(name.holders)]
        if all(signs) or (any(signs) and (yield from _is_proper(problem, typed, completions))):
            names.append(name)
    return lambda passage: not names or any(name.fits(passage, problem.sought) for name in names), completions


def _is_proper(problem: Problem, words: str, completions: list[Completion]) -> Task[bool]:
    """A name has a capital and stays the same in English. Other words may have synonyms in the documents."""
    if words not in problem.sought or words.islower():
        return False
    prompter, text = problem.prompter, f"Request: {excerpt(problem.sought)}\nWords: {words}"
    prompt = prompter.prompt("read-name", prompter.prompts["read-name"].examples, text, ("", "In English:"))
    [[english]] = yield [Request([prompt], _NAME_TOKENS, stop=("\n",), scored=False)]
    completions.append(english)
    return holds(english.text, words)
