"""The passages that may be taken for a request's answer, in the order in which to read them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from collab_cli.documents import Corpus, Passage
from collab_cli.engine.request import Completion, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.names import about
from collab_cli.methods.reading.passages import Search, may_read_all
from collab_cli.methods.reading.purpose import names_in_request

_SPARE = 20
"""The search gives this many more passages than are wanted, since some may be about something else."""


@dataclass(frozen=True)
class Chosen:
    best: list[Passage]
    everything: list[Passage]
    """The best and then the rest, where the documents are only a few pages. Otherwise it is empty."""
    nearest: list[Passage]
    """What the search found, whatever it is about."""
    completions: list[Completion]


def choose_passages(problem: Problem, search: Search, count: int) -> Task[Chosen]:
    corpus, count = problem.corpus, problem.settings.passages or count
    assert corpus
    names, completions = yield from names_in_request(problem)
    fits = about(corpus, problem.sought, names)
    found = search(corpus, problem.sought, count + _SPARE)
    if len(corpus) <= 2 * count:
        found += corpus.passages()
    best = list(dict.fromkeys(_replies_first(corpus, filter(fits, found))))[:count]
    reads_all = problem.settings.effort != "low" and may_read_all(problem)
    everything = [*best, *filter(fits, corpus.passages())] if reads_all else []
    return Chosen(best, list(dict.fromkeys(everything)), list(dict.fromkeys(found))[:count], completions)


def _replies_first(corpus: Corpus, passages: Iterable[Passage]) -> Iterator[Passage]:
    """A reply may overrule the mail that it quotes, though that shares more words with the question."""
    for passage in passages:
        if passage.is_earlier_mail:
            yield from corpus.section_before(passage)[:1]
        yield passage


def in_order_of_time(passages: Iterable[Passage]) -> list[Passage]:
    """The model takes the last word for the one that holds."""
    return sorted(passages, key=lambda passage: not passage.is_earlier_mail)
