"""`auto` for a short answer from documents: read the fewest passages that settle it, or say that none does.

An answer is kept if the model says that the passages answer the question, and if they hold the answer or
the sentences that it follows from.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from collab_cli.answers import extract
from collab_cli.documents import Passage, Quote, terms, two_hop_search
from collab_cli.engine.request import Completion, Request, Task, TooLongError
from collab_cli.methods.auto.reasoning import reason
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import (
    holds,
    is_from_another_row,
    matches,
    restates,
    sentences_of,
    support,
)
from collab_cli.methods.reading.judge import ANSWER, BECAUSE, Verdict, bears_out, judge_for_fact
from collab_cli.methods.reading.open_book import open_book
from collab_cli.methods.reading.passages import find, is_unknown, may_read_all, not_found, reading_prompt
from collab_cli.methods.trace import Trace
from collab_cli.methods.tuning import MAY_ANSWER, PLAUSIBLE_RIVAL, SURE_READING, SURE_TO_ANSWER

_TWO_HOP_TERMS = 7
"""A question with this many content words seldom has its answer in one passage."""
_MORE = {"low": (0,), "normal": (0, 2), "high": (0, 2, 6)}
"""How many more passages each reading has than the first."""
_MAY_END = 1e-3
"""Below this chance of ending there, a beginning such as the "1" of "1942" is no answer by itself."""
_RIVALS, _RIVAL_TOKENS, _EVIDENCE_TOKENS = range(1, 3), 10, 80


@dataclass
class _Attempt:
    verdict: Verdict
    completions: list[Completion]
    answer: Completion | None = None
    sources: list[Quote] = field(default_factory=list)
    is_stated: bool = False
    """Whether the answer's quote has every word of the question, so that it needs no verdict.

    Such a quote may say yes or no alike, so this does not count for those answers.
    """

    @property
    def is_sure(self) -> bool:
        return self.is_stated or self.verdict.probability >= SURE_TO_ANSWER

    @property
    def score(self) -> float:
        relevance = 1 if self.is_stated else self.verdict.probability
        return relevance * self.answer.probability if self.answer else -1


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
        if attempts[-1].answer and attempts[-1].is_sure:
            break
    completions = [completion for attempt in attempts for completion in attempt.completions]
    best = max(attempts, key=lambda attempt: attempt.score, default=None)
    if best and best.answer:
        route = "read" if len(attempts) == 1 else "read more"
        return Trace.of([best.answer], completions, passages=read, sources=best.sources, route=route)
    may_answer = any(attempt.verdict.probability >= MAY_ANSWER for attempt in attempts)
    if problem.question.kind == "number" and may_answer:
        # The result of a sum stands in no passage, so it is worked out by a vote with the passages in view.
        trace = yield from reason(open_book(problem, read))
        return trace.replace(passages=read, completions=[*completions, *trace.completions])
    return not_found(read, completions)


def _readings(problem: Problem) -> Iterator[list[Passage]]:
    """Ever more passages, and in the end all of a few pages."""
    corpus, settings = problem.corpus, problem.settings
    assert corpus
    more = _MORE[settings.effort]
    found = find(problem, two_hop_search, 2 + more[-1])
    first = 2 if _needs_two(problem.sought, found) else 1
    counts = [first, settings.passages] if settings.passages else [first + extra for extra in more]
    yield from (found[:count] for count in counts)
    if settings.effort != "low" and may_read_all(problem):
        yield list(dict.fromkeys([*found, *corpus.passages()]))


def _needs_two(question: str, found: Sequence[Passage]) -> bool:
    """Whether the question is long, or the second passage's title has a word of it that the first lacks."""
    asked = set(terms(question))
    if len(found) < 2 or len(asked) >= _TWO_HOP_TERMS:
        return True
    return bool(asked.intersection(terms(found[1].title)) - set(terms(f"{found[0].title} {found[0].text}")))


