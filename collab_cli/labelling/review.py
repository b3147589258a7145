"""What checked rows teach: better findings, how often those are right, and which rows to review."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy import stats

from collab_cli.labelling.checked import Checked, Values
from collab_cli.labelling.fields import Field, Finding, Findings, rounded, row_confidence, shown
from collab_cli.labelling.learning import Choice, Example, Learned
from collab_cli.labelling.precision import fewest_rows, find_threshold, rows_needed
from collab_cli.labelling.store import Store
from collab_cli.labelling.summary import CheckedSummary, Mistake
from collab_cli.notices import notify
from collab_cli.tables.table import listing

_MISTAKES_SHOWN = 10


class Case(NamedTuple):
    text: str
    values: Values | None
    """None for a row of the sample that the user left out."""


class Lessons:
    def __init__(
        self, fields: Sequence[Field], checked: Checked, store: Store, typical: Sequence[str]
    ) -> None:
        """`typical` are random texts of the table, if the checked rows may be unlike those."""
        self._fields, self._store = fields, store
        self._found = {text: found for text in checked.by_text if (found := store.get(text))}
        self._cases = [Case(text, values) for text in self._found for _, values in checked.by_text[text]]
        others = {text: found for text in typical if (found := store.get(text))}
        self._learned: dict[str, Learned] = {}
        for field in fields:
            if self._found and all(found[field.name].state is not None for found in self._found.values()):
                examples = [_example(field, text, self._found[text], values) for text, values in self._cases]
                unchecked = [
                    _example(field, text, found, None)
                    for text, found in others.items()
                    if found[field.name].state is not None
                ]
                names = [" ".join(pair) for pair in zip_longest(field.labels, field.meanings, fillvalue="")]
                self._learned[field.name] = Learned(names, examples, unchecked)
            given = [values[field.name] for _, values in self._cases if values]
            if lacking := [
                shown(option) for option in field.options if option not in given and option is not None
            ]:
                notify(
                    f"No checked row has {listing(lacking)}, so nothing is learned about what belongs there."
                )
        if any(learned.picked for learned in self._learned.values()):
            notify("The checked rows are unlike the table's others, so less is learned from them.")

    def improve(self, texts: Sequence[str], found: Sequence[Findings]) -> list[Findings]:
        """For texts that were not checked."""
        improved = [dict(findings) for findings in found]
        for field in self._fields:
            decided = [
                pair for pair in zip(texts, improved, strict=True) if pair[1][field.name].state is not None
            ]
            if decided and (learned := self._learned.get(field.name)):
                examples = [_example(field, *pair, None) for pair in decided]
                for (_, findings), choice in zip(decided, learned.choose(examples), strict=True):
                    findings[field.name] = _refound(field, findings[field.name], choice)
        return improved

    def judge(self, sample: Sequence[Case], others: int, precision: float | None) -> CheckedSummary:
        """`others` is the number of rows with a text outside the random `sample`."""
        held_out = {
            case.text: found for case in [*self._cases, *sample] if (found := self._held_out(case.text))
        }
        sample = [case for case in sample if case.text in held_out]
        scored = [case for case in sample if case.values] or self._cases
        summary = CheckedSummary(
            random=len(sample),
            learned=any(learned.changes_labels for learned in self._learned.values()),
            precision=precision,
        )
        if scored:
            right = sum(_is_right(self._fields, held_out[text], values) for text, values in scored)
            interval = stats.binomtest(right, len(scored)).proportion_ci(method="wilson")
            summary.accuracy, summary.accuracy_ci95 = right / len(scored), (interval.low, interval.high)
            summary.accuracy_before = sum(
                _is_right(self._fields, self._found[t], v) for t, v in scored
            ) / len(scored)
            mistakes = Counter(
                one for text, values in scored for one in _mistakes(self._fields, held_out[text], values)
            )
            summary.confused = [
                Mistake(field=field, right=wanted, given=given, count=count)
                for (field, wanted, given), count in mistakes.most_common(_MISTAKES_SHOWN)
            ]
        if not sample:
            _say_not_random(precision)
        elif precision:
            summary.threshold = _threshold(self._fields, sample, held_out, others, precision)
        return summary

    def _held_out(self, text: str) -> Findings | None:
        """What the text would get if it had not been checked."""
        if text not in self._found:
            found = self._store.get(text)
            return rounded(self.improve([text], [found])[0]) if found else None
        findings = dict(self._found[text])
        for field in self._fields:
            if learned := self._learned.get(field.name):
                findings[field.name] = _refound(field, findings[field.name], learned.held_out[text])
        return rounded(findings)


def _example(field: Field, text: str, findings: Findings, values: Values | None) -> Example:
    finding = findings[field.name]
    assert finding.probabilities is not None and finding.state is not None
    answer = (values or {}).get(field.name, finding.value)
    return Example(text, finding.probabilities, finding.state, field.options.index(answer))


def _refound(field: Field, finding: Finding, choice: Choice) -> Finding:
    return replace(finding, value=field.options[choice.option], confidence=choice.confidence)


def _mistakes(
    fields: Sequence[Field], findings: Findings, values: Values | None
) -> Iterator[tuple[str, str, str]]:
    for field in fields if values else ():
        right, given = (values or {})[field.name], findings[field.name].value
        if not field.same(right, given):
            yield field.name, shown(right), shown(given)


def _is_right(fields: Sequence[Field], findings: Findings, values: Values | None) -> bool:
    return values is not None and not any(_mistakes(fields, findings, values))


def _say_not_random(precision: float | None) -> None:
    message = (
        "The checked rows are not a sample that --sample drew from this table with this --seed, "
        "so their accuracy may not be the table's."
    )
    if precision:
        message += (
            " No precision can be promised, and every other row is marked for review. Draw and check "
            f"a sample: it takes {fewest_rows(precision):,} rows if all are right, and usually hundreds."
        )
    notify(message)


def _threshold(
    fields: Sequence[Field],
    sample: Sequence[Case],
    held_out: dict[str, Findings],
    others: int,
    precision: float,
) -> float | None:
    confidence = np.array([row_confidence(held_out[text]) for text, _ in sample])
    right = np.array([_is_right(fields, held_out[text], values) for text, values in sample])
    threshold = find_threshold(confidence, right, precision, others)
    if threshold is None and others:
        needed, wanted = rows_needed(confidence, right, precision, others), f"a precision of {precision:g}"
        if needed:
            cause = f"{len(sample):,} random rows are too few to promise {wanted}; about {needed:,} would do"
            remedy = f"Pass --sample {needed} with this --checked to add the rest"
        elif len(sample) < fewest_rows(precision):
            cause = f"{len(sample):,} random rows are too few to promise {wanted}"
            remedy = f"It takes {fewest_rows(precision):,} if all are right, and usually several hundred"
        else:
            cause = f"Even the surest of the {len(sample):,} random rows do not show {wanted}"
            remedy = "Check more rows to learn from, say what the labels mean, or lower --precision"
        notify(f"{cause}, so every unchecked row is marked for review. {remedy}.")
    return threshold
