"""What a typed answer is taken from: a row's text, documents, or nothing but the request."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest

from collab_cli.documents import Corpus, Passage
from collab_cli.engine.engine import LONGEST_TOKEN
from collab_cli.engine.request import Completion, Task, TooLongError
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.fields.prompts import Sheet
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.passages import WHOLE_TOKENS
from collab_cli.methods.route import excerpt
from collab_cli.methods.trace import Partial
from collab_cli.schemas.shape import name_of

_MOST_PASSAGES = 400
_FOR_EACH_FIELD = 8


@dataclass(frozen=True)
class Source:
    sheet: Sheet
    passages: list[Passage] = field(default_factory=list)
    """Those of the user's documents that make up the sheet's text."""
    partial: Partial | None = None
    completions: list[Completion] = field(default_factory=list)


def find_source(problem: Problem) -> Task[Source]:
    question = problem.question
    assert question.schema
    shots = [(shot.question, shot.answers[0]) for shot in problem.shots or ()]
    sheet = Sheet(
        problem.prompter, question.schema, problem.text, True, question.instruction, shots, problem.history
    )
    if problem.corpus:
        sheet = replace(sheet, instruction=" ".join(filter(None, [problem.text, question.instruction])))
        return _from_documents(sheet, problem.corpus, problem.settings.passages)
    completions: list[Completion] = []
    if not question.labels:
        names = ", ".join(name_of(place) for place, _ in question.schema.shape.columns())
        asked = f"Fields: {excerpt(names)}\nMessage: {excerpt(problem.text)}"
        outcome = yield from decide(
            problem.prompter, Decision(("text", "memory"), prompt="fields-route"), asked, 1
        )
        if outcome.best:
            return Source(replace(sheet, is_source=False), completions=outcome.completions)
        completions = outcome.completions
    if _tokens(sheet, problem.text) <= _room(sheet):
        return Source(sheet, completions=completions)
    with Corpus.of([("", problem.text)], "text") as corpus:
        return replace(_from_documents(sheet, corpus, None), passages=[], completions=completions)


def _from_documents(sheet: Sheet, corpus: Corpus, most: int | None) -> Source:
    """All of them if they fit. Otherwise the best passages for each field, and the beginning and the end."""
    room = _room(sheet)
    passages = list(islice(corpus.passages(), _MOST_PASSAGES + 1))
    if len(passages) > (most or _MOST_PASSAGES) or _tokens(sheet, _joined(passages)) > room:
        passages = _searched(sheet, corpus, room, most)
    partial = Partial(read=len(passages), total=len(corpus)) if len(passages) < len(corpus) else None
    return Source(replace(sheet, text=_joined(passages)), passages, partial)


def _searched(sheet: Sheet, corpus: Corpus, room: int, most: int | None) -> list[Passage]:
    order = {passage: place for place, passage in enumerate(corpus.passages())}
    first, *_ = everything = list(order)
    topics = [
        f"{name_of(place)} {shape.description}".replace("_", " ")
        for place, shape in sheet.schema.shape.columns()
    ]
    hits = [corpus.matching(f"{topic} {sheet.instruction}", _FOR_EACH_FIELD) for topic in topics]
    best, *further = [*zip_longest(*hits), ()]
    chosen: list[Passage] = []
    for passage in filter(None, dict.fromkeys(chain(best, [first, everything[-1]], *further))):
        if len(chosen) != most and (tokens := _tokens(sheet, _joined([passage]))) <= room:
            chosen.append(passage)
            room -= tokens
    if not chosen:
        raise TooLongError("The context has no room for the text beside the schema; raise --ctx.")
    return sorted(chosen, key=lambda passage: order.get(passage, 0))


def _joined(passages: Sequence[Passage]) -> str:
    """A title stands where it changes, unless the text has it or it is only the name of the one file."""
    blocks, last = [], ""
    alone = len({passage.path for passage in passages}) == 1
    for passage in passages:
        title = passage.title
        says_nothing = title == last or title in passage.text or (alone and passage.path.endswith(title))
        blocks.append(passage.text.strip() if says_nothing else f"[{title}]\n{passage.text.strip()}")
        last = title
    return "\n\n".join(blocks)


def _room(sheet: Sheet) -> int:
    """A quarter of what the schema and the examples leave of the context is for the answer."""
    taken = len(replace(sheet, text="").prompt(0).tokens) + sheet.prompter.thought_tokens
    return min(WHOLE_TOKENS, (sheet.prompter.engine.max_length - taken) * 3 // 4)


def _tokens(sheet: Sheet, text: str) -> int:
    return len(sheet.prompter.template.encode(text[: LONGEST_TOKEN * (WHOLE_TOKENS + 1)]))
