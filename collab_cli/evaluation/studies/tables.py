"""A study's figures as tables, each narrow enough for 80 columns, and as rows for CSV."""

from collections.abc import Iterator

from collab_cli.evaluation.report.parts import UNDEFINED, Table, counted, percent, points, span
from collab_cli.evaluation.report.summary import Versus
from collab_cli.evaluation.studies.figures import Bin, Quality, Quintile, Step, StudySummary

UNITS = {"lexical": "Jaccard distance", "syntactic": "tree edits", "semantic": "embedding distance"}
_BIN_HEADER = ["sets", "questions", "fused", "95% interval", "alone", "gain"]
_STAR = "* marks a distinguishable difference."


def facts(summary: StudySummary) -> list[str]:
    size = summary.settings.get("set_size")
    short = summary.scored - (summary.quality.questions if summary.quality else 0)
    if not (size and short):
        return []
    return [f"Left out of the sets of {size}: {counted(short, 'question')} with fewer wordings than that."]


def tables(summary: StudySummary) -> Iterator[Table]:
    if summary.quantity:
        yield _quantity(summary.quantity)
    if summary.quality:
        yield _quality(summary.quality)
    for measure, quintiles in (summary.diversity or {}).items():
        yield _diversity(measure, quintiles)


def _quantity(steps: list[Step]) -> Table:
    header = ["paraphrases", "questions", "accuracy", "95% interval", "change", "95% interval"]
    rows = [
        [str(s.paraphrases), f"{s.questions:,}", percent(s.accuracy), span(s.ci95), *_change(s.versus)]
        for s in steps
    ]
    note = f"Change: points against the question alone; {_STAR}"
    if steps[-1].questions < steps[0].questions:
        note += " A question with fewer paraphrases is in every row's accuracy, with all that it has."
    return Table("Quantity: accuracy (%) by paraphrases added to the question", header, rows, note)


def _change(versus: Versus | None) -> list[str]:
    if not versus:
        return [UNDEFINED, UNDEFINED]
    return [points(versus.delta) + "*" * versus.distinguishable, span(versus.ci95, points)]


def _quality(quality: Quality) -> Table:
    rows = [[f"{level.right_alone} of {quality.set_size}", *_cells(level)] for level in quality.levels]
    change, interval = _change(quality.versus)
    return Table(
        "Quality: accuracy (%) by the wordings of a set that are right alone",
        ["right alone", *_BIN_HEADER],
        [*rows, ["all", *_cells(quality)[:-1], change]],
        "Alone: the wordings' mean accuracy by themselves, which is the linear expectation. "
        f"The 95% interval of the gain over all sets is {interval}; {_STAR}",
    )


def _diversity(measure: str, quintiles: list[Quintile]) -> Table:
    rows = [[str(q.quintile), span(q.range, "{:.3g}".format), *_cells(q)] for q in quintiles]
    title = f"{measure.capitalize()} diversity: accuracy (%) by quintile of mean {UNITS[measure]}"
    return Table(title, ["quintile", "range", *_BIN_HEADER], rows)


def _cells(found: Bin) -> list[str]:
    counts = [f"{found.sets:,}", f"{found.questions:,}"]
    gain = points(found.accuracy - found.alone)
    return [*counts, percent(found.accuracy), span(found.ci95), percent(found.alone), gain]


def csv_rows(summary: StudySummary) -> Iterator[dict[str, object]]:
    for step in summary.quantity or ():
        yield _row("quantity", step.paraphrases, step)
    if quality := summary.quality:
        yield from (_row("quality", level.right_alone, level) for level in quality.levels)
        yield _row("quality", "all", quality)
    for measure, quintiles in (summary.diversity or {}).items():
        for q in quintiles:
            yield _row(measure, q.quintile, q) | {"range_low": q.range[0], "range_high": q.range[1]}


def _row(study: str, level: object, found: Step | Bin) -> dict[str, object]:
    low, high = found.ci95 or (None, None)
    row = {"study": study, "level": level} | found.model_dump(include=set(Bin.model_fields) - {"ci95"})
    row |= {"ci95_low": low, "ci95_high": high}
    if isinstance(found, Step | Quality) and found.versus:
        row |= found.versus.model_dump(include={"baseline", "delta", "p"})
    return row
