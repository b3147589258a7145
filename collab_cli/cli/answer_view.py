"""An answer in the terminal. stdout gets the answer alone."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from collab_cli.answers import letter
from collab_cli.api.answer import Answer, Token
from collab_cli.cli.console import err, notice, out, printable

_BAR = 20


@contextmanager
def working() -> Iterator[dict[str, Any]]:
    """Arguments for `ask` that show the stage, and the answer's text as it comes."""
    if not sys.stderr.isatty():
        yield {}
        return
    from rich.text import Text

    line = Text("Reading")
    with err().status(line, refresh_per_second=6) as status:

        def on_stage(stage: str) -> None:
            line.plain = f"{stage}  "
            status.update(line)

        def on_text(text: str) -> None:
            line.append(printable(text), "dim")

        yield {"on_stage": on_stage, "on_text": on_text}


def show_answer(answer: Answer, choices: Sequence[str], verbose: bool, quiet: bool) -> None:
    """`quiet` leaves stdout alone."""
    options = {letter(index): f"{letter(index)}. {choice}" for index, choice in enumerate(choices)}
    if verbose:
        _show_work(answer)
        if answer._tokens:
            _show_tokens(answer._tokens)
    if not quiet and sys.stdout.isatty():
        out().print(printable(options.get(str(answer), str(answer))), style="bold")
    elif not quiet:
        print(answer, flush=True)
    if verbose or (sys.stderr.isatty() and not quiet):
        _show_votes(answer, options)
        err().print(printable(_summary(answer)), style="dim")
    for warning in _warnings(answer, options):
        notice(warning)


def _summary(answer: Answer) -> str:
    usage = answer.usage
    facts = [
        "" if answer.p_correct is None else f"p_correct {answer.p_correct:.2f}",
        "" if answer.confidence is None else f"confidence {answer.confidence:.2f} (raw)",
        f"{answer.method}: {answer.route}" if answer.route else answer.method,
        f"{answer.model} on {answer.device}",
        f"{usage.seconds:.1f} s",
    ]
    return " · ".join(filter(None, facts))


def _warnings(answer: Answer, options: dict[str, str]) -> Iterator[str]:
    samples = len(answer.outputs)
    if answer.abstained:
        yield "Candidates: " + ("; ".join(options.get(one, one) for one in answer.candidates) or "none")
    if len(answer.wordings) == 1 and answer.rejected:
        yield "No paraphrase was usable, so this is the answer to the original alone."
    if answer.tie:
        yield "The vote is tied; the answer that sorts first was taken."
    if samples > 1 and (answer.unparsed or answer.truncated or answer.forced):
        yield (
            f"{samples - answer.unparsed} of {samples} samples voted: {answer.unparsed} unparsed, "
            f"{answer.truncated} cut off, {answer.forced} asked again for their answer."
        )
    elif answer.truncated:
        yield "The output was cut off; raise --max-tokens, or --ctx if you set it."
    if answer.thoughts_cut:
        yield f"{answer.thoughts_cut} of {samples} thoughts reached --think-tokens and were cut short."
    if answer.answer is None:
        yield "The model gave no readable answer; -v shows what it wrote."


def _show_votes(answer: Answer, options: dict[str, str]) -> None:
    from rich.table import Table

    rows = [(options.get(text, text), count, "█") for text, count in answer.votes.items()]
    rows += [("(unparsed)", answer.unparsed, "░")] if answer.unparsed and len(answer.outputs) > 1 else []
    grid = Table.grid(padding=(0, 1))
    grid.add_column(max_width=40, overflow="ellipsis", no_wrap=True)
    for text, count, block in rows:
        bar = (block if err().encoding.startswith("utf") else "#") * -(-_BAR * count // len(answer.outputs))
        grid.add_row(" ".join(printable(text).split()), bar, f"{count}/{len(answer.outputs)}")
    if rows:
        err().print(grid)


def _show_work(answer: Answer) -> None:
    console = err()
    for number, wording in enumerate(answer.wordings, 1):
        console.print(printable(f"{number}. {wording.text}"))
    for rejection in answer.rejected:
        console.print(printable(f"x  {rejection.text}  ({rejection.reason})"), style="dim")
    for number, output in enumerate(answer.outputs, 1):
        if output.thought:
            console.print(printable(f"Thought: {output.thought}"), style="dim italic")
        if output.text != answer.answer or len(answer.outputs) > 1:
            console.rule(f"output {number}" + " (cut off)" * (output.finish == "length"), style="dim")
            console.print(
                printable(output.text + (f"\n(asked again) {output.forced}" if output.forced else ""))
            )
    if len(answer.candidates) > 1 and not answer.votes:
        console.print(printable("Candidates: " + "; ".join(answer.candidates)))
    console.print()


def _show_tokens(tokens: Sequence[Token]) -> None:
    """A row for each token: the one chosen, its mean probability, and each wording's own favourite."""
    from rich.table import Table

    def shown(text: str) -> str:
        return repr(text)[1:-1].strip() or ("·" if text else "(end)")

    table = Table("token", "p", box=None, pad_edge=False, header_style="dim")
    for number in range(len(tokens[0].preferred)):
        table.add_column(f"wording {number + 1}", overflow="fold")
    for token in tokens:
        table.add_row(shown(token.text), f"{token.probability:.2f}", *map(shown, token.preferred))
    err().print(table, "")
