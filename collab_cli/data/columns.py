"""Which of a row's columns holds what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from collab_cli.answers import letter
from collab_cli.data import names
from collab_cli.data.limits import MAX_CHOICES
from collab_cli.data.names import Layout, find_layout, fold
from collab_cli.data.options import DataOptions
from collab_cli.errors import InputError
from collab_cli.tables.table import Row, listing

_CHOICE_PREFIXES = ("", "op", "opt", "option", "choice", "options", "choices", "ending")
_WRONG_PREFIXES = ("incorrectanswer", "wronganswer", "distractor", "incorrect", "wrong")
_OPTION_WORD = re.compile("option|choice|candidate|ending|^opts$")
_ROLES = ("question", "answer", "choices", "paraphrases", "id", "subject", "rationale", "context", "outputs")
_SPARE_ANSWER = [name for name in names.ANSWER if name not in names.RATIONALE + names.OUTPUTS]
# One more than the limit, so that a longer series is refused and not cut short.
_NUMBERS = [str(number) for number in range(MAX_CHOICES + 2)]
_LETTERS = [letter(index).lower() for index in range(MAX_CHOICES + 1)]
_FREE_TEXT = {"supportingfacts", "possibleanswers"}


@dataclass(frozen=True, slots=True)
class Columns:
    layout: Layout
    question: tuple[str, ...]
    answers: tuple[str, ...]
    choices: tuple[str, ...]
    outputs: str | None
    """Set when the row is read for `collab score`."""
    spare_answer: str | None
    """The next best answer column."""
    wrong: tuple[str, ...]
    """Wrong options, which the gold answer joins."""
    possible_choices: tuple[str, ...]
    """Columns that hold options only if the file's golds name them."""
    paraphrases: tuple[str, ...]
    id: str | None
    subject: str | None
    rationale: str | None
    kind: str | None
    context: tuple[str, ...]
    gold_titles: str | None
    others: tuple[str, ...]
    free_text: bool
    """HotpotQA or PopQA, whose answers are text even when they are years."""


def named_columns(options: DataOptions) -> dict[str, list[str]]:
    """The columns that the user named, by flag."""
    given = {f"--{role}-column": getattr(options, f"{role}_column") for role in _ROLES}
    return {flag: [name, *name.split(",")] for flag, name in given.items() if name}


class _Unclaimed:
    """The columns that have no role yet."""

    def __init__(self, keys: Sequence[str], where: str) -> None:
        self.where = where
        self.by_name: dict[str, list[str]] = {}
        for key in keys:
            self.by_name.setdefault(fold(key), []).append(key)

    def named(self, given: str | None) -> list[str] | None:
        if given is None:
            return None
        parts = [given] if fold(given) in self.by_name else given.split(",")
        return [key for part in parts if part for key in self._exactly(part)]

    def _exactly(self, name: str) -> list[str]:
        if name in self.by_name.get(fold(name), ()):
            del self.by_name[fold(name)]
            return [name]
        return self.first([fold(name)])

    def first(self, usual: Iterable[str]) -> list[str]:
        keys = next((self.by_name.pop(name) for name in usual if name in self.by_name), [])
        if len(keys) > 1:
            raise InputError(f"{self.where}: the columns {listing(keys)} mean the same; rename or remove one")
        return keys

    def peek(self, usual: Iterable[str]) -> list[str]:
        """Like `first`, but the column stays among the others, for breakdowns."""
        return next((self.by_name[name][:1] for name in usual if name in self.by_name), [])

    def each(self, usual: Iterable[str]) -> list[str]:
        return [key for name in usual for key in self.first([name])]

    def rest(self) -> list[str]:
        return [key for keys in self.by_name.values() for key in keys]

    def numbered(self, prefix: str) -> list[str]:
        return self.each(prefix + number for number in _NUMBERS)

    def series(self, prefixes: Iterable[str], least: int) -> list[str]:
        """Columns such as `A, B, C` or `option1, option2`."""
        for prefix in prefixes:
            for marks in (_LETTERS, _NUMBERS, _NUMBERS[1:]):
                run = list(takewhile(self.by_name.__contains__, (prefix + mark for mark in marks)))
                if len(run) >= least:
                    return self.each(run)
        return []


