"""Which of a row's columns holds what."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase

from collab_cli.data import names
from collab_cli.data.names import fold
from collab_cli.data.options import DataOptions
from collab_cli.errors import InputError

_CHOICE_PREFIXES = ("", "op", "opt", "option", "choice", "options", "choices", "ending")
_NUMBERS = [str(number) for number in range(101)]
_FREE_TEXT = {"supportingfacts", "possibleanswers"}


@dataclass(frozen=True, slots=True)
class Columns:
    question: str
    answers: tuple[str, ...]
    choices: tuple[str, ...]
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
    given = {
        "--question-column": options.question_column,
        "--answer-column": options.answer_column,
        "--choices-column": options.choices_column,
        "--paraphrases-column": options.paraphrases_column,
        "--id-column": options.id_column,
        "--subject-column": options.subject_column,
        "--rationale-column": options.rationale_column,
        "--context-column": options.context_column,
    }
    return {flag: [name, *name.split(",")] for flag, name in given.items() if name}


def listing(columns: Iterable[str]) -> str:
    quoted = [f'"{column:.30}"' for column in columns]
    return ", ".join(quoted[:12]) + (", …" if len(quoted) > 12 else "")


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

    def numbered(self, prefix: str) -> list[str]:
        return [key for number in _NUMBERS for key in self.first([prefix + number])]

    def series(self, prefixes: Iterable[str], least: int) -> list[str]:
        """Columns such as `A, B, C` or `option1, option2`."""
        for prefix in prefixes:
            for marks in (ascii_lowercase, _NUMBERS, _NUMBERS[1:]):
                run = list(takewhile(self.by_name.__contains__, (prefix + mark for mark in marks)))
                if len(run) >= least:
                    return [key for name in run for key in self.first([name])]
        return []


def find_columns(keys: Sequence[str], options: DataOptions, where: str) -> Columns:
    free = _Unclaimed(keys, where)
    free_text = not _FREE_TEXT.isdisjoint(free.by_name)
    # The user's columns are claimed first, so that no usual name takes one of them.
    question = free.named(options.question_column)
    answers = free.named(options.answer_column)
    choices = free.named(options.choices_column)
    paraphrases = free.named(options.paraphrases_column)
    id_ = free.named(options.id_column)
    subject = free.named(options.subject_column)
    rationale = free.named(options.rationale_column)
    context = free.named(options.context_column)

    def usual(given: list[str] | None, usual_names: Sequence[str]) -> str | None:
        return next(iter(free.first(usual_names) if given is None else given), None)

    question_key = usual(question, names.QUESTION)
    if question_key is None:
        wanted = f'column "{options.question_column}"' if options.question_column else "question column"
        raise InputError(f"{where}: no {wanted} among {listing(keys)}; pass --question-column")
    if choices is None:
        choices = free.first(names.CHOICES) or free.series(_CHOICE_PREFIXES, 2)
    if answers is None:
        answers = free.first(names.ANSWER)
        keyed = answers and fold(answers[0]) not in ("answer", "answers")
        if keyed and not choices:
            # "Answer 1, Answer 2, Correct" is a quiz with options.
            choices = free.series(["answer"], 2)
        if not choices:
            answers += free.numbered("answer") + free.first(names.ALIASES)
    if paraphrases is None:
        paraphrases = free.first(names.PARAPHRASES) + free.numbered("paraphrase")
    return Columns(
        question=question_key,
        answers=tuple(answers),
        choices=tuple(choices),
        paraphrases=tuple(paraphrases),
        id=usual(id_, names.ID),
        subject=usual(subject, names.SUBJECT),
        rationale=usual(rationale, names.RATIONALE),
        kind=next(iter(free.by_name.get("kind", ())), None),
        context=tuple(free.peek(names.CONTEXT) if context is None else context),
        gold_titles=next(iter(free.peek(names.GOLD_TITLES)), None),
        others=tuple(key for keys in free.by_name.values() for key in keys),
        free_text=free_text,
    )
