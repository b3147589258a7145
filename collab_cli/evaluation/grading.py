"""Methods' traces become a question's record, scored against its gold answers."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from statistics import fmean
from typing import Any

from collab_cli.answers import normalise, score
from collab_cli.answers.kinds import by_letter
from collab_cli.data.question import Question
from collab_cli.documents import Passage
from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.errors import CollabError
from collab_cli.evaluation.records import FieldMark, Manifest, Record, Result
from collab_cli.methods.prediction import predict, read_output
from collab_cli.methods.trace import Trace
from collab_cli.schemas.shape import name_of
from collab_cli.schemas.values import at, normal_form, places


def blank_record(question: Question, open_book: bool) -> Record:
    return Record(
        id=question.id,
        question=question.question,
        kind=question.kind,
        answers=list(question.answers),
        choices=list(question.choices),
        subject=question.subject,
        columns=question.columns,
        typed=question.schema is not None,
        open_book=open_book,
        gold_titles=list(question.gold_titles) if open_book else [],
    )


def graded(earlier: Record, traces: Mapping[str, Trace | Exception], pool: bool) -> Record:
    """A copy of the record with these methods' results or errors. The other methods keep theirs."""
    record = earlier.model_copy(deep=True)
    for name, trace in traces.items():
        try:
            if isinstance(trace, Exception):
                raise trace
            key = _key(record.work, trace.shared_as or name, trace)
            record.results[name] = _result(record, key, trace, trace.tokens, pool)
        except Exception as error:
            reason = str(error) if isinstance(error, CollabError) else repr(error)
            record.errors[name] = reason.encode(errors="replace").decode()
        else:
            record.work[key] = max(record.work.get(key, trace), trace, key=lambda each: len(each.outputs))
            record.errors.pop(name, None)
    record.error = None if record.results else next(iter(record.errors.values()), None)
    return record


def _key(work: dict[str, Trace], name: str, trace: Trace) -> str:
    """Where to store the trace: it shares an entry only if the outputs of one begin those of the other.

    Chains that are drawn again for a method added later can differ in a token, as the batch is another.
    """
    keys = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(key for key in keys if key not in work or _begin_alike(work[key], trace))


def _begin_alike(first: Trace, second: Trace) -> bool:
    shared = min(len(first.outputs), len(second.outputs))
    one, other = (each.replace(outputs=each.outputs[:shared]).model_dump() for each in (first, second))
    return one == other


def rescore(record: Record, manifest: Manifest) -> Record:
    results = {}
    for name, old in record.results.items():
        settings = manifest.definitions[name].settings if name in manifest.definitions else {}
        pool = bool((manifest.settings | settings).get("pool", True))
        stored = record.work[old.work]
        trace = stored.replace(outputs=stored.outputs[: old.used], route=old.route, reading=old.reading)
        results[name] = _result(record, old.work, trace, old.tokens, pool)
    return record.model_copy(update={"results": results})


def _result(record: Record, work: str, trace: Trace, tokens: int, pool: bool) -> Result:
    found = predict(trace, record.kind, record.choices, pool)
    answers = [found.prediction]
    if trace.reading == "mean" and not trace.abstained and not record.typed:
        answers = [read_output(output, "mean", record.kind, record.choices) for output in trace.outputs]
    scores = [
        score(answer, record.answers, record.kind)
        for answer in answers
        if record.answers and not record.typed
    ]
    result = Result(
        **dict(found),
        work=work,
        used=len(trace.outputs),
        tokens=tokens,
        route=trace.route,
        reading=trace.reading or "answer",
        correct=fmean(one.correct for one in scores) if scores else None,
        f1=fmean(one.f1 for one in scores) if scores else None,
        contains=fmean(one.contains for one in scores) if scores else None,
    )
    if record.typed and record.answers:
        result.fields = _marks(json.loads(record.answers[0]), trace)
        result.correct = fmean(mark.correct for mark in result.fields.values())
    elif record.open_book:
        result.retrieved = _retrieved(record, trace.passages)
        if result.correct == 1 and (golds := _quotable(record)):
            result.supported = any(_holds(source.quote, golds) for source in result.sources[:1])
    return result


def _marks(golds: dict[str, Any], trace: Trace) -> dict[str, FieldMark]:
    texts = [output.text for output in trace.outputs] if trace.reading == "mean" else [trace.value or "null"]
    given = [
        {name_of(place): at(value, place) for place in places(value)} for value in map(json.loads, texts)
    ]
    marks = {}
    for name, gold in golds.items():
        wanted, forms = normal_form(gold), [normal_form(values.get(name)) for values in given]
        marks[name] = FieldMark(
            correct=fmean(form == wanted for form in forms),
            confidence=trace.fields[name].confidence if name in trace.fields else None,
            invented=None if wanted else fmean(map(bool, forms)),
        )
    return marks


def _retrieved(record: Record, passages: Sequence[Passage]) -> bool | None:
    if record.gold_titles:
        # A passage's title can be a path of headings.
        titles = {
            _folded(title) for one in passages for title in (one.title, *one.title.split(TITLE_SEPARATOR))
        }
        return titles.issuperset(map(_folded, record.gold_titles))
    golds = _quotable(record)
    return any(_holds(f"{one.title}\n{one.text}", golds) for one in passages) if golds else None


def _folded(title: str) -> str:
    return " ".join(title.casefold().split())


def _quotable(record: Record) -> list[str]:
    """The gold answers as a document would have them: an option by its text, and a yes or no not at all."""
    options = by_letter(record.choices)
    golds = [options.get(gold, gold) for gold in record.answers]
    return [gold for gold in golds if normalise(gold, "text") not in ("yes", "no")]


def _holds(text: str, golds: Sequence[str]) -> bool:
    return score(text, golds, "text").contains
