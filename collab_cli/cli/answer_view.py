"""An answer in the terminal. stdout gets the answer alone."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from collab_cli.answers import letter
from collab_cli.api.answer import Answer
from collab_cli.cli.console import err, notice, out, printable
from collab_cli.engine.request import Completion
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.methods.case import Case
from collab_cli.methods.work import Outcome

_BAR = 20


@contextmanager
def working(case: Case) -> Iterator[Case]:
    """Shows the stage, and the answer's text as it comes, until the answer is ready."""
    if not sys.stderr.isatty():
        yield case
        return
    from rich.text import Text

    line = Text("Reading")
    with err().status(line, refresh_per_second=6) as status:

        def on_stage(stage: str) -> None:
            line.plain = f"{stage}  "
            status.update(line)

        def on_text(text: str) -> None:
            line.append(printable(text), "dim")

        case.on_stage, case.on_text = on_stage, on_text
        yield case


def show_answer(
    answer: Answer, choices: Sequence[str], detail: Outcome | None, vocabulary: Vocabulary, quiet: bool
) -> None:
    """`quiet` leaves stdout alone."""
    options = {letter(index): f"{letter(index)}. {choice}" for index, choice in enumerate(choices)}
    if detail:
        _show_work(answer)
        if answer.method in ("origin", "collab"):
            _show_steps(detail.spent[-1], vocabulary)
    if not quiet and sys.stdout.isatty():
        out().print(printable(options.get(str(answer), str(answer))), style="bold")
    elif not quiet:
        print(answer, flush=True)
    if detail or (sys.stderr.isatty() and not quiet):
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
    if answer.method == "collab" and len(answer.wordings) == 1 and answer.rejected:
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


def _show_steps(completion: Completion, vocabulary: Vocabulary) -> None:
    """A row for each token: the one chosen, its mean probability, and each wording's own favourite."""
    from rich.table import Table

    def shown(token: int) -> str:
        return (
            "(end)"
            if vocabulary.ends_generation(token)
            else repr(vocabulary.text(token))[1:-1].strip() or "·"
        )

    table = Table("token", "p", box=None, pad_edge=False, header_style="dim")
    for number in range(len(completion.request.prompts)):
        table.add_column(f"wording {number + 1}", overflow="fold")
    for step in filter(None, [*completion.steps, completion.stop_step]):
        table.add_row(shown(step.token), f"{step.probabilities.mean():.2f}", *map(shown, step.preferred))
    err().print(table, "")
