"""The tables of `eval` runs, each narrow enough for 80 columns."""

from collections.abc import Callable, Iterable
from statistics import median
from textwrap import shorten

from collab_cli.analysis.baselines import Against
from collab_cli.analysis.scores import Confusion, Scores
from collab_cli.analysis.statistics import Difference
from collab_cli.analysis.summary import Figures, Group, Outline, SplitCheck, Summary
from collab_cli.answers import letter
from collab_cli.report.layout import UNDEFINED, Table, change_span, counted, decimal, percent, points, span

STARRED = "In brackets: points against the method's baseline; * marks a distinguishable difference."
_LONGEST_LABEL = 24
_NO_ANSWER = "(no answer)"
_TESTS = {"mcnemar": "the exact McNemar test", "bootstrap": "a paired bootstrap"}


def facts(summary: Outline, scores: Scores) -> list[str]:
    counts = [f"{summary.scored:,} scored"]
    if (unscored := summary.n - summary.scored - scores.unanswered) > 0:
        counts.append(f"{unscored:,} with no gold answer")
    if scores.unanswered:
        counts.append(f"{scores.unanswered:,} failed and left out of every figure")
    if (partly := summary.failed - scores.unanswered) > 0:
        counts.append(f"{partly:,} left out for a method that failed")
    usage = summary.usage
    lines = [
        f"{counted(summary.n, 'question')}: {', '.join(counts)}.",
        f"Computed {usage.prompt_tokens:,} prompt tokens and generated {usage.generated_tokens:,} "
        f"in {usage.seconds:,.1f} s.",
    ]
    return lines + failures(scores)


def failures(scores: Scores) -> list[str]:
    """The commonest errors, each with the first question that had it."""
    questions: dict[str, list[str]] = {}
    for question, errors in scores.errors.items():
        for error in error_lines(errors, len(scores.methods)):
            questions.setdefault(error, []).append(question)
    return [
        f"Failed: {min(ids)}{f' and {len(ids) - 1:,} more' * (len(ids) > 1)}: {shorten(error, 300)}"
        for error, ids in sorted(questions.items(), key=lambda pair: (-len(pair[1]), min(pair[1])))[:3]
    ]


def error_lines(errors: dict[str, str], methods: int) -> list[str]:
    """One question's errors, each after the names of its methods unless all the run's had it."""
    names = {error: [name for name in errors if errors[name] == error] for error in errors.values()}
    return [f"{', '.join(its)}: " * (len(its) < methods) + error for error, its in names.items()]


def comparison_facts(summary: Summary) -> list[str]:
    if not (other := summary.against):
        return []
    lines = [
        f"Compared with {other.folders[0]} ({other.model} on {other.data}"
        f"{'' if other.complete else ', incomplete'}), on the {counted(other.shared, 'question')} in both."
    ]
    if other.shared < max(summary.n, other.n):
        lines.append(
            f"Not compared: {summary.n - other.shared:,} only here, {other.n - other.shared:,} only there."
        )
    if alone := [name for name in summary.methods if name not in other.methods]:
        lines.append(f"That run has no {', '.join(alone)}.")
    return lines


def tables(summary: Summary) -> list[Table]:
    found = [
        _accuracy(summary),
        *_pairs(summary.against),
        _differences(summary),
        *_confusion(summary.confusion),
        _fields(summary),
        _documents(summary),
        _confidence(summary),
        _outputs(summary),
    ]
    if summary.halves and len(summary.halves) > 1:
        found += _halves({"all": summary, **summary.halves}, summary.split)
    if summary.by and summary.groups:
        found.append(_breakdown(summary.by, summary.groups, changes=bool(summary.against)))
    return [table for table in found if table.rows]


def _own_count(figures: Figures, group: Group) -> str:
    return f" (n={figures.scored:,})" * (figures.scored != group.scored)


def _plain(figures: Figures, group: Group) -> str:
    return percent(figures.accuracy) + _own_count(figures, group)


def with_change(figures: Figures, group: Group) -> str:
    """Accuracy and its difference in one cell, as the papers print them."""
    versus = figures.versus
    change = f" ({points(versus.delta)}{'*' * versus.distinguishable})" if versus else ""
    return percent(figures.accuracy) + change + _own_count(figures, group)


