"""Checks on a question that somebody typed or sent. Those from a file are checked in `data/`."""

import os
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from collab_cli.data.limits import MAX_CHOICES
from collab_cli.data.question import Question
from collab_cli.errors import InputError
from collab_cli.methods.settings import MAX_PARAPHRASES
from collab_cli.stored import decode

if TYPE_CHECKING:
    from collab_cli.schemas.schema import GivenSchema, Schema

MAX_CHARACTERS = 200_000
FilePath = str | os.PathLike[str]
_HISTORY = TypeAdapter(list[tuple[str, str]])


def typed_question(
    choices: Sequence[str],
    choices_from: FilePath | None,
    instruction: str | None,
    wordings: Sequence[str],
    schema: "GivenSchema | None" = None,
) -> Question:
    """All of a question but its text."""
    if isinstance(choices, str) or isinstance(wordings, str):
        raise InputError("Give choices and wordings as lists.")
    if len(wordings) > MAX_PARAPHRASES:
        raise InputError(f"-p: give at most {MAX_PARAPHRASES} wordings.")
    if choices and choices_from:
        raise InputError("Give --choice or --choices-from, and not both.")
    if len(choices) == 1 or len(choices) > MAX_CHOICES:
        raise InputError(f"--choice: give 2 to {MAX_CHOICES} options.")
    options = tuple(checked(choice, "An option") for choice in choices)
    meanings: tuple[str, ...] = ()
    if choices_from:
        from collab_cli.data.labels import read_choices

        options, meanings = read_choices(Path(choices_from))
    many = len(options) > len(ascii_uppercase)
    if many and len(set(options)) < len(options):
        raise InputError(f'--choice: "{max(options, key=options.count):.40}" is given twice.')
    if schema is not None and options:
        raise InputError("Give --schema or --choice, and not both.")
    if instruction and not options and schema is None:
        raise InputError("-i says what to ask about a text; give --choice, --choices-from or --schema too.")
    return Question(
        "",
        "",
        "choice" if options else "text",
        choices=options,
        labels=bool(choices_from or instruction or many),
        meanings=meanings,
        instruction=checked(instruction, "The instruction") if instruction else "",
        paraphrases=tuple(checked(wording, "A wording") for wording in wordings),
        schema=None if schema is None else _schema(schema),
    )


def _schema(given: "GivenSchema") -> "Schema":
    """Imported here, as jsonschema would slow the start of any other question."""
    from collab_cli.schemas.schema import read_schema

    return read_schema(given, as_fields=True)


def checked(text: str, what: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{what} is over the limit of {MAX_CHARACTERS:,} characters.")
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} is not UTF-8 text; save or type it as UTF-8.") from None
    text = "\n".join(decode(data).splitlines()).strip()
    if not text:
        raise InputError(f"{what} is empty.")
    return text


def checked_history(history: Sequence[tuple[str, str]] | None) -> list[tuple[str, str]]:
    try:
        return _HISTORY.validate_python(history or ())
    except ValidationError:
        raise InputError("Give history as a list of (question, answer), both of them texts.") from None
