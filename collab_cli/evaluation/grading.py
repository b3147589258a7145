"""Methods' outputs become a question's record, scored against its gold answers."""

from collections.abc import Mapping
from statistics import fmean
from typing import TypedDict

from collab_cli.answers import score
from collab_cli.data.question import Question
from collab_cli.evaluation.records import Manifest, Record, Result
from collab_cli.methods.verdict import judge
from collab_cli.methods.work import Outcome


class _Part(TypedDict):
    """What a result keeps when it is scored again."""

    work: str
    used: int
    tokens: int
    route: str | None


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


def graded_record(question: Question, outcomes: Mapping[str, Outcome], pool: bool) -> Record:
    record = blank_record(question)
    for outcome in sorted(outcomes.values(), key=lambda outcome: len(outcome.work.outputs)):
        record.work[outcome.key] = outcome.work
    for name, outcome in outcomes.items():
        part = _Part(
            work=outcome.key, used=len(outcome.work.outputs), tokens=outcome.tokens, route=outcome.route
        )
        record.results[name] = _result(record, name, part, pool)
    return record


def rescore(record: Record, manifest: Manifest) -> Record:
    results = {
        name: _result(
            record,
            name,
            _Part(work=old.work, used=old.used, tokens=old.tokens, route=old.route),
            pool=bool(manifest.settings.get("pool", True)),
        )
        for name, old in record.results.items()
    }
    return record.model_copy(update={"results": results})


def _result(record: Record, name: str, part: _Part, pool: bool) -> Result:
    outputs = record.work[part["work"]].outputs[: part["used"]]
    verdict = judge(name, part["route"], outputs, record.kind, record.choices, pool)
    scored = verdict.predictions if name == "paraavg" else [verdict.prediction]
    scores = [score(prediction, record.answers, record.kind) for prediction in scored if record.answers]
    return Result(
        **part,
        prediction=verdict.prediction,
        confidence=verdict.confidence,
        correct=fmean(one.correct for one in scores) if scores else None,
        f1=fmean(one.f1 for one in scores) if scores else None,
        contains=fmean(one.contains for one in scores) if scores else None,
        votes=verdict.votes,
        tie=verdict.tie,
        unparsed=verdict.unparsed,
        truncated=verdict.truncated,
        forced=verdict.forced,
    )
