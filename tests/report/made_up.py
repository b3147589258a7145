"""Runs that no model wrote, for the tests of folders, reports and calibration."""

from collab_cli.evaluation.folder import open_run
from collab_cli.evaluation.records import Manifest, Record, Result, Source
from collab_cli.methods.trace import Output, Trace
from collab_cli.usage import Usage


def manifest(**changes):
    fields = {
        "models": [Source(name="tiny", sha256="a" * 64)],
        "data": Source(name="facts.csv", sha256="d" * 64),
        "questions": 4,
        "methods": ["origin", "collab"],
        "settings": {"shots": 5, "seed": 0},
        "prompts": {"answer": "p" * 64},
        "versions": {"collab": "0.1.0"},
        "device": "cpu",
    }
    return Manifest(**fields | changes)


def result(correct, confidence=0.5, **changes):
    fields = {
        "work": "main",
        "used": 1,
        "prediction": "Paris" if correct else "Lyon",
        "confidence": confidence,
        "correct": correct,
        "f1": correct,
        "contains": correct,
        "tokens": 10,
    }
    return Result(**fields | changes)


def record(number, results=None, **changes):
    """`results` maps a method to a Result, or just to whether it was right."""
    results = {"origin": 0, "collab": 1} if results is None else results
    fields = {
        "id": f"q{number}",
        "question": f"Question {number}?",
        "kind": "text",
        "answers": ["Paris"],
        "work": {"main": Trace(outputs=[Output(text="Paris", finish="stop", tokens=2)])},
        "results": {name: r if isinstance(r, Result) else result(r) for name, r in results.items()},
        "usage": Usage(prompt_tokens=8, generated_tokens=2, decode_calls=1, seconds=0.5),
    }
    return Record(**fields | changes)


def write_run(path, records, **changes):
    records = list(records)
    methods = next((list(r.results) for r in records if r.results), ["origin", "collab"])
    with open_run(path, manifest(**{"questions": len(records), "methods": methods} | changes)) as run:
        for each in records:
            run.append(each)
    return path
