"""`auto` with documents: read the fewest passages that settle the question, or say that none does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from collab_cli.answers import extract
from collab_cli.documents import Passage, terms, two_hop_search
from collab_cli.engine.request import Completion, Task, TooLongError
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import coverage, missing_names, names, support
from collab_cli.methods.reading.passages import find, is_short, is_unknown, not_found, reading_prompt
from collab_cli.methods.trace import Trace

_TWO_HOP_TERMS = 7
"""A question with this many content words seldom has its answer in one passage."""
_MORE = {"low": (0,), "normal": (0, 2), "high": (0, 2, 6)}
"""How many more passages each reading has than the first."""
_SURE, _CERTAIN = 0.6, 0.9
_MAY_END = 1e-3
"""Below this chance of ending there, a beginning such as the "1" of "1942" is no answer by itself."""
_RIVALS, _RIVAL_TOKENS = range(1, 3), 10
_PROBABILITY, _COVERAGE, _MISSING, _ENOUGH = 1.2, 6.0, 4.0, 3.4
"""The weights of the evidence for an answer, and the sum that it needs. docs/documents.md has the rule."""


@dataclass(frozen=True)
class _Attempt:
    answer: Completion | None
    """The best that the passages support, if any."""
    settled: bool
    """Whether more passages are unlikely to change it."""
    completions: list[Completion]


def read_as_needed(problem: Problem) -> Task[Trace]:
    read: list[Passage] = []
    attempts: list[_Attempt] = []
    for passages in _readings(problem):
        if len(passages) <= len(read):
            continue
        problem.on_stage(f"Reading {len(passages)} passage{'s' * (len(passages) > 1)}")
        try:
            attempts.append((yield from _attempt(problem, passages)))
        except TooLongError:
            if not attempts:
                raise
            break
        read = passages
        if attempts[-1].settled:
            break
    completions = [completion for attempt in attempts for completion in attempt.completions]
    if not (answers := [attempt.answer for attempt in attempts if attempt.answer]):
        return not_found(read, completions)
    best = max(answers, key=lambda answer: answer.probability)
    return Trace.of([best], completions, passages=read, route="read" if len(attempts) == 1 else "read more")


def _readings(problem: Problem) -> Iterator[list[Passage]]:
    """Ever more passages. A few pages are read whole in the end, since the search knows no synonyms."""
    corpus, settings = problem.corpus, problem.settings
    assert corpus
    first = 2 if len(set(terms(problem.text))) >= _TWO_HOP_TERMS or len(names(problem.text)) > 1 else 1
    counts = (
        [first, settings.passages] if settings.passages else [first + more for more in _MORE[settings.effort]]
    )
    found = find(problem, two_hop_search, counts[-1])
    yield from (found[:count] for count in counts)
    if not settings.passages and settings.effort != "low" and is_short(corpus):
        yield list(dict.fromkeys([*found, *corpus.passages()]))


def _attempt(problem: Problem, passages: Sequence[Passage]) -> Task[_Attempt]:
    """Where the model is unsure, it also tries other first tokens, and takes the likeliest whole answer."""
    request = problem.line_request([reading_prompt(problem, passages)])
    [completions] = yield [request]
    greedy = completions[0]
    if not request.thought_tokens and greedy.probability < _SURE:
        most = min(request.max_tokens, _RIVAL_TOKENS)
        completions += (yield [replace(request, ranked=True, samples=_RIVALS, max_tokens=most)])[0]
    ranked = sorted(
        (pair for one in completions for pair in _endings(problem, one)), key=lambda pair: -pair[0]
    )
    best = next((answer for _, answer in ranked if _stands_in(passages, answer, problem.text)), None)
    if best is None:
        return _Attempt(None, False, completions)
    missing = missing_names(problem.text, passages)
    evident = _evidence(problem, best, passages, missing) > _ENOUGH
    # People do not ask in the words of their documents, so an answer that the model is sure of needs none.
    sure = best.probability >= _SURE and not missing
    settled = not is_unknown(greedy.text) and (evident or (sure and best.probability >= _CERTAIN))
    return _Attempt(best if evident or sure else None, settled, completions)


def _endings(problem: Problem, completion: Completion) -> Iterator[tuple[float, Completion]]:
    """Each place where the answer could end, with the probability of the answer ending there."""
    written, steps = b"", [*completion.steps, *filter(None, [completion.stop_step])]
    for length, step in enumerate(steps):
        text = written.decode(errors="ignore").strip()
        if text and not is_unknown(text) and step.ending >= _MAY_END:
            answer = replace(completion, text=text, steps=steps[:length], finish="stop")
            # Where the model would have gone on, its doubt about the ending counts against the answer.
            ending = (
                [] if step is completion.stop_step else [replace(step, probabilities=np.array([step.ending]))]
            )
            yield answer.probability * step.ending, replace(answer, steps=[*answer.steps, *ending])
        written += problem.prompter.vocabulary.piece(step.token)
    if completion.finish == "stop" and not completion.stop_step and steps:
        # Its last token held both a closing mark and the line break.
        yield completion.probability * 1.001, completion
    elif completion.finish == "length" and not completion.request.ranked:
        yield 0, completion


def _stands_in(passages: Sequence[Passage], answer: Completion, question: str) -> bool:
    text = extract(answer.text, "text")
    return bool(text and not is_unknown(text) and support(text, question, passages))


def _evidence(problem: Problem, answer: Completion, passages: Sequence[Passage], missing: float) -> float:
    """A model finds something to say in any passage, so the passages must also be about the question."""
    assert problem.corpus
    return (
        _PROBABILITY * math.log(answer.probability + 1e-3)
        + _COVERAGE * coverage(problem.text, passages, problem.corpus)
        - _MISSING * missing
    )
