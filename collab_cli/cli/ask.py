import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from collab_cli.cli.console import print_json
from collab_cli.cli.conversation import History, converse
from collab_cli.cli.data_options import schema_flag
from collab_cli.cli.model_options import answer_flags, method_flags, model_flags, open_model, plugin_flag
from collab_cli.cli.piped import piped_input
from collab_cli.errors import InputError

if TYPE_CHECKING:
    from collab_cli.api.answer import Answer


@click.command("ask")
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@click.option(
    "-f",
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    help="Answer from this file or folder; - is stdin.",
)
@click.option("--passages", type=int, metavar="K", help="Most passages to read.  [default: up to 4]")
@click.option("-s", "--system", metavar="TEXT", help="A system message. It implies --kind long.")
@click.option(
    "--method",
    metavar="METHOD",
    help="auto, chat, origin, collab, direct, cot, sc or your own.  "
    "[default: auto; collab with -k or -p; sc with -n]",
)
@click.option("--choice", "choices", metavar="TEXT", multiple=True, help="An option; repeat it for each.")
@click.option(
    "--choices-from", metavar="FILE", help='A label on each line, perhaps followed by ": what it means".'
)
@schema_flag
@click.option(
    "-i", "--instruction", metavar="TEXT", help="What to ask about the text, for a label or fields."
)
@click.option("-p", "--paraphrase", "wordings", metavar="TEXT", multiple=True, help="A wording of your own.")
@click.option(
    "-n",
    "--samples",
    type=int,
    metavar="N",
    help="Chains to vote over, or with --think thoughts for collab to fuse.  [default: 5]",
)
@click.option(
    "--kind",
    type=click.Choice(["text", "number", "long"]),
    help="A short text, a number or a full reply.  [default: by the question]",
)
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

    Piped text is what the question is about. With no QUESTION it is the question, and on a terminal collab
    holds a conversation. The word `ask` may be left out.

    \b
    Examples:
      collab ask "Who wrote Middlemarch?"
      collab ask -f notes/ -f manual.pdf "Who is on call?"
      collab "How do I find files larger than 100 MB?"
      git diff | collab "Write a commit message."
      collab ask --method collab -v "Which river flows through Turin?"
      collab ask --method sc -n 10 "What is 17 * 23?"
      collab ask "Which is a metal?" --choice neon --choice zinc
      collab ask --schema "company, date, total float" -f receipt.pdf "Read this receipt."
    """
    interactive = not words and sys.stdin.isatty()
    if interactive and (given["choices"] or given["wordings"]):
        raise InputError("--choice and -p belong to one question; give it as an argument.")
    if interactive and any(Path(file).is_fifo() for file in given["files"]):
        raise InputError(
            "A pipe can be read only once; save it to a file, or give the question as an argument."
        )
    if "-" in given["files"] and words in ((), ("-",)):
        raise InputError("-f - reads the document from stdin, so give the question as an argument.")
    if words not in ((), ("-",)) and not {"-", "/dev/stdin"} & set(given["files"]):
        given["piped"] = piped_input()
    with open_model(given) as model:

        def answer(text: str, history: History) -> "Answer":
            from collab_cli.cli.answer_view import Progress, show_answer

            with Progress(stream=not as_json) as progress:
                found = model.ask(
                    text, history=history, on_text=progress.write, on_stage=progress.stage, **given
                )
            if as_json:
                print_json(found.model_dump(mode="json"))
            show_answer(found, verbose, as_json, progress.written)
            return found

        if interactive:
            # Bad flags and a missing model are reported before anything is typed.
            model.ask_many([], **given)
            # A calibration holds only for a question that stands alone.
            converse(answer, remember=not (given["min_p_correct"] or given["abstain"]))
        else:
            answer(_given(words), [])


def _given(words: tuple[str, ...]) -> str:
    from collab_cli.methods.typed import MAX_CHARACTERS

    if words and words != ("-",):
        return " ".join(words)
    return sys.stdin.buffer.read(4 * MAX_CHARACTERS + 1).decode(errors="surrogateescape")
