"""The interactive prompt of `collab ask`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from collab_cli.cli.console import notice
from collab_cli.errors import InputError

if TYPE_CHECKING:
    from collab_cli.api.answer import Answer

History = list[tuple[str, str]]

_HELP = """Type a question or a request. Earlier ones are remembered, unless a calibration is required.
  /clear  forget the conversation
  /help   show this
  exit    leave; so does Ctrl-D. Ctrl-C stops an answer"""


def converse(answer: Callable[[str, History], "Answer"], remember: bool) -> None:
    history: History = []
    notice("Type a question, /help or exit." + ("" if remember else " Each question stands alone."))
    for text in _typed():
        command = text.lower()
        if command.removeprefix("/") in ("exit", "quit", "bye"):
            return
        if command == "/clear":
            history.clear()
            notice("The conversation is forgotten.")
        elif command == "help" or (command[0] == "/" and command[1:].isalpha()):
            notice(_HELP)
        else:
            try:
                found = answer(text, history)
                # The model would copy "not sure", which is not an answer of its own.
                if remember and found.answer and not found.abstained:
                    history.append((found.question, found.answer))
            except (InputError, KeyboardInterrupt) as error:
                notice(str(error) or "Interrupted.")


def _typed() -> Iterator[str]:
    # Importing it gives input() line editing and history. Windows has none.
    with suppress(ImportError):
        import readline  # noqa: F401
    with suppress(EOFError):
        while True:
            if text := input("> " if sys.stdout.isatty() else "").strip():
                yield text
    notice("")
