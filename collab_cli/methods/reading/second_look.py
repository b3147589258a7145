"""Judging an answer's quotes alone.

A model that has read a shop's name in one sentence and a rating in another takes the two for an answer.
Shown the second alone, it sees that this is about something else.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from collab_cli.documents import Passage, Quote, terms
from collab_cli.documents.formats.code import is_code
from collab_cli.documents.retrieval import Mentions
from collab_cli.engine.request import Completion, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.cells import header_for
from collab_cli.methods.reading.evidence import holds, nearest
from collab_cli.methods.reading.judge import Verdict, judge_by_meaning
from collab_cli.methods.reading.keeping import share_of_words
from collab_cli.methods.reading.purpose import names_in_request
from collab_cli.methods.tuning import LEAST_READING, SURE_TO_ANSWER


def second_look(
    problem: Problem, first: Verdict, quotes: Sequence[Quote], answer: str
) -> Task[tuple[float, list[Completion]]]:
    """The probability that the quotes answer the question, and the work that this took."""
    passages = first.passages
    # An answer in a heading says nothing without what stands below it.
    headed = [one for one in cut_to(quotes, passages) if holds(one.title, answer)]
    quotes = [*quotes, *nearest(problem.sought, headed)]
    quoted = cut_to(quotes, passages)
    alone = list(quoted.values())
    elsewhere = set(terms(problem.sought)) & _words(*passages) - _words(*alone)
    is_second_step = any(
        other not in quoted and elsewhere & _words(other) and any(_linked(other, one) for one in quoted)
        for other in passages
    )
    if not alone or is_second_step:
        return first.probability, []
    lacks_name = yield from leaves_out_a_name(problem, passages, quotes)
    if first.probability >= SURE_TO_ANSWER and share_of_words(problem, alone) > 0.5 and not lacks_name:
        return first.probability, []
    second = yield from judge_by_meaning(problem, alone)
    is_refused = second.probability <= (0.5 if lacks_name else LEAST_READING)
    return 0 if is_refused else fmean([first.probability, second.probability]), second.completions


def leaves_out_a_name(problem: Problem, passages: Sequence[Passage], quotes: Sequence[Quote]) -> Task[bool]:
    """Whether a name of the question stands only in other sentences, so that the quotes may be of another."""
    names, _ = yield from problem.once(names_in_request)
    elsewhere = _words(*passages) - _words(*cut_to(quotes, passages).values())
    return any(elsewhere.intersection(terms(name)) for name in names if not name.islower())


def cut_to(quotes: Sequence[Quote], passages: Sequence[Passage]) -> dict[Passage, Passage]:
    """Each passage that is quoted, with a copy that has only its quotes.

    A table's row keeps its header. A line of code says little alone, so it keeps its definition.
    """
    cut = {}
    for passage in passages:
        text = " ".join(passage.text.split())
        if own := [one.quote for one in quotes if one.path == passage.path and one.quote in text]:
            lines = dict.fromkeys([*header_for(passage, own), *own])
            quoted = replace(passage, text="\n".join(lines), rows=())
            cut[passage] = passage if is_code(passage.path) else quoted
    return cut


def _words(*passages: Passage) -> set[str]:
    return {word for passage in passages for word in terms(f"{passage.title} {passage.text}")}


def _linked(first: Passage, second: Passage) -> bool:
    return Mentions(first).lead_to(second) or Mentions(second).lead_to(first)
