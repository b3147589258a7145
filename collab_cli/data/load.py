"""Read and check a whole data set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from collab_cli.data import doubts, labels
from collab_cli.data.cells import WITHHELD
from collab_cli.data.columns import Columns, find_columns, named_columns
from collab_cli.data.entry import Entry, read_entry
from collab_cli.data.kinds import settle_kinds
from collab_cli.data.limits import MAX_ROWS
from collab_cli.data.myriadlama import plain_rows
from collab_cli.data.names import fold
from collab_cli.data.nested import unnested
from collab_cli.data.options import DataOptions, LabelBase
from collab_cli.data.question import Question
from collab_cli.data.sources import DataFile, data_file, data_files, mmlu_subject
from collab_cli.data.split import mmlu_half
from collab_cli.errors import InputError
from collab_cli.notices import notify
from collab_cli.tables.table import listing

__all__ = ["DataOptions", "load", "load_saved"]

_HUB_MMLU_COLUMNS = {"question", "subject", "choices", "answer"}
_SAVED_HEADER = ("id", "kind", "answer", "answers", "choices", "options", "outputs", "output", "response")
_SAVED_SHAPE = 'a row looks like {"answer": "18", "outputs": ["The answer is 18."]}'


def load(source: str, options: DataOptions) -> list[Question]:
    """The questions of a file, a folder or a hub data set, in their order there."""
    if options.schema is not None:
        return _typed(source, options)
    options, meanings = _with_labels(options)
    reader = _Reader(source, options, saved=False)
    groups = [(file, _without_repeats(reader.read(file))) for file in data_files(source, options)]
    entries = [entry for _, group in groups for entry in group]
    if not entries:
        raise InputError(f"{source}: holds no questions; a table needs a header and a row below it")
    _check_named_columns(source, options, reader.seen)
    hub_mmlu = reader.seen == _HUB_MMLU_COLUMNS and all(mmlu_half(entry.subject) for entry in entries)
    labelled, base = _labelled(entries, options)
    if options.choices:
        labels.settle_label_set(labelled, base)
    else:
        labels.settle_labels(labelled, base, likely_from_0=hub_mmlu)
    _settle_ids(groups)
    return [_question(entry, options, meanings) for entry in entries]


def load_saved(path: Path, options: DataOptions) -> list[tuple[Question, list[str]]]:
    """Each row of a file of saved outputs. It needs a gold, but no text of its question and no unique id."""
    options, meanings = _with_labels(options)
    reader = _Reader(path.name, options, saved=True)
    entries = _without_refiltered(reader.read(data_file(path, options, known=_SAVED_HEADER)))
    if not entries:
        raise InputError(f"{path.name}: holds no rows; {_SAVED_SHAPE}")
    _check_named_columns(path.name, options, reader.seen)
    labelled, base = _labelled(entries, options)
    (labels.settle_label_set if options.choices else labels.settle_saved_labels)(labelled, base)
    for number, entry in enumerate(entries, 1):
        entry.id = entry.id or str(number)
        if not entry.answers:
            column = next(iter(entry.roles.answers), "answer")
            raise InputError(
                f'{entry.where}: no value in column "{column}"; '
                "fill it in, remove the row or pass --answer-column"
            )
    return [(_question(entry, options, meanings), entry.outputs) for entry in entries]


def _typed(source: str, options: DataOptions) -> list[Question]:
    from collab_cli.data.fields import load_fields
    from collab_cli.schemas.schema import read_schema

    if options.choices or options.choices_from or options.kind or options.answer_column:
        raise InputError("--schema says what the answers are; drop --choice, --kind and --answer-column.")
    return load_fields(source, options, read_schema(options.schema, as_fields=True))


def _with_labels(options: DataOptions) -> tuple[DataOptions, tuple[str, ...]]:
    """The options with the labels of either flag as their `choices`, and what the labels mean."""
    choices, meanings = labels.label_set(options.choices, options.choices_from)
    if choices and options.kind not in (None, "choice"):
        raise InputError("--choice makes every row a choice question; drop --kind.")
    if options.instruction and not choices:
        raise InputError("--instruction says how to choose a label; pass --choice or --schema too.")
    return replace(options, choices=choices, choices_from=None), meanings


class _Reader:
    """Reads the files of one data set, which share a limit and say each doubt once."""

    def __init__(self, source: str, options: DataOptions, *, saved: bool) -> None:
        self._source, self._options, self._saved = source, options, saved
        self._room = MAX_ROWS
        self._said: set[str] = set()
        self.seen: set[str] = set()
        """The names of the columns met so far."""

    def read(self, file: DataFile) -> list[Entry]:
        entries = list(islice(self._entries(file), self._room + 1))
        self._room -= len(entries)
        if self._room < 0:
            raise InputError(f"{self._source}: over the limit of {MAX_ROWS:,} questions; use a part of it")
        if all(entry.answers in ([], [WITHHELD]) for entry in entries):
            for entry in entries:
                entry.answers = entry.spare_answers
        if any(entry.possible_choices for entry in entries):
            labels.adopt_possible_choices([entry for entry in entries if not entry.choices])
        if message := doubts.unsplit_aliases(entries, self._options):
            self._say("--separator", message)
        if message := doubts.total_row(entries):
            self._say("total", message)
        settle_kinds(entries, saved=self._saved)
        return entries

    def _entries(self, file: DataFile) -> Iterator[Entry]:
        options = self._options
        layouts: dict[tuple[str, ...], Columns] = {}
        subject = mmlu_subject(file.path) if options.subject_column is None else None
        rows = file.rows if options.question_column or self._saved else plain_rows(file.rows, file.path)
        for number, row in enumerate(unnested(rows)):
            if not any(value is not None and value != "" for value in row.cells.values()):
                continue
            keys = tuple(row.cells)
            if keys not in layouts:
                layouts[keys] = find_columns(row, options, saved=self._saved)
                self.seen.update(keys)
            entry = read_entry(row, layouts[keys], options)
            if number < doubts.ROWS:
                for column, message in doubts.unused_parts(row, layouts[keys], options):
                    self._say(column, message)
            if entry.choices and entry.subject is None and not options.choices:
                entry.subject = subject
            yield entry

    def _say(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            notify(message)


def _labelled(entries: Sequence[Entry], options: DataOptions) -> tuple[list[Entry], LabelBase | None]:
    """The rows whose golds have yet to become letters, and how they count if that is known."""
    labelled = [entry for entry in entries if entry.kind == "choice" and not entry.lettered]
    counted = labelled and all(answer.isdigit() for entry in labelled for answer in entry.answers)
    return labelled, options.label_base or (labelled[0].roles.layout.label_base if counted else None)


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    """A row that repeats another, id and all, would count twice. TriviaQA has one for each source."""
    first: dict[str, Entry] = {}
    kept = []
    for entry in entries:
        other = first.setdefault(entry.id, entry) if entry.id else entry
        if other is entry or _content(other) != _content(entry):
            kept.append(entry)
    if len(kept) < len(entries):
        notify(
            f"Rows left out because they repeat an earlier one, id and all: {len(entries) - len(kept):,}. "
            'To keep them, pass --id-column "".'
        )
    uses: Counter[str] = Counter()
    for entry in (entry for entry in kept if entry.id and entry.roles.layout.repeats_ids):
        uses[entry.id] += 1
        entry.id += f" ({uses[entry.id]})" * (uses[entry.id] > 1)
    return kept


def _content(entry: Entry) -> tuple[object, ...]:
    return entry.question, set(entry.answers), entry.choices, entry.context


def _without_refiltered(entries: list[Entry]) -> list[Entry]:
    """lm-evaluation-harness saves the same outputs once for each of its filters."""
    unique = {
        (entry.id, entry.question, *entry.outputs)
        if entry.id and entry.roles.outputs == "resps"
        else number: entry
        for number, entry in enumerate(entries)
    }
    return list(unique.values())


def _check_named_columns(source: str, options: DataOptions, seen: set[str]) -> None:
    folded = {fold(key) for key in seen}
    for flag, (whole, *parts) in named_columns(options).items():
        missing = [part for part in parts if fold(part) not in folded]
        if missing and fold(whole) not in folded:
            raise InputError(
                f'{source}: no column "{missing[0]}" among {listing(sorted(seen))}; check {flag}'
            )


def _settle_ids(groups: Sequence[tuple[DataFile, list[Entry]]]) -> None:
    """A row without an id gets its number. Files that reuse each other's ids add their names."""
    given = [entry.id for _, entries in groups for entry in entries if entry.id]
    clash = len(set(given)) < len(given)
    first: dict[str, Entry] = {}
    for file, entries in groups:
        for number, entry in enumerate(entries, 1):
            if not entry.id:
                entry.id = f"{file.prefix}{'row ' if given else ''}{number}"
            elif clash:
                entry.id = file.prefix + entry.id
            if (other := first.setdefault(entry.id, entry)) is not entry:
                raise InputError(
                    f'{entry.where}: the id "{entry.id:.40}" is also that of {other.where}; '
                    'change one, or pass --id-column "" to number the rows'
                )


def _question(entry: Entry, options: DataOptions, meanings: tuple[str, ...]) -> Question:
    return Question(
        id=entry.id,
        question=entry.question,
        kind=entry.kind or "text",
        answers=tuple(entry.answers),
        choices=entry.choices,
        subject=entry.subject,
        paraphrases=entry.paraphrases,
        rationale=entry.rationale,
        columns=entry.columns,
        context=entry.context,
        closed_book=entry.closed_book,
        gold_titles=entry.gold_titles,
        labels=bool(options.choices),
        meanings=meanings,
        instruction=options.instruction.strip(),
    )