def _accuracy(summary: Summary) -> Table:
    header = ["method", "accuracy", "95% interval", "F1", "contains", "tokens/question"]
    rows = [
        [name, percent(m.accuracy), span(m.ci95), percent(m.f1), percent(m.contains), _cost(m)]
        for name, m in summary.methods.items()
    ]
    table = Table("Accuracy (%)", header, rows if summary.n else [])
    note = "The methods were scored on different questions, so their accuracies cannot simply be compared."
    return _with_counts(table, [m.scored for m in summary.methods.values()], summary.scored, note)


def _with_counts(table: Table, counts: list[int], usual: int, note: str) -> Table:
    """The table with a column of each row's number of questions, unless all have the usual number."""
    if not table.rows or set(counts) == {usual}:
        return table
    rows = [[name, f"{count:,}", *cells] for (name, *cells), count in zip(table.rows, counts, strict=True)]
    return Table(table.title, [table.header[0], "n", *table.header[1:]], rows, f"{table.note} {note}".strip())


def _pairs(other: Against | None) -> list[Table]:
    if not other:
        return []
    rows = [
        [
            _versus(name, pair.baseline),
            f"{pair.paired:,}",
            percent(pair.accuracy),
            percent(pair.baseline_accuracy),
        ]
        for name, pair in other.methods.items()
    ]
    header = ["method", "n", "this run", "other run"]
    return [Table("Accuracy (%) on the questions that both runs scored", header, rows)]


def _versus(method: str, baseline: str) -> str:
    return method if method == baseline else f"{method} vs {baseline}"


def _cost(figures: Figures) -> str:
    return UNDEFINED if figures.tokens_per_question is None else f"{figures.tokens_per_question:,.0f}"


def _differences(summary: Summary) -> Table:
    compared = {name: m.versus for name, m in summary.methods.items() if m.versus}
    header = ["method", "change", "95% interval", "p", "fixed", "broken", "verdict"]
    rows = [
        [
            _versus(name, v.baseline),
            points(v.delta),
            change_span(v.ci95),
            "<0.001" if v.p < 0.001 else f"{v.p:.3f}",
            f"{v.fixed:,}",
            f"{v.broken:,}",
            _verdict(v),
        ]
        for name, v in compared.items()
    ]
    note = tests_used(compared.items())
    title = f"Against {summary.against.folders[0] if summary.against else 'the baseline'} (points)"
    counts, both = [v.paired for v in compared.values()], "n counts the questions that both scored."
    return _with_counts(Table(title, header, rows, note), counts, summary.scored, both)


def tests_used(differences: Iterable[tuple[str, Difference]]) -> str:
    """A sentence on which test gave the p of each named difference."""
    names: dict[str, list[str]] = {}
    for name, difference in differences:
        names.setdefault(_TESTS[difference.test], []).append(name)
    uses = [test + f" for {', '.join(its)}" * (len(names) > 1) for test, its in names.items()]
    return f"p and the interval are from {', and from '.join(uses)}." if uses else ""


def _verdict(versus: Difference) -> str:
    if not versus.distinguishable:
        return "not distinguishable"
    return "better" if versus.delta > 0 else "worse"


def _confusion(confusion: Confusion | None) -> list[Table]:
    if not confusion:
        return []
    labels = [
        label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}…" for label in confusion.labels
    ]
    if len(set(labels)) < len(labels):
        labels = [f"{letter(index)}. {label}" for index, label in enumerate(labels)]
    table = _recalls if confusion.is_large else _matrix
    return [table(name, labels, counts) for name, counts in confusion.methods.items()]


def _matrix(method: str, labels: list[str], counts: list[list[int]]) -> Table:
    rows = [
        [label, *(f"{count:,}" for count in row), percent(row[index] / sum(row) if any(row) else None)]
        for index, (label, row) in enumerate(zip(labels, counts, strict=True))
    ]
    title = f"Confusion of {method}: a row for each gold label, a column for each answer"
    return Table(title, ["gold", *labels, _NO_ANSWER, "recall (%)"], rows)


