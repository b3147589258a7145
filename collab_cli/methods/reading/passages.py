"""Putting passages to the model, for any method."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from collab_cli.answers.kinds import by_letter
from collab_cli.documents import Corpus, Passage
from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem, posed
from collab_cli.methods.reading.evidence import coverage, support, support_long
from collab_cli.methods.trace import Output, Trace
from collab_cli.notices import notify

PASSAGES = 4
UNKNOWN = "unknown"
MOST_DOUBT = 0.5
"""Passages lack the answer if the model is likelier than this to say "unknown"."""
CHECK = "read-check"
"""The prompt that lets the model say "unknown"."""
_WHOLE_TOKENS = 6000
"""The most that is read for a request about the documents as a whole."""
_LONGEST_TOKEN = 10
"""In characters, on average. It spares tokenising documents that are far too long."""
_FEW_PASSAGES, _FEW_PAGES = 40, 6000
"""Documents within this many passages and characters are short enough to read whole for any question."""
_ABOUT_THE_WHOLE = re.compile(
    r"(?i)\b(?:summar|sum up|tl;?dr|overview|résum|zusammenfass"
    r"|th(?:is|ese) (?:\w+ )?(?:text|file|doc|code|script|note|page|log|error|diff)"
    r"|(?:key|main) (?:points|ideas)|(?:this|it)(?: all)? about\W*$|this\W*$)|要約|翻訳|总结|翻译"
    r"|(?:^|[.!?,] |\b(?:please|you|and) )(?:translate|rewrite|proofread|review|outline)\b"
    r"|\b(?:translation|review|outline) of\b"
)
_HOW_OR_WHY = re.compile(r"(?i)\W*(?:how|why)\b")
_ASKS = re.compile(r"(?i)[?？]\s*$|^\W*(?:wh|how|explain|describe|tell)")
_FOLLOW_UP = re.compile(
    r"(?i)^\W*(?:and|what about|how about)\b|\b(?:he|she|it|they|him|her|his|its|them|their|that|there)\b"
)

Search = Callable[[Corpus, str, int], list[Passage]]


def find(problem: Problem, search: Search = Corpus.search, count: int = PASSAGES) -> list[Passage]:
    """The best passages. Where there are only a few in all, those that share no word come after them."""
    corpus, count = problem.corpus, problem.settings.passages or count
    assert corpus
    query = posed(problem.text, problem.question.choices)
    if problem.history and _FOLLOW_UP.search(query):
        query = " ".join([query, *(text[:200] for text in problem.history[-1])])
    found = search(corpus, query, count)
    return list(dict.fromkeys([*found, *(corpus.passages() if len(corpus) <= 2 * count else ())]))[:count]


def shown(passages: Sequence[Passage]) -> str:
    """Line breaks are kept, since they carry meaning in lists, tables and code."""
    return "".join(f"Passage ({passage.title}): {passage.text.strip()}\n" for passage in passages)


def reading_prompt(
    problem: Problem, passages: Sequence[Passage], name: str = "read", think: bool = True
) -> Prompt:
    """The passages come first, so that reading one more keeps those before it in the cache."""
    prompter, text = problem.prompter, f"{shown(passages)}Question: {problem.text}"
    history = [(f"Question: {asked}", reply) for asked, reply in problem.history]
    examples, think = prompter.prompts[name].examples, think and problem.settings.think
    return prompter.prompt(name, examples, text, ("", "Answer:"), think=think, history=history)


def doubt_request(problem: Problem, prompts: Sequence[Prompt]) -> Request:
    """Scores how likely each prompt's answer is to begin as "unknown" does."""
    word = UNKNOWN if prompts[0].opens_reply else f" {UNKNOWN}"
    return Request(prompts, 1, continuation=problem.prompter.template.encode(word)[:1])


def is_unknown(text: str) -> bool:
    return text.casefold().strip(" .") == UNKNOWN


def not_found(passages: Sequence[Passage] = (), completions: Sequence[Completion] = ()) -> Trace:
    nothing = Output(text="", finish="stop", tokens=0)
    return Trace(
        outputs=[nothing],
        passages=list(passages),
        abstained=True,
        completions=list(completions),
        route="not found",
    )


def with_passages(problem: Problem) -> Task[tuple[Problem, list[Passage]]]:
    """The same problem with passages before its question, for a method that has no way of its own to read."""
    passages = (yield from _for_long_answer(problem)) if problem.long else find(problem)
    instruction = problem.prompter.prompts["read-long"].instruction
    preamble = f"{shown(passages)}\n{instruction}\n\n" if problem.long else shown(passages)
    return replace(problem, preamble=preamble, corpus=None), passages


def _for_long_answer(problem: Problem) -> Task[list[Passage]]:
    """None at all for a question that they do not answer: a long reply would come from memory."""
    corpus = problem.corpus
    assert corpus
    if _ABOUT_THE_WHOLE.search(problem.text):
        return _for_the_whole(problem, corpus)
    passages = find(problem)
    if not problem.settings.passages and is_short(corpus):
        everything = _spread(problem, corpus)
        passages = everything if len(everything) == len(corpus) else passages
    off_topic = passages and _ASKS.search(problem.text) and coverage(problem.text, passages, corpus) < 0.5
    if off_topic and not problem.history:
        [[doubt]] = yield [doubt_request(problem, [reading_prompt(problem, passages, CHECK, think=False)])]
        return [] if doubt.probability > MOST_DOUBT else passages
    return passages


def is_short(corpus: Corpus) -> bool:
    return len(corpus) <= _FEW_PASSAGES and sum(len(one.text) for one in corpus.passages()) <= _FEW_PAGES


def _for_the_whole(problem: Problem, corpus: Corpus) -> list[Passage]:
    """A summary needs all of the text. Where that is too long, "How do I fix this error?" needs a search."""
    if problem.settings.passages and (found := find(problem)):
        return found
    if len(passages := _spread(problem, corpus)) == len(corpus):
        return passages
    if _HOW_OR_WHY.match(problem.text) and (found := find(problem)):
        return found
    notify(
        f"The documents are too long to read whole: {len(passages)} of {len(corpus):,} passages were "
        "read, evenly spread. Give fewer files, or search for a topic with --passages."
    )
    return passages


def _spread(problem: Problem, corpus: Corpus) -> list[Passage]:
    """All of the text, or where that is too long, passages from all over it."""
    most = min(_WHOLE_TOKENS, problem.prompter.engine.max_length * 2 // 3)
    size = sum(len(passage.text) for passage in corpus.passages())
    passages = list(islice(corpus.passages(), 0, None, 1 + size // (_LONGEST_TOKEN * most)))
    while len(passages) > 1 and (tokens := len(problem.prompter.template.encode(shown(passages)))) > most:
        kept = max(1, len(passages) * most // tokens)
        passages = [passages[place * len(passages) // kept] for place in range(kept)]
    return passages


def cited(problem: Problem, trace: Trace) -> Trace:
    """The trace with the sentences that support its answer."""
    question = problem.question
    answer = predict(trace, question.kind, question.choices, problem.settings.pool).prediction
    if not answer:
        return trace
    if problem.long:
        return trace.replace(sources=support_long(answer, trace.passages))
    options = by_letter(question.choices)
    # A number is predicted in a standard form, and the document may spell it as the model did.
    spellings = [options.get(answer, answer), *([trace.outputs[0].text] if question.kind == "number" else [])]
    found = (support(spelling, problem.text, trace.passages) for spelling in spellings)
    return trace.replace(sources=next(filter(None, found), []))
