"""Read and check a whole data set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from collab_cli.data import doubts, labels
from collab_cli.data.columns import Columns, find_columns, listing, named_columns
from collab_cli.data.draft import Draft, read_draft
from collab_cli.data.folders import mmlu_subject
from collab_cli.data.golds import WITHHELD
from collab_cli.data.kinds import settle_kinds
from collab_cli.data.limits import MAX_ROWS
from collab_cli.data.myriadlama import plain_rows
from collab_cli.data.names import fold
from collab_cli.data.nested import unnested
from collab_cli.data.options import DataOptions, LabelBase
from collab_cli.data.question import Question
from collab_cli.data.sources import Table, one_table, tables
from collab_cli.data.split import mmlu_half
from collab_cli.errors import InputError
from collab_cli.notices import notify

__all__ = ["DataOptions", "load", "load_saved"]

_HUB_MMLU_COLUMNS = {"question", "subject", "choices", "answer"}
_SAVED_HEADER = ("id", "kind", "answer", "answers", "choices", "options", "outputs", "output", "response")
_SAVED_SHAPE = 'a row looks like {"answer": "18", "outputs": ["The answer is 18."]}'


def load(source: str, options: DataOptions) -> list[Question]:
    """The questions of a file, a folder or a hub data set, in their order there."""
    options, meanings = _with_labels(options)
    reader = _Reader(source, options, saved=False)
    groups = [(table, _without_repeats(reader.read(table))) for table in tables(source, options)]
    drafts = [draft for _, group in groups for draft in group]
    if not drafts:
        raise InputError(f"{source}: holds no questions; a table needs a header and a row below it")
    _check_named_columns(source, options, reader.seen)
    hub_mmlu = reader.seen == _HUB_MMLU_COLUMNS and all(mmlu_half(draft.subject) for draft in drafts)
    labelled, base = _labelled(drafts, options)
    if options.choices:
        labels.settle_label_set(labelled, base)
    else:
        labels.settle_labels(labelled, base, likely_from_0=hub_mmlu)
    _settle_ids(groups)
    return [_question(draft, options, meanings) for draft in drafts]


def load_saved(path: Path, options: DataOptions) -> list[tuple[Question, list[str]]]:
    """Each row of a file of saved outputs. It needs a gold, but no text of its question and no unique id."""
    options, meanings = _with_labels(options)
    reader = _Reader(path.name, options, saved=True)
    drafts = _without_refiltered(reader.read(one_table(path, options, known=_SAVED_HEADER)))
    if not drafts:
        raise InputError(f"{path.name}: holds no rows; {_SAVED_SHAPE}")
    _check_named_columns(path.name, options, reader.seen)
    labelled, base = _labelled(drafts, options)
    (labels.settle_label_set if options.choices else labels.settle_saved_labels)(labelled, base)
    for number, draft in enumerate(drafts, 1):
        draft.id = draft.id or str(number)
        if not draft.answers:
            column = next(iter(draft.roles.answers), "answer")
            raise InputError(
                f'{draft.where}: no value in column "{column}"; '
                "fill it in, remove the row or pass --answer-column"
            )
    return [(_question(draft, options, meanings), draft.outputs) for draft in drafts]


def _with_labels(options: DataOptions) -> tuple[DataOptions, tuple[str, ...]]:
    """The options with the labels of either flag as their `choices`, and what the labels mean."""
    choices, meanings = labels.label_set(options.choices, options.choices_from)
    if choices and options.kind not in (None, "choice"):
        raise InputError("--choice makes every row a choice question; drop --kind.")
    if options.instruction and not choices:
        raise InputError("--instruction says how to choose a label; pass --choice or --choices-from too.")
    return replace(options, choices=choices, choices_from=None), meanings


class _Reader:
    """Reads the files of one data set, which share a limit and say each doubt once."""

    def __init__(self, source: str, options: DataOptions, *, saved: bool) -> None:
        self._source, self._options, self._saved = source, options, saved
        self._room = MAX_ROWS
        self._said: set[str] = set()
        self.seen: set[str] = set()
        """The names of the columns met so far."""

    def read(self, table: Table) -> list[Draft]:
        drafts = list(islice(self._drafts(table), self._room + 1))
        self._room -= len(drafts)
        if self._room < 0:
            raise InputError(f"{self._source}: over the limit of {MAX_ROWS:,} questions; use a part of it")
        if all(draft.answers in ([], [WITHHELD]) for draft in drafts):
            for draft in drafts:
                draft.answers = draft.spare_answers
        if any(draft.possible_choices for draft in drafts):
            labels.adopt_possible_choices([draft for draft in drafts if not draft.choices])
        if message := doubts.unsplit_aliases(drafts, self._options):
            self._say("--separator", message)
        if message := doubts.total_row(drafts):
            self._say("total", message)
        settle_kinds(drafts, saved=self._saved)
        return drafts

    def _drafts(self, table: Table) -> Iterator[Draft]:
        options = self._options
        layouts: dict[tuple[str, ...], Columns] = {}
        subject = mmlu_subject(table.path) if options.subject_column is None else None
        rows = table.rows if options.question_column or self._saved else plain_rows(table.rows, table.path)
        for number, row in enumerate(unnested(rows)):
            if not any(value is not None and value != "" for value in row.cells.values()):
                continue
            keys = tuple(row.cells)
            if keys not in layouts:
                layouts[keys] = find_columns(row, options, saved=self._saved)
                self.seen.update(keys)
            draft = read_draft(row, layouts[keys], options)
            if number < doubts.ROWS:
                for column, message in doubts.unused_parts(row, layouts[keys], options):
                    self._say(column, message)
            if draft.choices and draft.subject is None and not options.choices:
                draft.subject = subject
            yield draft

    def _say(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            notify(message)


def _labelled(drafts: Sequence[Draft], options: DataOptions) -> tuple[list[Draft], LabelBase | None]:
    """The rows whose golds have yet to become letters, and how they count if that is known."""
    labelled = [draft for draft in drafts if draft.kind == "choice" and not draft.lettered]
    counted = labelled and all(answer.isdigit() for draft in labelled for answer in draft.answers)
    return labelled, options.label_base or (labelled[0].roles.layout.label_base if counted else None)


def _without_repeats(drafts: list[Draft]) -> list[Draft]:
    """A row that repeats another, id and all, would count twice. TriviaQA has one for each source."""
    first: dict[str, Draft] = {}
    kept = []
    for draft in drafts:
        other = first.setdefault(draft.id, draft) if draft.id else draft
        if other is draft or _content(other) != _content(draft):
            kept.append(draft)
    if len(kept) < len(drafts):
        notify(
            f"Rows left out because they repeat an earlier one, id and all: {len(drafts) - len(kept):,}. "
            'To keep them, pass --id-column "".'
        )
    uses: Counter[str] = Counter()
    for draft in (draft for draft in kept if draft.id and draft.roles.layout.repeats_ids):
        uses[draft.id] += 1
        draft.id += f" ({uses[draft.id]})" * (uses[draft.id] > 1)
    return kept


def _content(draft: Draft) -> tuple[object, ...]:
    return draft.question, set(draft.answers), draft.choices, draft.context


def _without_refiltered(drafts: list[Draft]) -> list[Draft]:
    """lm-evaluation-harness saves the same outputs once for each of its filters."""
    unique = {
        (draft.id, draft.question, *draft.outputs)
        if draft.id and draft.roles.outputs == "resps"
        else number: draft
        for number, draft in enumerate(drafts)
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


def _settle_ids(groups: Sequence[tuple[Table, list[Draft]]]) -> None:
    """A row without an id gets its number. Files that reuse each other's ids add their names."""
    given = [draft.id for _, drafts in groups for draft in drafts if draft.id]
    clash = len(set(given)) < len(given)
    first: dict[str, Draft] = {}
    for table, drafts in groups:
        for number, draft in enumerate(drafts, 1):
            if not draft.id:
                draft.id = f"{table.prefix}{'row ' if given else ''}{number}"
            elif clash:
                draft.id = table.prefix + draft.id
            if (other := first.setdefault(draft.id, draft)) is not draft:
                raise InputError(
                    f'{draft.where}: the id "{draft.id:.40}" is also that of {other.where}; '
                    'change one, or pass --id-column "" to number the rows'
                )


def _question(draft: Draft, options: DataOptions, meanings: tuple[str, ...]) -> Question:
    return Question(
        id=draft.id,
        question=draft.question,
        kind=draft.kind or "text",
        answers=tuple(draft.answers),
        choices=draft.choices,
        subject=draft.subject,
        paraphrases=draft.paraphrases,
        rationale=draft.rationale,
        columns=draft.columns,
        context=draft.context,
        closed_book=draft.closed_book,
        gold_titles=draft.gold_titles,
        labels=bool(options.choices),
        meanings=meanings,
        instruction=options.instruction.strip(),
    )
