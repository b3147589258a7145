"""Putting passages to the model, for any method."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from collab_cli.answers import letter
from collab_cli.documents import Library, Passage
from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem, posed
from collab_cli.methods.reading.evidence import support, support_long
from collab_cli.methods.trace import Output, Trace
from collab_cli.notices import notify

PASSAGES = 4
UNKNOWN = "unknown"
_WHOLE_CHARACTERS = 20_000
"""The most that is read for a request about the documents as a whole. It is about 5,000 tokens."""
_ABOUT_THE_WHOLE = re.compile(
    r"(?i)\b(?:summar|sum up|tl;?dr|overview|translat|rewrit|proofread|review|outline|résum|zusammenfass"
    r"|th(?:is|ese) (?:\w+ )?(?:text|file|doc|code|script|note|page|log|error|diff)"
    r"|(?:key|main) (?:points|ideas)|this\W*$)|要約|翻訳|总结|翻译"
)
_FOLLOW_UP = re.compile(
    r"(?i)^\W*(?:and|what about|how about)\b|\b(?:he|she|it|they|him|her|his|its|them|their|that|there)\b"
)

Search = Callable[[Library, str, int], list[Passage]]


def find(problem: Problem, search: Search = Library.search, count: int = PASSAGES) -> list[Passage]:
    """The best passages. Where there are only a few in all, those that share no word come after them."""
    library, count = problem.library, problem.settings.passages or count
    assert library
    query = posed(problem.text, problem.question.choices)
    if problem.history and _FOLLOW_UP.search(query):
        query = " ".join([query, *(text[:200] for text in problem.history[-1])])
    found = search(library, query, count)
    return list(dict.fromkeys([*found, *(library.passages() if len(library) <= 2 * count else ())]))[:count]


def shown(passages: Sequence[Passage]) -> str:
    """Line breaks are kept, since they carry meaning in lists, tables and code."""
    return "".join(f"Passage ({passage.title}): {passage.text.strip()}\n" for passage in passages)


def reading_prompt(problem: Problem, passages: Sequence[Passage]) -> Prompt:
    """The passages come first, so that reading one more keeps those before it in the cache."""
    prompter, text = problem.prompter, f"{shown(passages)}Question: {problem.text}"
    history = [(f"Question: {asked}", reply) for asked, reply in problem.history]
    examples = prompter.prompts["read"].examples
    return prompter.prompt(
        "read", examples, text, ("", "Answer:"), think=problem.settings.think, history=history
    )


def best_guess(request: Request) -> Task[list[Completion]]:
    """The greedy answer and then, if that is "unknown", the best other one."""
    [answers] = yield [request]
    if is_unknown(answers[0].text) and not request.thought_tokens:
        answers += (yield [replace(request, ranked=True, samples=range(1, 2), on_text=None)])[0]
    return answers


def doubt_request(problem: Problem, prompts: Sequence[Prompt]) -> Request:
    """Scores how likely each prompt's answer is to begin as "unknown" does."""
    word = UNKNOWN if prompts[0].opens_reply else f" {UNKNOWN}"
    return Request(prompts, 1, given=problem.prompter.template.encode(word)[:1])


def is_unknown(text: str) -> bool:
    return text.casefold().strip(" .") == UNKNOWN


def not_found(passages: Sequence[Passage] = (), spent: Sequence[Completion] = ()) -> Trace:
    nothing = Output(text="", finish="stop", tokens=0)
    return Trace(
        outputs=[nothing], passages=list(passages), abstained=True, spent=list(spent), route="not found"
    )


def with_passages(problem: Problem) -> Task[tuple[Problem, list[Passage]]]:
    """The same problem with passages before its question, for a method that has no way of its own to read."""
    yield from ()
    passages = _for_long_answer(problem) if problem.long else find(problem)
    instruction = problem.prompter.prompts["read-long"].instruction
    preamble = f"{shown(passages)}\n{instruction}\n\n" if problem.long else shown(passages)
    return replace(problem, preamble=preamble, library=None), passages


def _for_long_answer(problem: Problem) -> list[Passage]:
    """A summary needs all of the text, or where that is too long, passages from all over it."""
    library = problem.library
    assert library
    if problem.settings.passages or not _ABOUT_THE_WHOLE.search(problem.text):
        return find(problem)
    size = sum(len(passage.text) for passage in library.passages())
    if size <= _WHOLE_CHARACTERS:
        return list(library.passages())
    passages = list(islice(library.passages(), 0, None, -(-size // _WHOLE_CHARACTERS)))
    notify(
        f"The documents are too long to read whole: {len(passages)} of {len(library):,} passages were read, "
        "evenly spread. Give fewer files, or search for a topic with --passages."
    )
    return passages


def cited(problem: Problem, trace: Trace) -> Trace:
    """The trace with the sentences that support its answer."""
    question = problem.question
    answer = predict(trace, question.kind, question.choices, problem.settings.pool).prediction
    if not answer:
        return trace
    if problem.long:
        return trace.but(sources=support_long(answer, trace.passages))
    options = {letter(index): text for index, text in enumerate(question.choices)}
    return trace.but(sources=support(options.get(answer, answer), problem.text, trace.passages))
