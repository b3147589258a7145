"""The results of an evaluation, from Python. Reading them needs no model."""

from os import PathLike
from pathlib import Path
from typing import Any

from collab_cli.analysis import runs
from collab_cli.analysis.scores import natural
from collab_cli.evaluation.records import Record
from collab_cli.report.build import build_report
from collab_cli.report.layout import cite

_RESULT_FIELDS = ("prediction", "correct", "confidence", "route", "tokens", "f1", "contains")
_OUTPUT_COUNTS = ("tie", "unparsed", "truncated", "forced", "thoughts_cut")
_READING = ("abstained", "retrieved", "supported")


class Run:
    """A run folder, or the shards of one run. `load_run` and `Collab.evaluate` return one."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self._run = runs.only_run(runs.load_runs([self.folder]))

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def summary(
        self,
        *,
        baseline: str | None = None,
        by: str | None = None,
        against: "Run | str | PathLike[str] | None" = None,
    ) -> dict[str, Any]:
        """What `collab report --json` prints. Each argument is the flag of the same name."""
        if against is not None and not isinstance(against, Run):
            against = Run(against)
        return build_report([self._run], baseline, by, against._run if against else None).as_json()

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each question and method, in order of id. All have the same keys.

        A method that failed on a question has a row with an `error` and None for each figure.
        """
        methods, rows = self._run.manifest.methods, []
        columns: dict[str, None] = {}
        for record in self._run.records():
            errors = record.failures(methods)
            rows += [
                _row(record, name, errors.get(name)) for name in methods if name in record.results | errors
            ]
            columns |= dict.fromkeys(f"columns.{name}" for name in record.columns)
        rows = [row | {name: row.get(name) for name in columns} for row in rows]
        return sorted(rows, key=lambda row: (natural(row["id"]), row["id"]))


def load_run(folder: str | PathLike[str]) -> Run:
    """Open what `collab eval` or `Collab.evaluate` wrote. A folder of shards opens as one run."""
    return Run(folder)


def _row(question: Record, method: str, error: str | None) -> dict[str, Any]:
    result = question.results.get(method)
    return {
        "id": question.id,
        "question": question.question,
        "kind": question.kind,
        "subject": question.subject,
        "gold": " | ".join(question.answers) or None,
        "method": method,
        **{
            name: getattr(result, name) if result else None
            for name in _RESULT_FIELDS + _OUTPUT_COUNTS + _READING
        },
        "sources": "\n".join(map(cite, result.sources if result else ())) or None,
        "error": error,
        **{f"columns.{name}": value for name, value in question.columns.items()},
    }
