import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

import click

from collab_cli.cli.console import notice, print_json
from collab_cli.cli.model_options import answer_flags, method_flags, model_flags, take_hardware
from collab_cli.errors import InputError
from collab_cli.methods import ASK_METHODS


@click.command("ask")
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@click.option(
    "--method",
    type=click.Choice(ASK_METHODS),
    help="[default: auto; collab with -k or -p; sc with -n]",
)
@click.option("--choice", "choices", metavar="TEXT", multiple=True, help="An option; repeat it for each.")
@click.option("-p", "--paraphrase", "wordings", metavar="TEXT", multiple=True, help="A wording of your own.")
@click.option("-n", "--samples", type=int, metavar="N", help="Chains to vote over.  [default: 5]")
@click.option("--kind", type=click.Choice(["text", "number"]), help="[default: number for arithmetic]")
@click.option("--min-confidence", type=float, metavar="X", help='Below this confidence, answer "not sure".')
@click.option("--json", "as_json", is_flag=True, help="Print everything as one line of JSON.")
@click.option("-v", "--verbose", is_flag=True, help="Show wordings, rejections, tokens and chains.")
@model_flags
@method_flags
@answer_flags
def command(
    words: tuple[str, ...],
    method: str | None,
    choices: tuple[str, ...],
    wordings: tuple[str, ...],
    kind: Literal["text", "number"] | None,
    min_confidence: float | None,
    as_json: bool,
    verbose: bool,
    models: tuple[str, ...],
    prompts: Path | None,
    **given: Any,
) -> None:
    """Answer a question, and say how far to trust the answer.

    With no QUESTION it reads stdin, or on a terminal asks again and again.

    \b
    Examples:
      collab ask "Who wrote Middlemarch?"
      collab ask --method collab -v "Which river flows through Turin?"
      collab ask --method sc -n 10 "What is 17 * 23?"
      collab ask "Which is a metal?" --choice neon --choice zinc
    """
    from collab_cli.api.asking import Asking
    from collab_cli.cli.answer_view import show_answer, working
    from collab_cli.engine.engine import open_engine
    from collab_cli.methods.case import Case
    from collab_cli.methods.kit import Kit
    from collab_cli.methods.prompts import load_prompts

    hardware = take_hardware(given)
    asking = Asking.of(method, choices, wordings, kind, min_confidence, **given)
    prompt_files = load_prompts(prompts)
    interactive = not words and sys.stdin.isatty()
    if interactive and (choices or wordings):
        raise InputError("--choice and -p belong to one question; give it as an argument.")
    texts = _typed() if interactive else [asking.question(_given(words)).question]
    with closing(open_engine(models, hardware, notice)) as engine:
        kit = Kit(engine, asking.settings, prompt_files)
        for text in texts:
            try:
                with working(Case(kit, asking.question(text))) as case:
                    answer, outcome = asking.answer(engine, case, notice)
            except (InputError, KeyboardInterrupt) as error:
                if not interactive:
                    raise
                notice(str(error) or "Interrupted.")
                continue
            if as_json:
                print_json(answer.model_dump(mode="json"))
            show_answer(answer, choices, outcome if verbose else None, engine.vocabulary, quiet=as_json)


def _given(words: tuple[str, ...]) -> str:
    from collab_cli.api.asking import MAX_CHARACTERS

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
