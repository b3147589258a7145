import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from collab_cli.cli.console import notice, print_json
from collab_cli.cli.model_options import answer_flags, method_flags, model_flags, open_model, plugin_flag
from collab_cli.errors import InputError


@click.command("ask")
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@click.option(
    "--method",
    metavar="METHOD",
    help="auto, origin, collab, direct, cot, sc or your own.  "
    "[default: auto; collab with -k or -p; sc with -n]",
)
@click.option("--choice", "choices", metavar="TEXT", multiple=True, help="An option; repeat it for each.")
@click.option("-p", "--paraphrase", "wordings", metavar="TEXT", multiple=True, help="A wording of your own.")
@click.option("-n", "--samples", type=int, metavar="N", help="Chains to vote over.  [default: 5]")
@click.option("--kind", type=click.Choice(["text", "number"]), help="[default: number for arithmetic]")
@click.option("--min-confidence", type=float, metavar="X", help='Below this confidence, answer "not sure".')
@click.option("--min-p-correct", type=float, metavar="P", help="The same for the calibrated chance.")
@click.option("--abstain", is_flag=True, help="The same for the threshold of `collab calibrate --precision`.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as one line of JSON.")
@click.option("-v", "--verbose", is_flag=True, help="Show wordings, rejections, tokens and chains.")
@plugin_flag
@model_flags
@method_flags
@answer_flags
def command(words: tuple[str, ...], as_json: bool, verbose: bool, **given: Any) -> None:
    """Answer a question, and say how far to trust the answer.

    With no QUESTION it reads stdin, or on a terminal asks again and again.

    \b
    Examples:
      collab ask "Who wrote Middlemarch?"
      collab ask --method collab -v "Which river flows through Turin?"
      collab ask --method sc -n 10 "What is 17 * 23?"
      collab ask "Which is a metal?" --choice neon --choice zinc
    """
    from collab_cli.cli.answer_view import show_answer, working

    interactive = not words and sys.stdin.isatty()
    if interactive and (given["choices"] or given["wordings"]):
        raise InputError("--choice and -p belong to one question; give it as an argument.")
    with open_model(given) as model:
        if interactive:
            # Bad flags and a missing model are reported before anything is typed.
            model.ask_many([], **given)
        for text in _typed() if interactive else [_given(words)]:
            try:
                with working() as hooks:
                    answer = model.ask(text, **hooks, **given)
            except (InputError, KeyboardInterrupt) as error:
                if not interactive:
                    raise
                notice(str(error) or "Interrupted.")
                continue
            if as_json:
                print_json(answer.model_dump(mode="json"))
            show_answer(answer, given["choices"], verbose, quiet=as_json)


def _given(words: tuple[str, ...]) -> str:
    from collab_cli.api.query import MAX_CHARACTERS

    if words and words != ("-",):
        return " ".join(words)
    return sys.stdin.buffer.read(4 * MAX_CHARACTERS + 1).decode(errors="surrogateescape")


def _typed() -> Iterator[str]:
    # Importing it gives input() line editing and history. Windows has none.
    with suppress(ImportError):
        import readline  # noqa: F401
    notice("Type a question. Ctrl-D ends.")
    with suppress(EOFError):
        while True:
            if text := input("> " if sys.stdout.isatty() else "").strip():
                yield text
    notice("")
