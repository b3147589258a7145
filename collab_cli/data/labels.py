"""Sets of labels, and turning the golds of choice questions into letters by one reading for a whole file."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from collab_cli.answers import Kind, extract, letter, normalise, parse_number
from collab_cli.answers.kinds import unlettered
from collab_cli.data.cells import text
from collab_cli.data.columns import holds_labels, named_like_options
from collab_cli.data.entry import Entry
from collab_cli.data.limits import MAX_CHOICES
from collab_cli.data.options import LabelBase
from collab_cli.errors import InputError
from collab_cli.notices import notify
from collab_cli.stored import read_text
from collab_cli.tables.table import check_file_size, listing

_LETTER = re.compile(r"(?:op|option ?|choice ?)?[(\[]?([a-z]{1,2}?)(?:[.):\]]+\s*(.*))?", re.I | re.S)
_LOOSE_LETTER = re.compile(r"(?:option )?\W?[a-z](?:\W?|[.):] .*)", re.I | re.S)
_INDEX = re.compile(r"([0-9]{1,3})(?:[.,]0+)?")
_NO_LABEL = ("-1", "-1.0")
_PLACES = {letter(index): index for index in range(MAX_CHOICES)}
# A colon inside a label, as in `LOC:city` or `9:30`, has no space after it.
_BEFORE_MEANING = re.compile(r":\s|:$|：|\t")
_REMARK = re.compile(r"#+(?:\s|$)")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d+[.)])\s+")

_Reading = Callable[[str, Sequence[str]], int | None]
"""The option that a label names, if it names one."""


def read_choices(path: str | os.PathLike[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The labels of a file with `label` or `label: what it means` on each line, and their meanings if any."""
    file = Path(path).expanduser()
    if file.is_file():
        check_file_size(file.name, file.stat().st_size)
    meanings: dict[str, str] = {}
    lines: dict[str, int] = {}
    for number, line in _listed(read_text(file)):
        where = f"{file.name} line {number}"
        label, *meaning = (text(part, where, "label") for part in _BEFORE_MEANING.split(line, 1))
        if not label:
            raise InputError(f"{where}: no label stands before the colon")
        first = lines.setdefault(label.casefold(), number)
        if first != number:
            raise InputError(f'{where}: the label "{label:.40}" is also on line {first}; remove one')
        meanings[label] = "".join(meaning)
        if len(meanings) > MAX_CHOICES:
            raise InputError(f"{file.name}: over the limit of {MAX_CHOICES} labels; merge or remove some")
    if len(meanings) < 2:
        raise InputError(f"{file.name}: holds fewer than 2 labels; write one on each line")
    return tuple(meanings), tuple(meanings.values()) if any(meanings.values()) else ()


def _listed(content: str) -> list[tuple[int, str]]:
    """The numbered lines, without remarks such as "# topics", and without list marks if all have one."""
    lines = enumerate((line.strip() for line in content.split("\n")), 1)
    kept = [(number, line) for number, line in lines if line and not _REMARK.match(line)]
    if all(_LIST_MARK.match(line) for _, line in kept):
        return [(number, _LIST_MARK.sub("", line)) for number, line in kept]
    return kept


