"""A count that stands in no passage. The model lists what it counted, and the list is checked and counted."""

from collections.abc import Sequence
from typing import NamedTuple

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import support
from collab_cli.methods.reading.passages import with_question

COUNTS = frozenset(map(str, range(2, 21)))
"""The answers that a list can check."""
_TOKENS_EACH = 12


class Listing(NamedTuple):
    sources: list[Quote]
    """The sentences that name the things. There are none unless the list bears out the count."""
    names_things: bool
    """Whether it has several things of the passages, so that the question is one of counting."""
    completion: Completion


def list_counted(problem: Problem, passages: Sequence[Passage], count: int) -> Task[Listing]:
    prompter = problem.prompter
    examples = prompter.prompts["read-count"].examples
    prompt = prompter.prompt("read-count", examples, with_question(problem, passages), ("", "Each:"))
    [[listed]] = yield [Request([prompt], _TOKENS_EACH * (count + 1), stop=("\n",), scored=False)]
    things = dict.fromkeys(filter(None, map(str.strip, listed.text.split(";"))))
    places = [place for thing in things for place in support(thing, listed.text, passages)[:1]]
    agrees = listed.finish == "stop" and len(places) == len(things) == count
    sources = list(dict.fromkeys(places)) if agrees and _is_whole(problem, passages, places) else []
    return Listing(sources, len(places) > 1, listed)


def _is_whole(problem: Problem, passages: Sequence[Passage], places: Sequence[Quote]) -> bool:
    """Whether they stand in one section, all of which was read. Otherwise there may be more of them."""
    assert problem.corpus
    first = next((passage for passage in passages if places[0] in passage.sentences()), None)
    if first is None or len({(place.path, place.heading) for place in places}) > 1:
        return False
    return set(problem.corpus.section(first)) <= set(passages)
