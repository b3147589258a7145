"""An answer in the terminal. stdout gets the answer alone."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Self

from collab_cli.api.answer import Answer, Token
from collab_cli.api.grounds import grounds
from collab_cli.cli.console import err, notice, out, printable

_BAR = 20
_MOST_SHOWN = 8
_UNSURE = 0.3
"""A token with less probability than this had real rivals."""


class Progress:
    """On a terminal, a line that says what is being done. A long answer goes to stdout as it is written."""

    def __init__(self, stream: bool) -> None:
        self._stream = stream
        self.written = False
        self._status = err().status("Loading", refresh_per_second=6) if sys.stderr.isatty() else None

    def stage(self, line: str) -> None:
        if self._status and not self.written:
            from rich.text import Text

            self._status.update(Text(printable(line)))
            self._status.start()

    def write(self, text: str) -> None:
        if self._stream:
            if self._status:
                self._status.stop()
            self.written = True
            print(printable(text) if sys.stdout.isatty() else text, end="", flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._status:
            self._status.stop()
        if self.written:
            print(flush=True)


def show_answer(answer: Answer, verbose: bool, as_json: bool, streamed: bool) -> None:
    options = answer._options
    if verbose:
        _show_work(answer)
        if answer._tokens:
            (_show_unsure if answer.kind == "long" else _show_tokens)(answer._tokens)
    if not as_json and not streamed:
        if sys.stdout.isatty():
            out().print(printable(options.get(answer.answer or "", str(answer))), style="bold")
        else:
            print(answer, flush=True)
    for line in () if as_json else grounds(answer):
        notice(line)
    if verbose or (sys.stderr.isatty() and not as_json):
        _show_shares(answer, options)
        err().print(printable(_summary(answer)), style="dim")
    elif answer.confidence is not None and not as_json:
        notice(_summary(answer))
    for warning in _warnings(answer, options):
        notice(warning)


def _summary(answer: Answer) -> str:
    usage, votes = answer.usage, answer.votes.get(answer.answer or "")
    facts = [
        "" if answer.p_correct is None else f"p_correct {answer.p_correct:.2f}",
        "" if answer.confidence is None else f"confidence {answer.confidence:.2f} (raw)",
        f"{votes} of {len(answer.outputs)} votes" if votes else "",
        f"{answer.method}: {answer.route}" if answer.route else answer.method,
        f"{answer.model} on {answer.device}",
        f"{usage.seconds:.1f} s",
    ]
    return " · ".join(filter(None, facts))


def _warnings(answer: Answer, options: dict[str, str]) -> Iterator[str]:
    samples, documents = len(answer.outputs), answer._read_documents
    if answer.abstained and (answer.candidates or not documents):
        yield "Candidates: " + (
            "; ".join(options.get(one, one) for one in answer.candidates[:_MOST_SHOWN]) or "none"
        )
    if len(answer.wordings) == 1 and answer.rejected:
        yield "No paraphrase was usable, so this is the answer to the original alone."
    if answer.tie:
        taken = "no answer stands out" if answer.abstained else "the answer that sorts first was taken"
        yield f"The vote is tied; {taken}."
    if (
        samples > 1
        and (answer.votes or answer.answer is None)
        and (answer.unparsed or answer.truncated or answer.forced)
    ):
        yield (
            f"{samples - answer.unparsed} of {samples} samples voted: {answer.unparsed} unparsed, "
            f"{answer.truncated} cut off, {answer.forced} asked again for their answer."
        )
    elif answer.truncated and answer.outputs[0].looped:
        yield "The model kept repeating itself and was stopped; try another --seed."
    elif answer.truncated and not answer.probabilities:
        yield "The output was cut off; raise --max-tokens, or --ctx if you set it."
    if answer.thoughts_cut:
        thoughts = sum(output.thought is not None or output.thought_cut for output in answer.outputs)
        yield f"{answer.thoughts_cut} of {thoughts} thoughts reached --think-tokens and were cut short."
    if answer.answer is None:
        yield "The model gave no readable answer; -v shows what it wrote."


def _show_shares(answer: Answer, options: dict[str, str]) -> None:
    """A bar for each answer of a vote, or for each of the likeliest options."""
    from rich.table import Table

    samples = len(answer.outputs)
    rows = [
        (options.get(text, text), count / samples, f"{count}/{samples}", "█")
        for text, count in answer.votes.items()
    ]
    if answer.probabilities and not rows:
        likeliest = Counter(answer.probabilities).most_common(_MOST_SHOWN)
        rows = [(option, share, f"{share:.2f}", "█") for option, share in likeliest if round(share, 2)]
    elif answer.unparsed and samples > 1:
        rows.append(("(unparsed)", answer.unparsed / samples, f"{answer.unparsed}/{samples}", "░"))
    grid = Table.grid(padding=(0, 1))
    grid.add_column(max_width=40, overflow="ellipsis", no_wrap=True)
    for text, share, figure, block in rows:
        bar = (block if err().encoding.startswith("utf") else "#") * math.ceil(_BAR * share)
        grid.add_row(" ".join(printable(text).split()), bar, figure)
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
        if output.text not in ("", answer.answer) or len(answer.outputs) > 1:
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
    err().print(table)
    legend = "p: the token's mean probability. Under each wording: the token that it would have chosen alone."
    err().print(legend, "", sep="\n", style="dim")


def _show_unsure(tokens: Sequence[Token]) -> None:
    """A long answer again, with the spans where the model was unsure set off."""
    from rich.text import Text

    text = Text()
    for unsure, span in groupby(_with_doubt(tokens), lambda piece: piece[0]):
        words = printable("".join(written for _, written in span))
        text.append(words[: len(words) - len(words.lstrip())] if unsure else words)
        text.append(f"[?{words.lstrip()}?]" if unsure else "", "yellow")
    err().rule(Text("[?...?] marks where the model was unsure"), style="dim")
    err().print(text, "", sep="\n", soft_wrap=True)


def _with_doubt(tokens: Sequence[Token]) -> Iterator[tuple[bool, str]]:
    """Whole characters, and whether the model was unsure of any token that spells them."""
    least = 1.0
    for token in tokens:
        least = min(least, token.probability)
        if token.written:
            yield least < _UNSURE and any(map(str.isalnum, token.written)), token.written
            least = 1.0
