"""A count that stands in no passage. The model lists what it counted, and the list is checked and counted."""

from collections.abc import Sequence

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import support
from collab_cli.methods.reading.passages import with_question

COUNTS = frozenset(map(str, range(2, 21)))
"""The answers that a list can check."""
_TOKENS_EACH = 12


def counted(
    problem: Problem, passages: Sequence[Passage], count: int
) -> Task[tuple[list[Quote], Completion]]:
    """The sentences that name the things, or none unless they all stand there and are `count` in number."""
    prompter = problem.prompter
    examples = prompter.prompts["read-count"].examples
    prompt = prompter.prompt("read-count", examples, with_question(problem, passages), ("", "Each:"))
    [[listed]] = yield [Request([prompt], _TOKENS_EACH * (count + 1), stop=("\n",), scored=False)]
    things = dict.fromkeys(filter(None, map(str.strip, listed.text.split(";"))))
    places = [support(thing, f"{problem.sought} {listed.text}", passages)[:1] for thing in things]
    if listed.finish != "stop" or len(things) != count or not all(places):
        return [], listed
    return list(dict.fromkeys(place for [place] in places)), listed
