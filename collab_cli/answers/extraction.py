"""From what a model wrote to its answer."""

import re
from collections.abc import Sequence

from collab_cli.answers.kinds import Kind, letter
from collab_cli.answers.markup import plain, unstyled
from collab_cli.answers.normal_form import normalise
from collab_cli.answers.numbers import in_digits, spell
from collab_cli.answers.statements import statements


def extract(output: str, kind: Kind, choices: Sequence[str] = (), *, stated: bool = False) -> str | None:
    """The answer as it should be shown, or None. With `stated`, only an explicit statement counts."""
    text = output.rpartition("</think>")[2].partition("<think>")[0].strip()
    for statement in statements(text):
        if answer := _read(statement.text, kind, choices, 0):
            return answer
    return None if stated else _read(text[-4000:], kind, choices, -1)


def _read(text: str, kind: Kind, choices: Sequence[str], which: int) -> str | None:
    if kind == "number":
        numbers = list(in_digits(plain(text)))
        return spell(numbers[which].value) if numbers else None
    line = unstyled(text).strip().partition("\n")[0]
    if kind == "text":
        return (line if which else line.rstrip(".")) or None
    for index, choice in enumerate(choices):
        if normalise(line, "text") in (letter(index).lower(), normalise(choice, "text")):
            return letter(index)
    found = re.search(r"\b[A-Z]\b", line)
    return found[0] if found and ord(found[0]) - ord("A") < len(choices) else None
