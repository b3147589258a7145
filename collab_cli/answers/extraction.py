"""From what a model wrote to its answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from collab_cli.answers.choice_reader import ChoiceReader
from collab_cli.answers.cues import cue
from collab_cli.answers.kinds import Kind
from collab_cli.answers.mentions import named_exactly
from collab_cli.answers.normal_form import normalise
from collab_cli.answers.number_reader import INTEGER, NumberReader
from collab_cli.answers.reply import reply, without_remark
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
    text = reply(output)
    said = statements(text)
    reader: NumberReader | TextReader | ChoiceReader = NumberReader() if kind == "number" else TextReader()
    if kind == "choice":
        reader, said = ChoiceReader(options or ("",) * 26), chain(said, preferences(text))
    withdrawn: set[str] = set()
    for statement, denied in _claims(said, options):
        if (answer := reader.stated(statement)) and denied:
            withdrawn.add(normalise(answer, kind))
        elif answer and not (withdrawn and normalise(answer, kind) in withdrawn):
            return answer
    if stated:
        return None
    body = without_remark(text)
    implied = reader.implied(body) or (reader.implied(text) if body != text else None)
    return None if implied and withdrawn and normalise(implied, kind) in withdrawn else implied


def _claims(said: Iterator[Statement], options: tuple[str, ...]) -> Iterator[tuple[Statement, bool]]:
    """Each statement, and whether it is denied. "Not 5 but 7" denies one and gives the other."""
    for text, form in said:
        # An option's own text may begin like a denial: "not spam".
        if form in ("prose", "label", "enclosed") and (named := named_exactly(text, options)):
            text = named
        elif form != "before" and (denial := _DENIAL.match(text)):
            yield Statement(denial[1] or denial[3] or "", form), True
            text = denial[2] or denial[4] or ""
        if text:
            yield Statement(text, form), False
