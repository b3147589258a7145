"""A count that stands in no passage. The model lists what it counted, and the list is checked and counted."""

from collections.abc import Sequence
from typing import NamedTuple

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import holds, support
from collab_cli.methods.reading.passages import with_question

COUNTS = frozenset(map(str, range(2, 21)))
"""The answers that a list can check."""
_TOKENS_EACH = 24


class Listing(NamedTuple):
    sources: list[Quote]
    """The sentences that name the things. There are none unless the list bears out the count."""
    names_things: bool
    """Whether it has several things of the passages, so that the question is one of counting."""
    completion: Completion


def list_counted(problem: Problem, passages: Sequence[Passage], count: int) -> Task[Listing]:
    prompter = problem.prompter
    examples = prompter.prompts["read-count"].examples
    prompt = prompter.prompt(
        "read-count", examples, with_question(problem, passages), ("", "One by one, they are:")
    )
    [[listed]] = yield [Request([prompt], _TOKENS_EACH * (count + 1), stop=("\n",), scored=False)]
    things = list(filter(None, map(str.strip, listed.text.split(";"))))
    named = [thing for thing in dict.fromkeys(things) if support(thing, listed.text, passages)]
    agrees = listed.finish == "stop" and len(named) == len(things) == count
    found = (_whole_list(problem, named, passage, passages) for passage in passages if agrees)
    return Listing(next(filter(None, found), []), len(named) > 1, listed)


def _whole_list(
    problem: Problem, things: list[str], passage: Passage, read: Sequence[Passage]
) -> list[Quote]:
    """Where they stand in the passage's section. If apart, there may be more, so all must be read."""
    if together := [one for one in passage.sentences() if all(holds(one.quote, thing) for thing in things)]:
        return together[:1]
    assert problem.corpus
    section = problem.corpus.section(passage)
    if not set(section) <= set(read):
        return []
    places = [support(thing, "; ".join(things), section)[:1] for thing in things]
    return list(dict.fromkeys(place for [place] in places)) if all(places) else []
