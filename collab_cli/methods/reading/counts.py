"""A count that stands in no passage. A small model miscounts, so it lists the things instead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import holds, support
from collab_cli.methods.reading.passages import PASSAGES, with_question

COUNTS = frozenset(map(str, range(2, 21)))
"""The answers that a list can check."""
_TOKENS_EACH = 24


@dataclass(frozen=True)
class Listing:
    completions: list[Completion]
    things: list[str]
    """Those that stand in the passages."""
    sources: list[Quote]
    """The sentences that name them. There are none unless the list is whole, and has nothing else."""

    @property
    def probability(self) -> float:
        return self.completions[-1].probability


def list_counted(problem: Problem, passages: Sequence[Passage], about: int) -> Task[Listing]:
    """`about` is the model's guess. A short section that holds the things is read whole."""
    assert problem.corpus
    first = yield from _listing(problem, passages, about)
    is_limited = problem.settings.passages or problem.settings.effort == "low"
    if is_limited or first.sources or len(first.things) < 2:
        return first
    holder = next((one for one in passages if all(holds(one.text, thing) for thing in first.things)), None)
    section = problem.corpus.section(holder) if holder else []
    if len(section) > PASSAGES or set(section) <= set(passages):
        return first
    second = yield from _listing(problem, section, about)
    return replace(second, completions=[*first.completions, *second.completions])


def _listing(problem: Problem, passages: Sequence[Passage], about: int) -> Task[Listing]:
    prompter = problem.prompter
    examples = prompter.prompts["read-count"].examples
    prompt = prompter.prompt(
        "read-count", examples, with_question(problem, passages), ("", "One by one, they are:")
    )
    [[listed]] = yield [Request([prompt], _TOKENS_EACH * (about + 1), stop=("\n",))]
    things = list(filter(None, map(str.strip, listed.text.split(";"))))
    named = [thing for thing in dict.fromkeys(things) if support(thing, listed.text, passages)]
    is_sound = listed.finish == "stop" and len(named) == len(things) > 1
    found = (_whole_list(problem, named, passage, passages) for passage in passages if is_sound)
    return Listing([listed], named, next(filter(None, found), []))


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
