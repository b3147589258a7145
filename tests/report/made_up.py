"""Runs that no model wrote, for the tests of folders, reports and calibration."""

from collab_cli.evaluation import upgrade
from collab_cli.evaluation.records import Fingerprint, Manifest, Record, Result
from collab_cli.methods.trace import Output, Trace
from collab_cli.stored import write_json, write_whole
from collab_cli.usage import Usage


def manifest(**changes):
    fields = {
        "models": [Fingerprint(name="tiny", sha256="a" * 64)],
        "data": Fingerprint(name="facts.csv", sha256="d" * 64),
        "questions": 4,
        "methods": ["origin", "collab"],
        "settings": {"shots": 5, "seed": 0},
        "prompts": {"answer": "p" * 64},
        "versions": {"collab": "0.1.0"},
        "device": "cpu",
    }
    fields |= changes
    # As in format 1, each method's definition follows from its name.
    named = upgrade._OldManifest(**fields)
    return Manifest(
        **fields | {"definitions": {name: upgrade._definition(name, named) for name in named.methods}}
    )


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
        "reading": "answer" if correct in (0, 1, None) else "mean",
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
    write_json(path / "run.json", manifest(**{"questions": len(records), "methods": methods} | changes))
    write_whole(path / "records.jsonl", *(each.model_dump_json().encode() + b"\n" for each in records))
    return path
