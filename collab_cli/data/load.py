"""Read and check a whole data set."""

from collections.abc import Iterator, Sequence
from itertools import islice

from collab_cli.data.columns import Columns, find_columns, listing, named_columns
from collab_cli.data.draft import Draft, read_draft
from collab_cli.data.folders import mmlu_subject
from collab_cli.data.kinds import settle_kinds
from collab_cli.data.labels import settle_labels
from collab_cli.data.limits import MAX_ROWS
from collab_cli.data.myriadlama import plain_rows
from collab_cli.data.names import fold
from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question
from collab_cli.data.sources import Table, tables
from collab_cli.data.split import mmlu_half
from collab_cli.errors import InputError

__all__ = ["DataOptions", "load"]

_HUB_MMLU_COLUMNS = {"question", "subject", "choices", "answer"}


def load(source: str, options: DataOptions) -> list[Question]:
    """The questions of a file, a folder or a hub data set, in their order there."""
    seen: set[str] = set()
    groups: list[tuple[Table, list[Draft]]] = []
    room = MAX_ROWS
    for table in tables(source, options):
        drafts = list(islice(_drafts(table, options, seen), room + 1))
        room -= len(drafts)
        if room < 0:
            raise InputError(f"{source}: over the limit of {MAX_ROWS:,} questions; use a part of it")
        groups.append((table, drafts))
        settle_kinds(drafts)
    drafts = [draft for _, group in groups for draft in group]
    if not drafts:
        raise InputError(f"{source}: holds no questions; a table needs a header and a row below it")
    _check_named_columns(source, options, seen)
    hub_mmlu = seen == _HUB_MMLU_COLUMNS and all(mmlu_half(draft.subject) for draft in drafts)
    settle_labels([draft for draft in drafts if draft.choices], options.label_base, likely_from_0=hub_mmlu)
    _settle_ids(groups)
    return [_question(draft) for draft in drafts]


def _drafts(table: Table, options: DataOptions, seen: set[str]) -> Iterator[Draft]:
    """Adds the names of the columns that it meets to `seen`."""
    layouts: dict[tuple[str, ...], Columns] = {}
    subject = mmlu_subject(table.path) if options.subject_column is None else None
    for row in table.rows if options.question_column else plain_rows(table.rows, table.path):
        if not any(value is not None and value != "" for value in row.cells.values()):
            continue
        keys = tuple(row.cells)
        if keys not in layouts:
            layouts[keys] = find_columns(keys, options, row.where)
            seen.update(keys)
        draft = read_draft(row, layouts[keys], options)
        if draft.choices and draft.subject is None:
            draft.subject = subject
        yield draft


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


def _question(draft: Draft) -> Question:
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
    )
