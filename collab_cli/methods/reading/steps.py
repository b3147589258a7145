"""A question of how or why, answered in the documents' own words, so that no step can be invented.

The model only says which passage answers it. Asked to pick sentences too, it leaves out steps.
"""

from itertools import pairwise, takewhile

from collab_cli.documents import Corpus, Passage, terms
from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.documents.words import all_terms
from collab_cli.engine.request import Completion, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.choosing import choose_passages
from collab_cli.methods.reading.evidence import LIST_MARK, Match
from collab_cli.methods.reading.judge import judge_for_steps
from collab_cli.methods.reading.keeping import Judged, share_of_words, to_quote
from collab_cli.methods.reading.passages import not_found
from collab_cli.methods.trace import Output, Sentence, Trace

_PASSAGES = {"low": 2, "normal": 4, "high": 10}
_MOST_QUOTED = 3
_GAP = "\n[…]\n"


def quote_steps(problem: Problem) -> Task[Trace]:
    is_found, read, completions = yield from judge_in_turn(problem)
    if not is_found:
        return not_found(read, completions)
    trace = quoted(problem, read, completions)
    if problem.on_text:
        problem.on_text(trace.outputs[0].text)
    return trace


def quoted(problem: Problem, read: list[Passage], completions: list[Completion]) -> Trace:
    """The first of the passages that were read, as the answer."""
    assert problem.corpus
    parts = _in_context(problem.corpus, read[0])
    text = _written(parts)
    return Trace(
        outputs=[Output(text=text, finish="stop", tokens=0)],
        passages=read,
        sources=[part.source for part in parts],
        sentences=[sentence for part in parts for sentence in _sentences(part)],
        route="quoted",
        reading="whole",
        completions=completions,
    )


def judge_in_turn(problem: Problem) -> Task[tuple[bool, list[Passage], list[Completion]]]:
    """Whether a passage answers it; those that were read, the best first; and the work that this took.

    They are read one by one until the model is sure of one.
    """
    chosen = yield from choose_passages(problem, Corpus.search, _PASSAGES[problem.settings.effort])
    judged: dict[Passage, Judged] = {}
    completions = list(chosen.completions)
    for number, passage in enumerate(chosen.everything or chosen.best, 1):
        problem.on_stage(f"Reading passage {number}")
        verdict = yield from judge_for_steps(problem, passage)
        completions += verdict.completions
        judged[passage] = Judged(verdict.said, share_of_words(problem, [passage]), verdict.leaning)
        if judged[passage].is_sure:
            break
    best = to_quote(judged)
    return bool(best), list(dict.fromkeys([*best, *judged])) or chosen.nearest, completions


def _in_context(corpus: Corpus, passage: Passage) -> list[Match]:
    """A section's first sentence says where its steps apply, and they may go on in its next passage."""
    section = corpus.section(passage)
    place, has_heading = section.index(passage), TITLE_SEPARATOR in passage.title
    end = place + 1 + has_heading
    rest_of_list = takewhile(lambda one: LIST_MARK.match(one.text), section[end:])
    parts = [Match(one, (0, len(one.text))) for one in [*section[place:end], *rest_of_list][:_MOST_QUOTED]]
    if place and has_heading:
        opening = _opening(section[0])
        # A table's header is in the title already.
        return parts if opening.text.startswith("|") else [opening, *parts]
    return parts


def _opening(passage: Passage) -> Match:
    """Its first sentence that does not just repeat the title."""
    sentences = [Match(passage, span) for span in passage.spans()]
    title = set(terms(passage.title))
    return next((one for one in sentences if set(terms(one.text)) - title), sentences[0])


def _written(parts: list[Match]) -> str:
    """A mark shows where text was left out."""
    text = parts[0].text
    for before, part in pairwise(parts):
        runs_on = before.span == (0, len(before.passage.text))
        text += ("\n" if runs_on else _GAP) + part.text
    return text


def _sentences(part: Match) -> list[Sentence]:
    passage, (start, end) = part
    spans = (span for span in passage.spans() if start <= span[0] < end)
    found = (Match(passage, span) for span in spans)
    return [
        Sentence(text=match.text, supported=True, source=match.source)
        for match in found
        if all_terms(match.text)
    ]
