"""The results of an evaluation, from Python. Reading them needs no model."""

from os import PathLike
from pathlib import Path
from typing import Any

from collab_cli.analysis import runs
from collab_cli.analysis.scores import Row, natural
from collab_cli.report.build import build_report

_RESULT_FIELDS = ("prediction", "correct", "confidence", "route", "tokens", "f1", "contains")
_OUTPUT_COUNTS = ("tie", "unparsed", "truncated", "forced")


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
        questions = sorted(self._run.read(Row), key=lambda question: (natural(question.id), question.id))
        columns = list(dict.fromkeys(name for question in questions for name in question.columns))
        return [
            _row(question, method, columns)
            for question in questions
            for method in self._run.manifest.methods
            if method in question.results or question.error is not None
        ]


def load_run(folder: str | PathLike[str]) -> Run:
    """Open what `collab eval` or `Collab.evaluate` wrote. A folder of shards opens as one run."""
    return Run(folder)


def _row(question: Row, method: str, columns: list[str]) -> dict[str, Any]:
    result = question.results.get(method)
    return {
        "id": question.id,
        "question": question.question,
        "kind": question.kind,
        "subject": question.subject,
        "gold": " | ".join(question.answers) or None,
        "method": method,
        **{name: getattr(result, name) if result else None for name in _RESULT_FIELDS + _OUTPUT_COUNTS},
        "error": None if result else question.error,
        **{f"columns.{name}": question.columns.get(name) for name in columns},
    }
