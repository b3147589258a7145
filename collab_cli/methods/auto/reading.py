"""`auto` with documents: read the fewest passages that settle the question, if any do."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from collab_cli.documents import Passage, terms, two_hop_search
from collab_cli.documents.retrieval import are_compared, comparing_search
from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.auto.sums import work_out
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.choosing import Chosen, choose_passages
from collab_cli.methods.reading.explaining import explain, is_about_code, or_explained
from collab_cli.methods.reading.fact import find_fact
from collab_cli.methods.reading.judge import Finding
from collab_cli.methods.reading.passages import not_found
from collab_cli.methods.reading.steps import quote_steps
from collab_cli.methods.reading.yes_or_no import yes_or_no
from collab_cli.methods.trace import Trace
from collab_cli.methods.tuning import LEAST_MATCH

_TWO_HOP_TERMS = 7
"""A question with this many content words seldom has its answer in one passage."""
_MORE = {"low": (), "normal": (2,), "high": (2, 6)}
"""How many more passages each later reading has than the first."""


def read(problem: Problem) -> Task[Trace]:
    explains = problem.may_explain and is_about_code(problem)
    if problem.long:
        with suppress(TooLongError):
            if explains:
                return (yield from explain(problem))
        return (yield from quote_steps(problem))
    short, findings = yield from _read_as_needed(problem)
    # A model that counts in a sentence leaves things out, and nothing would show it.
    with suppress(TooLongError):
        if explains and findings and not any(one.is_count for one in findings):
            return (yield from or_explained(problem, short))
    if short.abstained and problem.question.kind == "number" and any(one.may_answer for one in findings):
        worked = yield from work_out(problem, short.passages, [one.refused for one in findings])
        completions = [*short.completions, *worked.completions]
        return (worked if worked.sources else short).replace(passages=short.passages, completions=completions)
    return short


def _read_as_needed(problem: Problem) -> Task[tuple[Trace, list[Finding]]]:
    search = comparing_search if problem.purpose == "yesno" else two_hop_search
    chosen = yield from choose_passages(problem, search, 2 + max(_MORE[problem.settings.effort], default=0))
    read: list[Passage] = []
    findings: list[Finding] = []
    for passages in _readings(problem, chosen):
        if len(passages) <= len(read):
            continue
        problem.on_stage(f"Reading {len(passages)} passage{'s' * (len(passages) > 1)}")
        try:
            findings.append((yield from _read(problem, passages)))
        except TooLongError:
            if not findings:
                raise
            break
        read = passages
        if findings[-1].is_settled or _is_answered(problem, findings[-1]):
            break
    completions = [*chosen.completions, *(one for finding in findings for one in finding.completions)]
    if not findings or not _is_answered(problem, best := findings[-1]):
        return not_found(read or chosen.nearest, completions), findings
    assert best.answer
    route = "read" if len(findings) == 1 else "read more"
    trace = Trace(
        outputs=[best.answer], completions=completions, passages=read, sources=best.sources, route=route
    )
    return trace, findings


def _read(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    if problem.question.kind == "number":
        return (yield from find_fact(problem, passages))
    expected, other = (yes_or_no, find_fact) if problem.purpose == "yesno" else (find_fact, yes_or_no)
    first = yield from expected(problem, passages)
    if not first.is_other_kind:
        return first
    second = yield from other(problem, passages)
    return replace(second, completions=[*first.completions, *second.completions])


def _readings(problem: Problem, chosen: Chosen) -> Iterator[list[Passage]]:
    """Ever more passages, each time after those before, and in the end all of a few pages."""
    settings = problem.settings
    first = 2 if problem.purpose == "yesno" or _needs_two(problem.sought, chosen.best) else 1
    more = [settings.passages - first] if settings.passages else _MORE[settings.effort]
    least = _least_score(problem, chosen)
    further = [one for one in chosen.best[first:] if one.score >= least]
    # The first passages seldom settle a yes or no, and the model answers all the same.
    if problem.purpose != "yesno" or not more or are_compared(chosen.best[:first], problem.sought):
        yield chosen.best[:first]
    yield from (chosen.best[:first] + further[:count] for count in more)
    yield chosen.everything


def _is_answered(problem: Problem, finding: Finding) -> bool:
    """A model that is asked for a total gives one of its parts, but is not sure of it."""
    answer = finding.answer
    return answer is not None and (problem.purpose != "math" or (answer.probability or 0) > 0.5)


def _least_score(problem: Problem, chosen: Chosen) -> float:
    """The search score that a passage needs to be read after the first ones."""
    is_thorough = chosen.everything or problem.settings.passages or problem.settings.effort == "high"
    return 0 if is_thorough else LEAST_MATCH * max((one.score for one in chosen.best), default=0)


def _needs_two(question: str, found: Sequence[Passage]) -> bool:
    """Whether the question is long, or the second passage's title has a word of it that the first lacks."""
    if len(found) < 2:
        return True
    asked = set(terms(question))
    only_second = set(terms(found[1].title)) - set(terms(f"{found[0].title} {found[0].text}"))
    return len(asked) >= _TWO_HOP_TERMS or bool(asked & only_second)
