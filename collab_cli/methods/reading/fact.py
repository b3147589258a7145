"""A short answer from passages.

It must stand in them, or follow from sentences that do. Its confidence is the model's probability that they
answer the question, times that of the answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from collab_cli.answers import extract, normalise
from collab_cli.documents import Passage, Quote, terms
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.cells import is_from_another_cell
from collab_cli.methods.reading.constants import definition_of
from collab_cli.methods.reading.counts import COUNTS, list_counted
from collab_cli.methods.reading.evidence import copied, holds, restates, support
from collab_cli.methods.reading.judge import (
    ANSWER,
    BECAUSE,
    YES_OR_NO,
    Finding,
    Verdict,
    bears_out,
    judge_for_fact,
    offers_a_choice,
)
from collab_cli.methods.reading.keeping import is_kept, share_of_words
from collab_cli.methods.reading.passages import is_unknown, reading_prompt
from collab_cli.methods.reading.phrases import on_the_thing_itself
from collab_cli.methods.reading.second_look import second_look
from collab_cli.methods.trace import Output
from collab_cli.methods.tuning import LEAST_READING, MAY_ANSWER, PLAUSIBLE_RIVAL, SURE_READING

_MAY_END = 1e-3
"""Below this chance of ending there, a beginning such as the "1" of "1942" is no answer by itself."""
_RIVALS, _RIVAL_TOKENS = range(1, 3), 10
_EVIDENCE_TOKENS = 80


@dataclass
class _Attempt:
    verdict: Verdict
    completions: list[Completion]
    answer: Completion | None = None
    sureness: float = 0
    """The model's probability of the answer."""
    sources: list[Quote] = field(default_factory=list)
    is_disputed: bool = False
    """Whether a count and its list disagree. To read on until they agree would let chance decide."""