def find_columns(row: Row, options: DataOptions, *, saved: bool = False) -> Columns:
    """`saved` rows hold outputs to score, and need no question."""
    free = _Unclaimed(list(row.cells), row.where)
    layout, free_text = find_layout(free.by_name), not _FREE_TEXT.isdisjoint(free.by_name)
    # The user's columns are claimed first, so that no usual name takes one of them.
    given = {role: free.named(getattr(options, f"{role}_column")) for role in _ROLES}

    def usual(role: str, usual_names: Sequence[str]) -> str | None:
        found = given[role]
        return next(iter(free.first(usual_names) if found is None else found), None)

    outputs = usual("outputs", _output_names(free, layout)) if saved else None
    if saved and outputs is None:
        raise _missing(row, f'column "{options.outputs_column or "outputs"}"', "--outputs-column")
    question = _question(free, layout, saved) if given["question"] is None else given["question"]
    if not question and not saved:
        wanted = f'column "{options.question_column}"' if options.question_column else "question column"
        raise _missing(row, wanted, "--question-column")
    choices, series = _choices(free, layout, saved) if given["choices"] is None else (given["choices"], [])
    answers = given["answer"]
    if answers is None:
        answers = free.first(
            [*layout.answer.split(), *names.ANSWER, *(names.CLASS if options.choices else ())]
        )
        if answers and not _is_plain(answers[0]) and not choices and not options.choices:
            # "Answer 1, Answer 2, Correct" is a quiz with options.
            choices = free.series(["answer"], 2)
        if not choices:
            answers += ([] if saved else free.numbered("answer")) + free.first(names.ALIASES)
    spare = free.peek(_SPARE_ANSWER) if answers and given["answer"] is None else []
    # Saved outputs chose among options in an order of their own, which the wrong ones do not tell.
    wrong = [] if choices or saved else free.each(names.WRONG) or free.series(_WRONG_PREFIXES, 1)
    # In collab's own layout for saved outputs, only `id` is the id.
    own = outputs and answers and fold(outputs) in ("outputs", "output") and _is_plain(answers[0])
    id_ = usual("id", ["id"] if own else [*layout.id.split(), *names.ID])
    paraphrases, context = given["paraphrases"], given["context"]
    if paraphrases is None:
        paraphrases = [] if saved else free.first(names.PARAPHRASES) + free.numbered("paraphrase")
    return Columns(
        layout=layout,
        question=tuple(question),
        answers=tuple(answers),
        choices=tuple(choices),
        outputs=outputs,
        spare_answer=next(iter(spare), None),
        wrong=tuple(wrong),
        paraphrases=tuple(paraphrases),
        id=id_,
        subject=None if saved else usual("subject", [*layout.subject.split(), *names.SUBJECT]),
        rationale=None if saved else usual("rationale", names.RATIONALE),
        kind=next(iter(free.by_name.get("kind", ())), None),
        context=tuple(free.peek([*layout.context.split(), *names.CONTEXT]) if context is None else context),
        gold_titles=next(iter(free.peek(names.GOLD_TITLES)), None),
        possible_choices=tuple(series or _lists(row, free.rest(), saved)),
        others=tuple(free.rest()),
        free_text=free_text,
    )


def named_like_options(columns: Columns) -> bool:
    return len(columns.possible_choices) > 1 or bool(_OPTION_WORD.search(fold(columns.possible_choices[0])))


def holds_labels(columns: Columns) -> bool:
    """Whether the answer column has a name such as `label`, under which a number is an option's."""
    return bool(columns.answers) and bool(
        re.search("label|index|idx|key|correct|gold$", fold(columns.answers[0]))
    )


def _missing(row: Row, wanted: str, flag: str) -> InputError:
    return InputError(f"{row.where}: no {wanted} among {listing(row.cells)}; pass {flag}")


def _is_plain(answer_column: str) -> bool:
    return fold(answer_column) in ("answer", "answers")


def _output_names(free: _Unclaimed, layout: Layout) -> list[str]:
    """`output` comes last where nothing else could hold the gold, as in Alpaca's rows with a `response`."""
    needed = [name for name in names.ANSWER if name in free.by_name] == ["output"]
    return [*layout.outputs.split(), *sorted(names.OUTPUTS, key=lambda name: needed and name == "output")]


def _question(free: _Unclaimed, layout: Layout, saved: bool) -> list[str]:
    usual = names.QUESTION + names.RARE_QUESTION
    return free.each(layout.question.split()) or (free.peek(usual) if saved else free.first(usual))


def _choices(free: _Unclaimed, layout: Layout, saved: bool) -> tuple[list[str], list[str]]:
    """The columns of options, and those that may be: beside saved outputs, `a` and `b` can be anything."""
    choices = free.each(layout.choices.split()) or free.first(names.CHOICES)
    series = [] if choices else free.series(_CHOICE_PREFIXES, 2)
    return (choices, series) if saved else (choices or series, [])


def _lists(row: Row, unused: Sequence[str], saved: bool) -> list[str]:
    """The one unused column that holds a list and could be the options."""
    known = (*names.CONTEXT, *names.GOLD_TITLES, *names.OUTPUTS, *names.ANSWER, *names.ALIASES)
    lists = [key for key in unused if fold(key) not in known and _is_list(row.cells[key])]
    named = [key for key in lists if _OPTION_WORD.search(fold(key))]
    return named[:1] or (lists if len(lists) == 1 and not saved else [])


def _is_list(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and value.startswith(('["', "['")))