def _recalls(method: str, labels: list[str], counts: list[list[int]]) -> Table:
    rows, answers = [], [*labels, _NO_ANSWER]
    for gold, row in enumerate(counts):
        if any(row):
            mistake = max((given for given in range(len(row)) if given != gold), key=row.__getitem__)
            shown = f"{answers[mistake]} ({row[mistake]:,})" if row[mistake] else UNDEFINED
            rows.append([labels[gold], shown, f"{sum(row):,}", percent(row[gold] / sum(row))])
    title = f"Confusion of {method}: a row for each gold label"
    return Table(title, ["gold", "commonest mistake", "n", "recall (%)"], rows, labels=2)


def _fields(summary: Summary) -> Table:
    methods = summary.methods.values()
    names = dict.fromkeys(name for m in methods for name in m.fields or ())
    rows = [[name, *(percent((m.fields or {}).get(name)) for m in methods)] for name in names]
    if any(m.invented is not None for m in methods):
        rows.append(["(empty, but given a value)", *(percent(m.invented) for m in methods)])
    return Table("Accuracy (%) by field", ["field", *summary.methods], rows)


def _documents(summary: Summary) -> Table:
    rows = [
        [name, percent(m.search_recall), percent(m.quote_support), percent(m.abstained)]
        for name, m in summary.methods.items()
        if summary.settings.get("documents") and m.answered
    ]
    note = (
        "Search recall: the passages read had the answer. Quote support: a right answer's first quote holds "
        "it. An abstention counts as not right."
    )
    return Table("Documents (%)", ["method", "search recall", "quote support", "abstained"], rows, note)


def _confidence(summary: Summary) -> Table:
    rows = [
        [name, decimal(m.pearson), decimal(m.auroc), decimal(m.ece)]
        for name, m in summary.methods.items()
        if m.ece is not None
    ]
    return Table("Confidence against correctness", ["method", "Pearson", "AUROC", "calibration error"], rows)


def _outputs(summary: Summary) -> Table:
    columns = {"unparsed": "unparsed", "truncated": "truncated", "forced": "forced", "ties": "tied votes"}
    for rare in ("thoughts_cut", "failed"):
        if any(getattr(m, rare) for m in summary.methods.values()):
            columns[rare] = rare.replace("_", " ")
    columns["tokens"] = "tokens"
    rows = [[name, *(f"{getattr(m, field):,}" for field in columns)] for name, m in summary.methods.items()]
    header = ["method", *columns.values()]
    counts = [m.answered for m in summary.methods.values()]
    return _with_counts(
        Table("Outputs", header, rows if summary.n else []), counts, max(counts, default=0), ""
    )


def _halves(groups: dict[str, Group], split: SplitCheck | None) -> list[Table]:
    def rows(cell: Callable[[Figures, Group], str]) -> list[list[str]]:
        return [
            [name, *(cell(g.methods[name], g) for g in groups.values())] for name in groups["all"].methods
        ]

    header = ["method", *(f"{name.title()} ({group.scored:,})" for name, group in groups.items())]
    correlations = [row for row in rows(lambda m, _: decimal(m.pearson)) if set(row[1:]) != {UNDEFINED}]
    note = f"{STARRED} The halves are a reconstruction of the paper's split."
    if split:
        size = median(subject.n for subject in split.subjects.values())
        note += (
            f" The gain of cot over direct separates them with AUC {split.auc:.2f}"
            f" ({len(split.subjects)} subjects; median questions a subject: {size:g})."
        )
    return [
        Table("MMLU halves: accuracy (%)", header, rows(with_change), note),
        Table("MMLU halves: Pearson correlation of confidence", header, correlations),
    ]


def _breakdown(label: str, groups: dict[str, Group], *, changes: bool) -> Table:
    cell = with_change if changes else _plain
    header = [label, "n", *next(iter(groups.values())).methods]
    rows = [
        [value or "(none)", f"{group.scored:,}", *(cell(m, group) for m in group.methods.values())]
        for value, group in groups.items()
    ]
    return Table(f"Accuracy (%) by {label}", header, rows, STARRED * changes)
