"""The passages that may be taken for a request's answer, in the order in which to read them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from collab_cli.documents import Corpus, Passage
from collab_cli.engine.request import Completion, Task
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.names import about
from collab_cli.methods.reading.passages import Search, may_read_all
from collab_cli.methods.tuning import SURE_TO_ANSWER

_CHANGES = Decision(("yes", "no"), prompt="read-reply")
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
    fits, completions = yield from about(problem)
    found = search(corpus, problem.sought, count + _SPARE)
    if len(corpus) <= 2 * count:
        found += corpus.passages()
    best = list(dict.fromkeys(_replies_first(corpus, filter(fits, found))))[:count]
    reads_all = problem.settings.effort != "low" and may_read_all(problem)
    everything = list(dict.fromkeys([*best, *filter(fits, corpus.passages())])) if reads_all else []
    overruled, checks = yield from _overruled(problem, corpus, everything or best)
    best, everything = ([one for one in some if one not in overruled] for some in (best, everything))
    return Chosen(best, everything, list(dict.fromkeys(found))[:count], [*completions, *checks])


def _overruled(
    problem: Problem, corpus: Corpus, passages: list[Passage]
) -> Task[tuple[set[Passage], list[Completion]]]:
    """The quoted mails whose reply may change something. A model that is shown both overlooks that."""
    overruled, completions = set(), []
    for passage in passages:
        for reply in corpus.section_before(passage)[:1] if passage.is_earlier_mail else ():
            outcome = yield from decide(problem.prompter, _CHANGES, " ".join(reply.text.split()), lanes=1)
            completions += outcome.completions
            if outcome.probabilities[1] < SURE_TO_ANSWER:
                overruled.add(passage)
    return overruled, completions


def _replies_first(corpus: Corpus, passages: Iterable[Passage]) -> Iterator[Passage]:
    """A reply may overrule the mail that it quotes, though that shares more words with the question."""
    for passage in passages:
        if passage.is_earlier_mail:
            yield from corpus.section_before(passage)[:1]
        yield passage