def label_set(
    choices: Sequence[str], choices_from: str | os.PathLike[str] | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The labels and meanings that --choice or --choices-from gives. Both are empty with neither flag."""
    if choices_from is not None:
        if choices:
            raise InputError("Give --choice or --choices-from, not both.")
        return read_choices(choices_from)
    labels = tuple(text(label, "--choice", "label") for label in choices)
    if labels and not (2 <= len(labels) == len(set(labels)) <= MAX_CHOICES and all(labels)):
        raise InputError(f"--choice takes 2 to {MAX_CHOICES} different labels; repeat the flag for each.")
    return labels, ()


def _by_letter(label: str, choices: Sequence[str]) -> int | None:
    found = _LETTER.fullmatch(label)
    index = _PLACES.get(found[1].upper(), -1) if found else -1
    if not found or not 0 <= index < len(choices):
        return None
    # "B. Paris" is a letter only where option B is Paris; "E. coli" is not.
    return (
        index
        if not found[2] or choices[index].casefold() in (found[2].casefold(), label.casefold())
        else None
    )


def _by_text(label: str, choices: Sequence[str]) -> int | None:
    if label in choices:
        return choices.index(label)
    wanted = label.casefold()
    matches = [index for index, choice in enumerate(choices) if choice.casefold() == wanted]
    counts = _counting_from(0)(label, choices) is not None or _counting_from(1)(label, choices) is not None
    if not matches and not counts and len(label) > 1 and (bare := unlettered(choices)):
        return _by_text(label, bare)
    return matches[0] if len(matches) == 1 else None


def _by_letter_or_text(label: str, choices: Sequence[str]) -> int | None:
    found = {_by_letter(label, choices), _by_text(label, choices)} - {None}
    return found.pop() if len(found) == 1 else None


def _by_name(label: str, choices: Sequence[str]) -> int | None:
    """A letter, or an option's text in any spelling. "iron oxide" does not name the option "iron"."""
    if len(label) > 1 and label in choices:
        return choices.index(label)
    if len(label) <= 2 and label.isalpha() and (index := _by_letter(label, choices)) is not None:
        return index
    if _LOOSE_LETTER.fullmatch(label) and (option := extract(label, "choice", choices)):
        return _PLACES[option]
    kind: Kind = "text" if parse_number(label) is None else "number"
    form = normalise(label, kind)
    named = [index for index, choice in enumerate(choices) if form and normalise(choice, kind) == form]
    return named[0] if len(named) == 1 else None


def _counting_from(base: int) -> _Reading:
    def read(label: str, choices: Sequence[str]) -> int | None:
        found = _INDEX.fullmatch(label)
        return int(found[1]) - base if found and 0 <= int(found[1]) - base < len(choices) else None

    return read


_READINGS: dict[LabelBase, tuple[_Reading, str]] = {
    "letter": (_by_letter, "letters"),
    "0": (_counting_from(0), "numbers from 0"),
    "1": (_counting_from(1), "numbers from 1"),
    "text": (_by_text, "the options' text"),
}


def settle_labels(entries: Sequence[Entry], base: LabelBase | None, *, likely_from_0: bool) -> None:
    """Replace each entry's labels by letters. `likely_from_0` settles a file that fits several readings."""
    if base != "text" and (base or not _all_read(_by_text, entries)):
        for entry in entries:
            if len(entry.answers) == 1 and entry.answers[0] in _NO_LABEL:
                # Marking "no label" with -1 goes with counting from 0.
                entry.answers, likely_from_0 = [], True
    bases = [base] if base else list(_READINGS)
    fitting = {name: read for name in bases if (read := _all_read(_READINGS[name][0], entries)) is not None}
    if likely_from_0 and "0" in fitting:
        fitting = {"0": fitting["0"]}
    _refuse_ambiguity(fitting, entries)
    indices = next(iter(fitting.values()), None)
    if indices is None and base is None:
        indices = _all_read(_by_letter_or_text, entries)
    if indices is None:
        raise _misfit(entries, bases)
    _assign(entries, indices)


def settle_saved_labels(entries: Sequence[Entry], base: LabelBase | None) -> None:
    """Beside saved outputs, a letter or a text comes before a number, and options may be left out."""
    for entry in entries:
        entry.choices = entry.choices or ("",) * len(ascii_uppercase)
    indices = None if base else _all_read(_by_name, entries)
    if indices is None:
        settle_labels(entries, base, likely_from_0=False)
    else:
        _assign(entries, indices)


def settle_label_set(entries: Sequence[Entry], base: LabelBase | None) -> None:
    """The golds of --choice are its labels. Where none is, they may count or letter them."""
    golds = [(entry, label) for entry in entries for label in entry.answers]
    unknown = [(entry, label) for entry, label in golds if _by_text(label, entry.choices) is None]
    if base is None and not unknown:
        base = "text"
    elif base is None and (len(unknown) < len(golds) or not _readings_that_fit(entries, unlabelled=True)):
        entry, label = unknown[0]
        raise InputError(
            f'{entry.where}: the answer "{label:.40}" is none of {listing(entry.choices)}; '
            "mend it, add a --choice, or pass --answer-column"
        )
    settle_labels(entries, base, likely_from_0=False)


def adopt_possible_choices(entries: Sequence[Entry]) -> None:
    """A list under an unusual name is the options if every gold names one of its items."""
    trials = [replace(entry, choices=entry.possible_choices) for entry in entries if entry.answers]
    if not trials or not (fitting := _readings_that_fit(trials, unlabelled=False)):
        return
    columns = trials[0].roles
    indexed = holds_labels(columns) and not fitting.isdisjoint("01")
    alike = len({len(trial.choices) for trial in trials}) == 1
    name = ",".join(columns.possible_choices)
    if not named_like_options(columns) and not (alike and (indexed or "letter" in fitting)):
        notify(f'{trials[0].where}: if "{name:.40}" holds the options, pass --choices-column "{name:.40}".')
        return
    notify(f'{trials[0].where}: "{name:.40}" is read as the options. If it is not, pass --choices-column "".')
    for entry in entries:
        if entry.possible_choices:
            entry.choices, entry.kind = entry.possible_choices, "choice"


def _readings_that_fit(entries: Sequence[Entry], *, unlabelled: bool) -> set[LabelBase]:
    """`unlabelled` passes over the rows that -1 marks as having no label."""
    entries = [entry for entry in entries if not (unlabelled and set(entry.answers) <= set(_NO_LABEL))]
    return {name for name, (reading, _) in _READINGS.items() if _all_read(reading, entries) is not None}


def _assign(entries: Sequence[Entry], indices: list[list[int]]) -> None:
    for entry, found in zip(entries, indices, strict=True):
        entry.answers = [letter(index) for index in dict.fromkeys(found)]


def _all_read(reading: _Reading, entries: Sequence[Entry]) -> list[list[int]] | None:
    indices = []
    for entry in entries:
        found = [i for label in entry.answers if (i := reading(label, entry.choices)) is not None]
        if len(found) < len(entry.answers):
            return None
        indices.append(found)
    return indices


def _refuse_ambiguity(fitting: dict[LabelBase, list[list[int]]], entries: Sequence[Entry]) -> None:
    if len(fitting) < 2:
        return
    for entry, *readings in zip(entries, *fitting.values(), strict=True):
        if any(reading != readings[0] for reading in readings):
            meanings = " or ".join(_READINGS[name][1] for name in fitting)
            raise InputError(
                f'{entry.where}: the answer "{entry.answers[0]}" names no option for sure, as answers '
                f"could be {meanings}; pass --label-base {' or '.join(fitting)}"
            )


def _misfit(entries: Sequence[Entry], bases: Sequence[LabelBase]) -> InputError:
    """Blame the first row that fails the reading which fits most rows."""
    failures = {
        name: [(d, a) for d in entries for a in d.answers if _READINGS[name][0](a, d.choices) is None]
        for name in bases
    }
    name = min(failures, key=lambda name: len(failures[name]))
    entry, label = failures[name][0]
    return InputError(
        f'{entry.where}: the answer "{label:.40}" names no option of its {len(entry.choices)} when the '
        f"file's answers are read as {_READINGS[name][1]}; mend it, or pass --label-base or --answer-column"
    )
