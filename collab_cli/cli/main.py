"""The `collab` command. Command modules import their libraries only when they run, so `--help` is quick."""

import gc
import io
import logging
import os
import re
import sys
from difflib import get_close_matches
from functools import partial
from importlib import import_module

import click

from collab_cli.cli.console import notice
from collab_cli.errors import CollabError, InputError
from collab_cli.notices import LOGGER
from collab_cli.version import __version__

COMMANDS = (
    *("ask", "label", "serve", "eval", "report", "score", "data", "documents"),
    *("ablate", "calibrate", "prompts", "models", "doctor"),
)


def _is_question(args: list[str]) -> bool:
    """`collab "question"` means `collab ask`. A lone word, or one like a command, is taken for a slip."""
    if not args or args[0] in (*COMMANDS, "-h", "--help", "--version"):
        return False
    if not re.fullmatch(r"[a-z][a-z-]*", args[0]):
        return True
    return len(args) > 2 and args[1][:1] != "-" and not get_close_matches(args[0], COMMANDS, cutoff=0.7)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


class _Commands(click.Group):
    """Each command is the `command` of the module with its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"collab_cli.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(
            ctx, ["ask", *args] if _is_question(args) and not ctx.resilient_parsing else args
        )

    def invoke(self, ctx: click.Context) -> None:
        # At Python's default, the collector takes a tenth of the time that the imports do.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(50_000)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        LOGGER.addHandler(notices := _Notices())
        ctx.call_on_close(lambda: LOGGER.removeHandler(notices))
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except (KeyboardInterrupt, click.Abort):
            notice("Interrupted.")
            ctx.exit(130)
        except BrokenPipeError:
            # The reader, such as `head`, has what it wanted. Python flushes stdout again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (CollabError, OSError) as error:
            notice(f"Error: {error}")
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="collab")
def main() -> None:
    """Get better answers from a local model, and measure whether it helped.

    \b
    Examples:
      collab "Who wrote Middlemarch?"
      collab ask -f notes/ "Who is on call?"
      collab serve -m qwen3-4b
      collab eval questions.jsonl --limit 200
    """
