"""From what a model wrote to its answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol

from collab_cli.answers.choice_reader import ChoiceReader
from collab_cli.answers.kinds import Kind
from collab_cli.answers.normal_form import normalise
from collab_cli.answers.number_reader import NumberReader
from collab_cli.answers.statements import Statement, preferences, statements
from collab_cli.answers.text_reader import TextReader

_THOUGHT_TAG = re.compile(r"[<\[](/?)(?:think|thinking|thought)[>\]]", re.IGNORECASE)
_END_OF_TURN = re.compile(r"<\|(?:im_end|endoftext|eot_id|end)\|>|</s>|<end_of_turn>")
_NEXT_QUESTION = re.compile(r"\n(?:(?P<turn>Q|User|Human)|\**(?:Question|Problem)(?: \d{1,3})?)\**:")
_DENIAL = re.compile(r"[*_]{0,3}(?:not|NOT|pas)\b[*_]{0,3} ")


class Reader(Protocol):
    """What one kind of question takes for an answer."""

    def stated(self, statement: Statement) -> str | None: ...

    def implied(self, text: str) -> str | None: ...


def extract(output: str, kind: Kind, choices: Sequence[str] = (), *, stated: bool = False) -> str | None:
    """The answer as it should be shown: a letter, a number in canonical form, or free text as written.

    With `stated`, only an explicit statement such as "the answer is X" counts. Without `choices`, any letter
    can be an option.
    """
    text, options = _reply(output), choices or ("",) * 26
    readers: dict[Kind, Reader] = {
        "text": TextReader(),
        "number": NumberReader(),
        "choice": ChoiceReader(options),
    }
    reader = readers[kind]
    said = chain(statements(text), preferences(text) if kind == "choice" else ())
    withdrawn = set()
    for answer, denied in _readings(said, reader):
        if denied:
            withdrawn.add(normalise(answer, kind))
        elif normalise(answer, kind) not in withdrawn:
            return answer
    implied = None if stated else reader.implied(text)
    return None if implied and withdrawn and normalise(implied, kind) in withdrawn else implied


def _readings(said: Iterator[Statement], reader: Reader) -> Iterator[tuple[str, bool]]:
    """Each answer that is named, and whether it is denied. "Not 5 but 7" denies one and gives the other."""
    for text, form in said:
        parts = [(text, False)]
        if form != "before" and (denial := _DENIAL.match(text)):
            denied, *instead = re.split(
                r"[,;]? (?:but(?: rather)?|it['’]s|it is) ", text[denial.end() :], maxsplit=1
            )
            parts = [(denied, True), *((part, False) for part in instead)]
        for part, is_denied in parts:
            if answer := reader.stated(Statement(part, form)):
                yield answer, is_denied


def _reply(output: str) -> str:
    """The output without its thoughts, and without the questions that a model goes on to ask itself."""
    text = _END_OF_TURN.split(_without_thoughts(output), maxsplit=1)[0]
    text = "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()
    found = _NEXT_QUESTION.search(text)
    if found and (found["turn"] or any(statement.text for statement in statements(text[: found.start()]))):
        return text[: found.start()].rstrip()
    return text


def _without_thoughts(output: str) -> str:
    first, *rest = _THOUGHT_TAG.split(output)
    kept, thinking = [first], False
    for closing, text in zip(rest[::2], rest[1::2], strict=True):
        if closing:
            # The chat template may have opened the thought, so that the output only closes it.
            if not thinking:
                kept.clear()
            kept.append(text)
        thinking = not closing
    return "\n".join(kept)
