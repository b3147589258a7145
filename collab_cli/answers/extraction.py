"""From what a model wrote to its answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol

from collab_cli.answers.choice_reader import ChoiceReader
from collab_cli.answers.cues import cue
from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import normalise
from collab_cli.answers.number_reader import NumberReader
from collab_cli.answers.reply import reply, without_remark
from collab_cli.answers.statements import Statement, preferences, statements
from collab_cli.answers.text_reader import TextReader

_DENIAL = re.compile(rf"[*_]{{0,3}}(?:{cue('not')}|NOT)[*_]{{0,3}} ")
_INSTEAD = re.compile(r"[,;]? (?:but(?: rather)?|it['’]s|it is) ")


class Reader(Protocol):
    """What one kind of question takes for an answer."""

    def stated(self, statement: Statement) -> str | None: ...

    def implied(self, text: str) -> str | None: ...


def extract(output: str, kind: Kind, choices: Sequence[str] = (), *, stated: bool = False) -> str | None:
    """The answer as it should be shown: a letter, a number in canonical form, or anything else as written.

    With `stated`, only an explicit statement such as "the answer is X" counts. Without `choices`, any letter
    can be an option.
    """
    text = reply(output)
    said = statements(text)
    reader: Reader = NumberReader() if kind == "number" else TextReader()
    if kind == "choice":
        reader, said = ChoiceReader(tuple(choices) or ("",) * 26), chain(said, preferences(text))
    withdrawn: set[str] = set()
    for answer, denied in _readings(said, reader):
        if denied:
            withdrawn.add(normalise(answer, kind))
        elif not withdrawn or normalise(answer, kind) not in withdrawn:
            return answer
    if stated:
        return None
    body = without_remark(text)
    implied = reader.implied(body) or (reader.implied(text) if body != text else None)
    return None if implied and withdrawn and normalise(implied, kind) in withdrawn else implied


def _readings(said: Iterator[Statement], reader: Reader) -> Iterator[tuple[str, bool]]:
    """Each answer that is named, and whether it is denied. "Not 5 but 7" denies one and gives the other."""
    for text, form in said:
        parts = [(text, False)]
        if form != "before" and (denial := _DENIAL.match(text)):
            denied, *instead = _INSTEAD.split(text[denial.end() :], maxsplit=1)
            parts = [(denied, True), *((part, False) for part in instead)]
        for part, is_denied in parts:
            if answer := reader.stated(Statement(part, form)):
                yield answer, is_denied
