"""A report as one page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from collab_cli.analysis.runs import StoredRun
from collab_cli.analysis.summary import Summary
from collab_cli.answers.kinds import by_letter
from collab_cli.evaluation.records import Record, Result
from collab_cli.methods.trace import Output, Trace
from collab_cli.report.exports import without_overrides
from collab_cli.report.layout import Plot, Report, Section, cite
from collab_cli.report.plots import image
from collab_cli.report.tables import error_lines
from collab_cli.version import __version__

MOST_QUESTIONS = 15_000
"""On one page, over all its runs. MMLU has 14,042."""
_OUTPUT_CHARACTERS = 600 * MOST_QUESTIONS
_SHORTEST_EXCERPT = 40
_LONGEST_TEXT = 4_000
_MOST_SOURCES = 3
_MOST_OPTIONS = 26


def as_html(report: Report) -> str:
    def questions(section: Section) -> object:
        if not isinstance(section.summary, Summary):
            return None
        return listing(section.run, section.summary, len(report.sections), report.against)

    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    template = environment.get_template("report.html")
    return without_overrides(
        template.render(report=report, questions=questions, address=_address, version=__version__)
    )


def _address(plot: Plot) -> str:
    """As an image, an SVG can neither run script nor clash with another's ids."""
    return "data:image/svg+xml;base64," + b64encode(image(plot, "svg")).decode()


def listing(
    run: StoredRun, summary: Summary, runs_on_page: int, against: StoredRun | None = None
) -> dict[str, Any]:
    """The questions as the page lists them, kept to a size that a browser opens at once."""
    baselines = {name: m.versus.baseline for name, m in summary.methods.items() if m.versus}
    chosen = _choose(run, against or run, baselines, MOST_QUESTIONS // runs_on_page)
    room = _OUTPUT_CHARACTERS // runs_on_page // max(len(chosen), 1)
    questions = {
        record.id: _question(record, run.manifest.methods, room)
        for record in run.records()
        if record.id in chosen
    }
    if against:
        columns = {name: f"{name} (other run)" for name in baselines.values()}
        baselines = {name: columns[baseline] for name, baseline in baselines.items()}
        for row in (row for row in against.records() if row.id in questions):
            theirs = {columns[name]: _result(row.results[name]) for name in columns if name in row.results}
            questions[row.id]["results"] |= theirs
    return {
        "methods": list(dict.fromkeys([*summary.methods, *baselines.values()])),
        "baselines": baselines,
        "total": summary.n,
        "questions": list(questions.values()),
    }


def _choose(run: StoredRun, other: StoredRun, baselines: dict[str, str], most: int) -> set[str]:
    """Failed questions first, then those that a method changed, then a random sample of the rest."""
    scores = run.scores
    changed = np.zeros(len(scores.ids), dtype=bool)
    for name, baseline in baselines.items():
        changed |= np.abs(scores.methods[name]["correct"] - other.scores.correct(baseline, scores.ids)) > 0
    failed = np.array([name in scores.errors for name in scores.ids], dtype=bool)
    order = np.lexsort((np.random.default_rng(0).random(len(scores.ids)), ~changed, ~failed))
    return {scores.ids[row] for row in order[:most]}


def _question(record: Record, methods: list[str], room: int) -> dict[str, Any]:
    share = room // max(sum(len(work.outputs) for work in record.work.values()), 1)
    works = record.work.values()
    return {
        "id": record.id,
        "question": _excerpt(record.question),
        "choices": _options(record),
        "answers": record.answers,
        "subject": record.subject,
        "error": "; ".join(error_lines(record.failures(methods), len(methods))) or None,
        "results": {name: _result(result) for name, result in record.results.items()},
        # Methods that share their wordings each store them.
        "wordings": list(dict.fromkeys(_excerpt(each.text) for work in works for each in work.wordings)),
        "rejected": list(dict.fromkeys(line for work in works for line in _rejections(work))),
        "outputs": {
            name: [_output(output, share) for output in work.outputs]
            for name, work in record.work.items()
            if share >= _SHORTEST_EXCERPT
        },
    }


def _options(record: Record) -> list[str]:
    """Of a long list of labels, only those that are right or got a vote."""
    options = by_letter(record.choices)
    if len(options) > _MOST_OPTIONS:
        given = [each for result in record.results.values() for each in (result.prediction, *result.votes)]
        named = {*record.answers, *given}
        options = {own: text for own, text in options.items() if own in named}
    return [f"{own}. {_excerpt(text)}" for own, text in options.items()]


def _result(result: Result) -> list[object]:
    return [
        result.prediction and _excerpt(result.prediction, 200),
        result.correct,
        None if result.confidence is None else round(result.confidence, 3),
        [[_excerpt(answer, 200), count] for answer, count in result.votes.items()],
        result.route,
        [_excerpt(cite(source), 400) for source in result.sources[:_MOST_SOURCES]],
        result.abstained,
    ]


def _rejections(work: Trace) -> Iterator[str]:
    return (f"{_excerpt(each.text, 300)} [{each.reason}]" for each in work.rejected)


def _output(output: Output, share: int) -> str:
    thought = f"[thought: {output.thought}] " if output.thought else ""
    cut = " [hit the token limit]" * (output.finish == "length") + " [thought cut short]" * output.thought_cut
    forced = f" [forced answer: {output.forced}]" if output.forced else ""
    return _excerpt(thought + output.text, share) + cut + forced


def _excerpt(text: str, most: int = _LONGEST_TEXT) -> str:
    """Both ends, as a chain's answer comes last."""
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-(most // 2) :]}"
