"""Writes commands.md from the commands' own help. Run it with `make docs`."""

from collections.abc import Iterator
from pathlib import Path

import click

from collab_cli.cli.main import main

PAGE = Path(__file__).with_name("commands.md")
_OPENING = """\
# Commands

`make docs` writes this page from the commands' help. Results go to stdout and all else to stderr. The exit
status is 0 on success, 2 for bad usage or input, 1 for other failures and 130 after Ctrl-C.

For shell completion, add one line to your shell's start-up file:

```sh
eval "$(_COLLAB_COMPLETE=bash_source collab)"    # ~/.bashrc
eval "$(_COLLAB_COMPLETE=zsh_source collab)"     # ~/.zshrc
_COLLAB_COMPLETE=fish_source collab | source     # ~/.config/fish/config.fish
```
"""


def contexts(
    command: click.Command = main, name: str = "collab", parent: click.Context | None = None
) -> Iterator[click.Context]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield context
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from contexts(command.get_command(context, inner), inner, context)


def page() -> str:
    return _OPENING + "".join(f"\n## {c.command_path}\n\n```text\n{c.get_help()}\n```\n" for c in contexts())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
