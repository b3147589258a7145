"""Whether to keep what was read. A small model says yes to nearly any passage, so its word is not enough."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import NamedTuple

from collab_cli.documents import Passage, terms
from collab_cli.documents.words import all_terms
from collab_cli.methods.problem import Problem
from collab_cli.methods.tuning import LEAST_READING, MAY_HOLD_STEPS, SURE_TO_ANSWER


def share_of_words(problem: Problem, passages: Iterable[Passage], text: str = "") -> float:
    """How much of the question, or of `text`, stands in the passages. Rare words count for more."""
    assert problem.corpus
    weights = problem.corpus.rarities(set(terms(text or problem.sought)))
    held = {word for passage in passages for word in all_terms(f"{passage.title} {passage.text}")}
    return sum(weights[word] for word in weights if word in held) / sum(weights.values()) if weights else 1


def is_kept(verdict: float, answer: float, words: float) -> bool:
    """By the model's probabilities that the passages answer it and of the answer, and `share_of_words`."""
    return verdict * answer >= LEAST_READING and fmean([verdict, answer, words]) > 0.5


class Judged(NamedTuple):
    """A passage that may be quoted."""

    said: float
    words: float
    leaning: float = 0

    @property
    def verdict(self) -> float:
        """As far as the model says yes to anything, the words judge in its place."""
        return max(0, self.said - self.leaning) + self.leaning * self.words

    @property
    def mean(self) -> float:
        return fmean([self.verdict, self.words])

    @property
    def is_sure(self) -> bool:
        return self.verdict >= SURE_TO_ANSWER and self.mean > 0.5


def to_quote(judged: Mapping[Passage, Judged]) -> list[Passage]:
    """The best passage, if any. The model must be sure of one that lacks most of the question's words."""
    means = {
        passage: one.mean
        for passage, one in judged.items()
        if one.mean > 0.5 and one.verdict >= (MAY_HOLD_STEPS if one.words > 0.5 else SURE_TO_ANSWER)
    }
    return sorted(means, key=lambda passage: -means[passage])[:1]
