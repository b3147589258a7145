"""`auto` for a short answer from documents: read the fewest passages that settle it, if any do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from collab_cli.documents import Corpus, Passage, terms, two_hop_search
from collab_cli.engine.request import Task, TooLongError
from collab_cli.methods.auto.sums import work_out
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.choosing import Chosen, choose_passages
from collab_cli.methods.reading.fact import find_fact
from collab_cli.methods.reading.judge import Finding
from collab_cli.methods.reading.passages import not_found
from collab_cli.methods.reading.yes_or_no import yes_or_no
from collab_cli.methods.trace import Trace
from collab_cli.methods.tuning import LEAST_MATCH, RIVAL_MATCH

_TWO_HOP_TERMS = 7
"""A question with this many content words seldom has its answer in one passage."""
_MORE = {"low": (0,), "normal": (0, 2), "high": (0, 2, 6)}
"""How many more passages each reading has than the first."""


def read_as_needed(problem: Problem) -> Task[Trace]:
    search = Corpus.search if problem.purpose == "yesno" else two_hop_search
    chosen = yield from choose_passages(problem, search, 2 + _MORE[problem.settings.effort][-1])
    read: list[Passage] = []
    findings: list[Finding] = []
    for passages in _readings(problem, chosen):
        if read:
            least = _least_match(problem, chosen, findings) * read[0].score
            passages = list(dict.fromkeys([*read, *(one for one in passages if one.score >= least)]))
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
        if findings[-1].is_settled:
            break
    completions = [*chosen.completions, *(one for finding in findings for one in finding.completions)]
    best = max(findings, key=lambda finding: finding.confidence, default=None)
    # A model that is asked for a total gives one of its parts, but is not sure of it.
    if best and best.answer and (problem.purpose != "math" or best.confidence > 0.5):
        route = "read" if len(findings) == 1 else "read more"
        return Trace(
            outputs=[best.answer], completions=completions, passages=read, sources=best.sources, route=route
        )
    if problem.question.kind == "number" and any(finding.may_answer for finding in findings):
        trace = yield from work_out(problem, read, [finding.refused for finding in findings])
        completions += trace.completions
        if trace.sources:
            return trace.replace(passages=read, completions=completions)
    return not_found(read or chosen.nearest, completions)


def _read(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    expected, other = (yes_or_no, find_fact) if problem.purpose == "yesno" else (find_fact, yes_or_no)
    first = yield from expected(problem, passages)
    if not first.is_other_kind:
        return first
    second = yield from other(problem, passages)
    return replace(second, completions=[*first.completions, *second.completions])


def _readings(problem: Problem, chosen: Chosen) -> Iterator[list[Passage]]:
    """Ever more passages, and in the end all of a few pages."""
    settings = problem.settings
    first = 2 if problem.purpose == "yesno" or _needs_two(problem.sought, chosen.best) else 1
    more = _MORE[settings.effort]
    counts = [first, settings.passages] if settings.passages else [first + extra for extra in more]
    yield from (chosen.best[:count] for count in counts)
    yield chosen.everything


def _least_match(problem: Problem, chosen: Chosen, findings: Sequence[Finding]) -> float:
    """The share of the first passage's search score that another needs, if it is to be read too."""
    if any(finding.answer and finding.may_answer for finding in findings):
        return RIVAL_MATCH
    is_thorough = chosen.everything or problem.settings.passages or problem.settings.effort == "high"
    return 0 if is_thorough else LEAST_MATCH


def _needs_two(question: str, found: Sequence[Passage]) -> bool:
    """Whether the question is long, or the second passage's title has a word of it that the first lacks."""
    if len(found) < 2:
        return True
    asked = set(terms(question))
    only_second = set(terms(found[1].title)) - set(terms(f"{found[0].title} {found[0].text}"))
    return len(asked) >= _TWO_HOP_TERMS or bool(asked & only_second)
