"""Judging an answer's quotes alone.

A model that has read a shop's name in one sentence and a rating in another takes the two for an answer.
Shown the second alone, it sees that this is about something else.
"""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.documents import Passage, Quote, terms
from collab_cli.documents.retrieval import Mentions
from collab_cli.engine.request import Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.cells import header_for
from collab_cli.methods.reading.evidence import quotes_in
from collab_cli.methods.reading.judge import Verdict, judge_for_fact


def second_look(
    problem: Problem, passages: Sequence[Passage], quotes: Sequence[Quote]
) -> Task[Verdict | None]:
    """None if the quotes have all of the question that the passages have, or are the second of two steps."""
    quoted = {passage: own for passage in passages if (own := quotes_in(passage, quotes))}
    alone = [replace(passage, text=_with_header(passage, own), rows=()) for passage, own in quoted.items()]
    elsewhere = set(terms(problem.sought)) & _words(*passages) - _words(*alone)
    bridges = (
        other
        for other in passages
        if other not in quoted and elsewhere & _words(other) and any(_linked(other, one) for one in quoted)
    )
    if not alone or not elsewhere or any(bridges):
        return None
    return (yield from judge_for_fact(problem, alone))


def _with_header(passage: Passage, quotes: list[str]) -> str:
    """A table's row needs it."""
    return "\n".join(dict.fromkeys([*header_for(passage, quotes), *quotes]))


def _words(*passages: Passage) -> set[str]:
    return {word for passage in passages for word in terms(f"{passage.title} {passage.text}")}


def _linked(first: Passage, second: Passage) -> bool:
    return Mentions(first).lead_to(second) or Mentions(second).lead_to(first)