def _attempt(problem: Problem, passages: Sequence[Passage]) -> Task[_Attempt]:
    verdict = yield from judge_for_fact(problem, passages)
    attempt = _Attempt(verdict, list(verdict.completions))
    sentences = (sentence for passage in passages for sentence in passage.sentences())
    may_answer = verdict.probability >= MAY_ANSWER
    if not may_answer and (problem.purpose == "yesno" or not restates(problem.sought, sentences)):
        return attempt
    if problem.purpose != "yesno":
        yield from _look_up(problem, attempt)
    if problem.question.kind == "number":
        yield from _confirm(problem, attempt)
    elif not attempt.answer:
        yield from _infer(problem, attempt)
        yield from _confirm(problem, attempt)
    attempt.is_stated = problem.purpose != "yesno" and restates(problem.sought, attempt.sources)
    if not may_answer and not attempt.is_stated:
        attempt.answer = None
    if attempt.answer and not attempt.is_sure and attempt.answer.probability < SURE_READING:
        attempt.answer = None
    return attempt


def _look_up(problem: Problem, attempt: _Attempt) -> Task[None]:
    """The likeliest whole answer that stands in the passages, unless the model much prefers another.

    Where the model is unsure, it also tries other first tokens.
    """
    passages, prompt = attempt.verdict.passages, attempt.verdict.prompt
    if problem.settings.think:
        request = problem.line_request([reading_prompt(problem, passages)])
    else:
        request = problem.line_request([prompt.extended(problem.prompter.template.encode(ANSWER))])
    [completions] = yield [request]
    if not request.thought_tokens and completions[0].probability < SURE_READING:
        most = min(request.max_tokens, _RIVAL_TOKENS)
        completions += (yield [replace(request, ranked=True, samples=_RIVALS, max_tokens=most)])[0]
    attempt.completions += completions
    endings = sorted(
        (pair for one in completions for pair in _endings(problem, one)), key=lambda pair: -pair[0]
    )
    for probability, answer in endings:
        text = extract(answer.text, "text")
        if not text or is_unknown(text) or probability < PLAUSIBLE_RIVAL * endings[0][0]:
            continue
        # The question's own words answer "A or B?", but a model that is at a loss repeats them too.
        if holds(problem.sought, text) and answer.probability < SURE_READING:
            return
        attempt.sources = support(text, problem.sought, passages)
        if attempt.sources and not is_from_another_row(attempt.sources, problem.sought, passages):
            attempt.answer = answer
            return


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


def _infer(problem: Problem, attempt: _Attempt) -> Task[None]:
    """The model copies the sentences that bear on the question, and then concludes from them."""
    encode = problem.prompter.template.encode
    prompt = attempt.verdict.prompt.extended(encode(BECAUSE))
    [[copy]] = yield [Request([prompt], _EVIDENCE_TOKENS, stop=("\n",), scored=False)]
    attempt.completions.append(copy)
    found = filter(None, matches(sentences_of(copy.text), attempt.verdict.passages))
    attempt.sources = list(dict.fromkeys(match.source for match in found))
    if not attempt.sources or is_from_another_row(attempt.sources, problem.sought, attempt.verdict.passages):
        return
    # The conclusion is drawn from the documents' own words, since a copy can drop a "not".
    evidence = " ".join(source.quote for source in attempt.sources)
    request = problem.line_request([prompt.extended(encode(f" {evidence}{ANSWER}"))])
    [[answer]] = yield [replace(request, thought_tokens=0)]
    attempt.completions.append(answer)
    text = extract(answer.text, "text") or ""
    # Anything else, such as a name, could only come from the model's memory.
    is_named = holds(f"{problem.sought} {evidence}", text)
    may_follow = problem.purpose == "yesno" or text[:1].isdigit() or is_named
    if text and may_follow and not is_unknown(text):
        attempt.answer = answer


def _confirm(problem: Problem, attempt: _Attempt) -> Task[None]:
    """Drops an answer that its quotes, read alone, do not bear out."""
    if attempt.answer:
        places = {source: passage for passage in attempt.verdict.passages for source in passage.sentences()}
        title = places.get(attempt.sources[0], attempt.verdict.passages[0]).title
        statement = f"{problem.sought} {attempt.answer.text}"
        agrees, completions = yield from bears_out(problem, title, attempt.sources, statement)
        attempt.completions += completions
        attempt.answer = attempt.answer if agrees else None
