"""Judging an answer's quotes alone.

A model that has read a shop's name in one sentence and a rating in another takes the two for an answer.
Shown the second alone, it sees that this is about something else.
"""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.documents import Passage, Quote, terms
from collab_cli.documents.formats.code import ENDINGS
from collab_cli.documents.retrieval import Mentions
from collab_cli.engine.request import Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.cells import header_for
from collab_cli.methods.reading.judge import Verdict, judge_for_fact
from collab_cli.methods.reading.purpose import names_in_request


def second_look(
    problem: Problem, passages: Sequence[Passage], quotes: Sequence[Quote]
) -> Task[Verdict | None]:
    """None if the quotes have all of the question that the passages have, or are the second of two steps."""
    quoted = cut_to(quotes, passages)
    alone = list(quoted.values())
    elsewhere = set(terms(problem.sought)) & _words(*passages) - _words(*alone)
    bridges = (
        other
        for other in passages
        if other not in quoted and elsewhere & _words(other) and any(_linked(other, one) for one in quoted)
    )
    if not alone or not elsewhere or any(bridges):
        return None
    return (yield from judge_for_fact(problem, alone))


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
            is_code = passage.path.lower().endswith(ENDINGS)
            cut[passage] = passage if is_code else replace(passage, text="\n".join(lines), rows=())
    return cut


def _words(*passages: Passage) -> set[str]:
    return {word for passage in passages for word in terms(f"{passage.title} {passage.text}")}


def _linked(first: Passage, second: Passage) -> bool:
    return Mentions(first).lead_to(second) or Mentions(second).lead_to(first)
