"""A short answer from passages.

It is kept if the model says that they answer the question, and if they hold it or the sentences that it
follows from.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from collab_cli.answers import extract
from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.cells import is_from_another_cell
from collab_cli.methods.reading.evidence import holds, restates, support
from collab_cli.methods.reading.judge import (
    ANSWER,
    BECAUSE,
    Finding,
    Verdict,
    bears_out,
    copy_evidence,
    judge_for_fact,
)
from collab_cli.methods.reading.passages import is_unknown, reading_prompt
from collab_cli.methods.trace import Output
from collab_cli.methods.tuning import LEAST_READING, MAY_ANSWER, PLAUSIBLE_RIVAL, SURE_READING, SURE_TO_ANSWER

_MAY_END = 1e-3
"""Below this chance of ending there, a beginning such as the "1" of "1942" is no answer by itself."""
_RIVALS, _RIVAL_TOKENS = range(1, 3), 10


@dataclass
class _Attempt:
    verdict: Verdict
    completions: list[Completion]
    answer: Completion | None = None
    sources: list[Quote] = field(default_factory=list)


def find_fact(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    verdict = yield from judge_for_fact(problem, passages)
    attempt = _Attempt(verdict, list(verdict.completions))
    may_answer = verdict.probability >= MAY_ANSWER
    sentences = (sentence for passage in passages for sentence in passage.sentences())
    if not may_answer and not restates(problem.sought, sentences):
        return (yield from _despite_verdict(problem, attempt))
    yield from _look_up(problem, attempt)
    if problem.question.kind == "number":
        yield from _confirm(problem, attempt)
    elif not attempt.answer:
        yield from _infer(problem, attempt)
        yield from _confirm(problem, attempt)
    # A quote with every word of the question needs no verdict.
    relevance = 1 if restates(problem.sought, attempt.sources) else verdict.probability
    answer, is_sure = attempt.answer, relevance >= SURE_TO_ANSWER
    needed = LEAST_READING if is_sure else SURE_READING
    if not answer or relevance < MAY_ANSWER or answer.probability < needed:
        return Finding(attempt.completions, may_answer=may_answer)
    confidence = relevance * answer.probability
    output = Output.of(answer).model_copy(update={"probability": confidence})
    return Finding(
        attempt.completions, output, attempt.sources, is_settled=is_sure or confidence >= SURE_READING
    )


def _despite_verdict(problem: Problem, attempt: _Attempt) -> Task[Finding]:
    """A question in other words often gets a no, so a sure answer has its quote judged alone."""
    if attempt.verdict.probability < PLAUSIBLE_RIVAL:
        return Finding(attempt.completions)
    yield from _look_up(problem, attempt, rivals=False)
    if attempt.answer and attempt.answer.probability >= SURE_TO_ANSWER:
        yield from _confirm(problem, attempt)
        if answer := attempt.answer:
            # One of two judgements is for it.
            output = Output.of(answer).model_copy(update={"probability": answer.probability / 2})
            return Finding(attempt.completions, output, attempt.sources, is_settled=True)
    return Finding(attempt.completions)


def _look_up(problem: Problem, attempt: _Attempt, rivals: bool = True) -> Task[None]:
    """The likeliest whole answer that stands in the passages, unless the model much prefers another.

    Where the model is unsure, it also tries other first tokens.
    """
    passages, prompt = attempt.verdict.passages, attempt.verdict.prompt
    if problem.settings.think:
        request = problem.line_request([reading_prompt(problem, passages)])
    else:
        request = problem.line_request([prompt.extended(problem.prompter.template.encode(ANSWER))])
    [completions] = yield [request]
    if rivals and not request.thought_tokens and completions[0].probability < SURE_READING:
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
        sources = support(text, problem.sought, passages)
        if sources and not is_from_another_cell(text, sources, problem.sought, passages):
            attempt.answer, attempt.sources = answer, sources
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
    passages, prompt = attempt.verdict.passages, attempt.verdict.prompt
    found, copy = yield from copy_evidence(problem, prompt, passages)
    attempt.completions.append(copy)
    if not found:
        return
    # The conclusion is drawn from the documents' own words, since a copy can drop a "not".
    attempt.sources = list(dict.fromkeys(match.with_its_list().source for match in found))
    evidence = " ".join(source.quote for source in attempt.sources)
    ending = problem.prompter.template.encode(f"{BECAUSE} {evidence}{ANSWER}")
    [[answer]] = yield [replace(problem.line_request([prompt.extended(ending)]), thought_tokens=0)]
    attempt.completions.append(answer)
    text = extract(answer.text, "text") or ""
    places = support(text, problem.sought, passages)
    is_misplaced = is_from_another_cell(text, places, problem.sought, passages)
    # Anything else, such as a name, could only come from the model's memory.
    may_follow = text[:1].isdigit() or holds(f"{problem.sought} {evidence}", text)
    if text and may_follow and not is_misplaced and not is_unknown(text):
        attempt.answer = answer


def _confirm(problem: Problem, attempt: _Attempt) -> Task[None]:
    """Drops an answer that its quotes, read alone, do not bear out."""
    if attempt.answer:
        title = attempt.sources[0].heading or attempt.verdict.passages[0].title
        statement = f"{problem.sought} {attempt.answer.text}"
        agrees, completions = yield from bears_out(problem, title, attempt.sources, statement)
        attempt.completions += completions
        attempt.answer = attempt.answer if agrees else None
