"""From what a model wrote to its answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from collab_cli.answers.choice_reader import ChoiceReader, named_exactly
from collab_cli.answers.cues import cue
from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import normalise
from collab_cli.answers.number_reader import INTEGER, NumberReader
from collab_cli.answers.remarks import (
    Answered,
    before_praise,
    is_praise,
    may_be_remark,
    remarks_on,
    without_recap,
    without_remark,
)
from collab_cli.answers.reply import reply
from collab_cli.answers.statements import Statement, preferences, statements
from collab_cli.answers.text_reader import TextReader

_DENIAL = re.compile(
    rf"[*_]{{0,3}}(?:{cue('not')}|NOT)[*_]{{0,3}} (.*?)(?:[,;]? {cue('instead')} (.*)|$)"
    rf"|([^。\s]{{1,20}}?){cue('is_not')}(.*)",
    re.DOTALL,
)


def extract(output: str, kind: Kind, choices: Sequence[str] = (), *, stated: bool = False) -> str | None:
    """The answer as it should be shown: a letter, a number in canonical form, or anything else as written.

    With `stated`, only an explicit statement such as "the answer is X" counts. Without `choices`, any letter
    can be an option.
    """
    if kind == "number" and not stated and (whole := INTEGER.fullmatch(output)):
        return whole[1]
    options = tuple(choices) if kind == "choice" else ()
    if not stated and (named := named_exactly(output, options)):
        return named
    text = without_recap(reply(output)) if kind == "choice" else reply(output)
    said = statements(text)
    reader: NumberReader | TextReader | ChoiceReader = NumberReader() if kind == "number" else TextReader()
    if kind == "choice":
        reader, said = ChoiceReader(options or ("",) * 26), chain(said, preferences(text))
    withdrawn: set[str] = set()
    later: list[Answered] = []
    for statement, denied in _claims(said, options):
        answer = reader.stated(statement)
        if answer and denied:
            withdrawn.add(normalise(answer, kind))
        elif answer and not (withdrawn and normalise(answer, kind) in withdrawn):
            claim = Answered(answer, statement)
            if not may_be_remark(claim, text, kind):
                return _last_meant(later, claim, text)
            later.append(claim)
    if later:
        first = later.pop()
        # The answer may have been given with no statement: "Paris. I am sure the answer is right."
        before = "" if stated else before_praise(first, text)
        unstated = reader.implied(before.removesuffix(".")) if before else None
        return unstated or _last_meant(later, first, text)
    if stated:
        return None
    body = without_remark(text)
    implied = reader.implied(body) or (reader.implied(text) if body != text else None)
    return None if implied and withdrawn and normalise(implied, kind) in withdrawn else implied


def _last_meant(later: list[Answered], earlier: Answered, text: str) -> str:
    """The last answer that is no remark on the earlier one. `later` has the last first."""
    return next((claim for claim in later if not remarks_on(claim, earlier, text)), earlier).answer


def _claims(said: Iterator[Statement], options: tuple[str, ...]) -> Iterator[tuple[Statement, bool]]:
    """Each statement, and whether it is denied. "Not 5 but 7" denies one and gives the other."""
    for statement in said:
        text, form = statement.text, statement.form
        denial = _DENIAL.match(text) if form != "before" else None
        # An option's own text may begin like a denial: "not spam".
        named = named_exactly(text, options) if form in ("prose", "label", "enclosed") else None
        if named and not is_praise(statement):
            text = named
        elif denial:
            yield statement._replace(text=denial[1] or denial[3] or ""), True
            text = denial[2] or denial[4] or ""
        if text:
            yield statement._replace(text=text), False
