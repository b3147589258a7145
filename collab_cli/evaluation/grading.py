"""Methods' outputs become a question's record, scored against its gold answers."""

from collections.abc import Mapping
from statistics import fmean

from collab_cli.answers import score
from collab_cli.data.question import Question
from collab_cli.evaluation.records import Manifest, Record, Result
from collab_cli.methods.auto import VOTING_ROUTE
from collab_cli.methods.prediction import predict, read_output
from collab_cli.methods.registry import BUILT_IN
from collab_cli.methods.trace import Reading, Trace


def blank_record(question: Question) -> Record:
    return Record(
        id=question.id,
        question=question.question,
        kind=question.kind,
        answers=list(question.answers),
        choices=list(question.choices),
        subject=question.subject,
        columns=question.columns,
    )


def graded_record(question: Question, traces: Mapping[str, Trace], pool: bool) -> Record:
    record = blank_record(question)
    for name, trace in sorted(traces.items(), key=lambda pair: len(pair[1].outputs)):
        record.work[trace.shared_as or name] = trace
    for name, trace in traces.items():
        record.results[name] = _result(record, trace.shared_as or name, trace, trace.tokens, pool)
    return record


def rescore(record: Record, manifest: Manifest) -> Record:
    results, pool = {}, bool(manifest.settings.get("pool", True))
    for name, old in record.results.items():
        stored = record.work[old.work]
        trace = stored.but(outputs=stored.outputs[: old.used], route=old.route, reading=_reading(name, old))
        results[name] = _result(record, old.work, trace, old.tokens, pool)
    return record.model_copy(update={"results": results})


def _reading(name: str, result: Result) -> Reading | None:
    """Format 1 did not store it."""
    method = BUILT_IN.get(name.partition("@")[0])
    return result.reading or ("vote" if result.route == VOTING_ROUTE else method.reading if method else None)


def _result(record: Record, work: str, trace: Trace, tokens: int, pool: bool) -> Result:
    found = predict(trace, record.kind, record.choices, pool)
    answers = [found.prediction]
    if trace.reading == "mean":
        answers = [read_output(output, "mean", record.kind, record.choices) for output in trace.outputs]
    scores = [score(answer, record.answers, record.kind) for answer in answers if record.answers]
    return Result(
        **dict(found),
        work=work,
        used=len(trace.outputs),
        tokens=tokens,
        route=trace.route,
        reading=trace.reading,
        correct=fmean(one.correct for one in scores) if scores else None,
        f1=fmean(one.f1 for one in scores) if scores else None,
        contains=fmean(one.contains for one in scores) if scores else None,
    )