def find_fact(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    verdict = yield from judge_for_fact(problem, passages)
    attempt = _Attempt(verdict, list(verdict.completions))
    is_restated = restates(problem.sought, (one for passage in passages for one in passage.sentences()))
    may_answer = verdict.probability >= MAY_ANSWER or is_restated
    written = yield from _write(problem, verdict)
    attempt.completions += written
    first = written[0].text.strip().casefold()
    if first in YES_OR_NO:
        return Finding(attempt.completions, is_other_kind=is_restated or verdict.probability >= LEAST_READING)
    is_count = may_answer and (yield from _count(problem, attempt, written))
    relevance, words = verdict.probability, share_of_words(problem, passages)
    if not attempt.answer:
        _look_up(problem, attempt, written)
        if attempt.answer and _is_stray(problem, attempt, is_count):
            attempt.answer = None
        elif problem.question.kind == "number":
            yield from _confirm(problem, attempt)
        elif not attempt.answer and may_answer and first not in COUNTS:
            yield from _infer(problem, attempt)
        relevance = yield from _relevance(problem, attempt, words)
    finding = Finding(attempt.completions, is_count=first in COUNTS)
    if not attempt.answer or not is_kept(relevance, attempt.sureness, words):
        refused = first if support(first, problem.sought, passages) else ""
        may_answer &= not is_count
        return replace(finding, is_settled=attempt.is_disputed, may_answer=may_answer, refused=refused)
    confidence = relevance * attempt.sureness
    output = Output.of(attempt.answer).model_copy(update={"probability": confidence})
    assert problem.corpus
    if defined := definition_of(problem.corpus, output.text.strip()):
        output.text += f" = {defined[0]}"
        attempt.sources = list(dict.fromkeys([defined[1], *attempt.sources]))
    return replace(finding, answer=output, sources=attempt.sources, may_answer=relevance >= MAY_ANSWER)


def _count(problem: Problem, attempt: _Attempt, written: Sequence[Completion]) -> Task[bool]:
    """Whether the question is one of counting. A longer list overrules a guess that stands in no passage."""
    passages = attempt.verdict.passages
    guess = next((one for one in written if one.text.strip() in COUNTS), None)
    if not guess:
        return False
    listing = yield from list_counted(problem, passages, int(guess.text))
    attempt.completions += listing.completions
    agrees = int(guess.text) == len(listing.things)
    # A list is checked for things that are not there, but nothing shows what it leaves out.
    is_longer = guess is written[0] and len(listing.things) > int(guess.text)
    may_overrule = is_longer and not support(guess.text.strip(), problem.sought, passages)
    if listing.sources and (agrees or may_overrule):
        attempt.answer, attempt.sources = replace(guess, text=str(len(listing.things))), listing.sources
        attempt.sureness = max(guess.probability * agrees, listing.probability)
    attempt.is_disputed = bool(listing.sources) and guess is written[0] and not attempt.answer
    return len(listing.things) > 1


def _is_stray(problem: Problem, attempt: _Attempt, is_count: bool) -> bool:
    """A small number stands in many places by chance, and so does a word such as "several"."""
    assert attempt.answer
    if is_count and not any(set(terms(one.quote)) & set(terms(problem.sought)) for one in attempt.sources):
        return True
    return (is_count or attempt.answer.text in COUNTS) and attempt.sureness < SURE_READING


def _relevance(problem: Problem, attempt: _Attempt, words: float) -> Task[float]:
    """The probability that the answer's quotes are about what was asked."""
    verdict = attempt.verdict
    if not attempt.answer:
        return 0
    if holds(problem.sought, attempt.answer.text):
        is_choice, completions = yield from problem.once(offers_a_choice)
        attempt.completions += completions
        # The answer to "A or B?" rests on what is said of both.
        return verdict.probability * is_choice
    if on_the_thing_itself(problem.sought, attempt.sources, verdict.passages):
        return 0
    at_best = (1 + verdict.probability) / 2
    if restates(problem.sought, attempt.sources) or not is_kept(at_best, attempt.sureness, words):
        return at_best
    second, completions = yield from second_look(problem, verdict, attempt.sources, attempt.answer.text)
    attempt.completions += completions
    return second


def _write(problem: Problem, verdict: Verdict) -> Task[list[Completion]]:
    """The model's answer. Where it is unsure, answers with other first tokens follow."""
    passages, prompt = verdict.passages, verdict.prompt
    if problem.settings.think:
        request = problem.line_request([reading_prompt(problem, passages)])
    else:
        request = problem.line_request([prompt.extended(problem.prompter.template.encode(ANSWER))])
    [completions] = yield [request]
    if not request.thought_tokens and completions[0].probability < SURE_READING:
        most = min(request.max_tokens, _RIVAL_TOKENS)
        completions += (yield [replace(request, ranked=True, samples=_RIVALS, max_tokens=most)])[0]
    return completions


def _look_up(problem: Problem, attempt: _Attempt, written: Sequence[Completion]) -> None:
    """The likeliest whole answer that stands in the passages, unless the model much prefers another."""
    passages = attempt.verdict.passages
    endings = sorted((pair for one in written for pair in _endings(problem, one)), key=lambda pair: -pair[0])
    for probability, answer in endings:
        text = extract(answer.text, "text")
        if not text or is_unknown(text) or probability < PLAUSIBLE_RIVAL * endings[0][0]:
            continue
        spellings = (
            one.probability for one in written if normalise(one.text, "text") == normalise(text, "text")
        )
        sureness = min(1, max(answer.probability, sum(spellings)))
        # The question's own words answer "A or B?", but a model that is at a loss repeats them too.
        if holds(problem.sought, text):
            if sureness < SURE_READING:
                return
        elif _rewords(text, problem.sought):
            return
        if sources := support(text, problem.sought, passages):
            if not is_from_another_cell(text, sources, problem.sought, passages):
                attempt.answer, attempt.sureness, attempt.sources = answer, sureness, sources
            return


def _rewords(answer: str, question: str) -> bool:
    """Whether it is just one of the question's words, as "the maintainer" is for "Who maintains it?"."""
    words = terms(answer)
    return len(words) == 1 and words[0] in terms(question)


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
    because = prompt.extended(problem.prompter.template.encode(BECAUSE))
    [[copy]] = yield [Request([because], _EVIDENCE_TOKENS, stop=("\n",), scored=False)]
    attempt.completions.append(copy)
    if not (found := copied(copy.text, passages)):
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
    is_found = holds(evidence, text) and not _rewords(text, problem.sought)
    may_follow = text[:1].isdigit() or holds(problem.sought, text) or is_found
    if text and may_follow and not is_misplaced and not is_unknown(text):
        attempt.answer, attempt.sureness = answer, answer.probability
        yield from _confirm(problem, attempt)


def _confirm(problem: Problem, attempt: _Attempt) -> Task[None]:
    """Drops an answer that its quotes, read alone, do not bear out."""
    if attempt.answer:
        title = attempt.sources[0].heading or attempt.verdict.passages[0].title
        statement = f"{problem.sought} {attempt.answer.text}"
        agrees, completions = yield from bears_out(problem, title, attempt.sources, statement)
        attempt.completions += completions
        attempt.answer = attempt.answer if agrees else None
