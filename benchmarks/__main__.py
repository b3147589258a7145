"""Runs the sides that the chosen rows need, each once a round."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.replay import replay
from benchmarks.report import results, show
from benchmarks.rows import ROWS, SPEED, Runs
from benchmarks.sides import Options, Round
from collab_cli.errors import CollabError, InputError
from collab_cli.models import resolve

_PATH = click.Path(exists=True, resolve_path=True)


def _size(name: str, default: int, text: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        name, type=click.IntRange(1), default=default, metavar="N", help=f"{text}  [{default}]"
    )


@click.command(epilog=f"Rows: {', '.join(ROWS)}. `speed` stands for {', '.join(SPEED)}.")
@click.argument("rows", metavar="[ROW]...", nargs=-1, type=click.Choice([*ROWS, "speed"]))
@click.option("-m", "--model", default="smollm3-3b", show_default=True, help="As for collab.")
@click.option("--threads", type=click.IntRange(1), required=True, metavar="N", help="For every side.")
@click.option("--mmlu", type=_PATH, help="MMLU's test folder; its knowledge subjects get chains.")
@click.option("--facts", type=_PATH, help="Short-answer questions, for collab and ask.")
@click.option("--server", type=_PATH, help="llama-server, built from the same llama.cpp source.")
@click.option("--server-flags", default="", metavar="TEXT", help="More flags for it, such as '-fa off'.")
@click.option("--random-model", type=_PATH, help="From python -m benchmarks.random_model.")
@click.option("--votes-from", type=_PATH, multiple=True, help="Runs of sc with --stop none, for agreement.")
@click.option("--json", "target", type=click.File("w"), help="Also write every figure here.")
@click.option("--seed", default=0, metavar="N", help="Of the first round.")
@_size("--repeats", 3, "Rounds, each with other questions.")
@_size("--questions", 8, "MMLU questions a round.")
@_size("--samples", 20, "Chains a question, and the server's slots.")
@_size("--max-tokens", 1000, "Longest chain.")
@_size("--loop-samples", 20, "Chains that the serial loop draws; its cost is scaled to --samples.")
@_size("--fact-questions", 20, "Short-answer questions a round.")
@_size("--ask-questions", 6, "Those of them that are asked one by one, for paraphrases.")
@_size("--long-tokens", 192, "Longest edit or prose.")
@_size("--paraphrases", 4, "Paraphrases a question.")
@_size("--random-questions", 2, "Questions a round for the random model.")
@_size("--random-tokens", 32, "Its longest chain or answer; it rarely stops by itself.")
def main(rows: Sequence[str], target: Any, **flags: Any) -> None:
    """Time collab and its baselines in turn, on the same model, prompts, sampling and threads.

    With no ROW it runs them all. Rows share the runs that they have in common. Use an idle machine.

    \b
    Example:
      python -m benchmarks collab ask memory --threads 4 --facts hotpot.jsonl
    """
    named = (row for name in rows or ROWS for row in (SPEED if name == "speed" else [name]))
    options, rows = Options(**flags), list(dict.fromkeys(named))
    sides = _sides(options, rows)
    found = None
    with tempfile.TemporaryDirectory() as scratch:
        try:
            stored = replay(map(Path, options.votes_from), options.samples) if options.votes_from else None
            rounds: list[Runs] = []
            folders = []
            for current, runs in _rounds(options, sides, Path(scratch)):
                rounds.append(runs)
                folders.append(current.full_votes)
                votes = (stored or replay(folders, options.samples)) if "agreement" in rows else None
                found = results(options, rows, rounds, votes)
        except CollabError as error:
            _say(f"Error: {error}")
            sys.exit(2 if isinstance(error, InputError) else 1)
        finally:
            # Whole rounds are worth having after a failure or Ctrl-C too.
            if found:
                show(found)
                if target:
                    json.dump(found, target, indent=2)


def _sides(options: Options, rows: Sequence[str]) -> set[str]:
    sides = {side for name in rows for side in ROWS[name].sides}
    needs = {need: name for name in rows for need in ROWS[name].needs}
    if "agreement" in rows and not options.votes_from:
        sides.add("sc")
        needs["mmlu"] = "agreement"
    for need, name in needs.items():
        if not getattr(options, need):
            raise click.UsageError(f"The row {name} needs --{need.replace('_', '-')}; or name other rows.")
    return sides


def _rounds(options: Options, sides: set[str], scratch: Path) -> Iterator[tuple[Round, Runs]]:
    if sides - {"help", "imports"}:
        # Any download happens before the clock starts.
        resolve(options.model, _say)
    for number in range(options.repeats):
        current, runs = Round(options, number, scratch), {}
        if number == 0 and sides - {"help", "imports"}:
            current.first_use(sides)
        chosen = {side: run for side, run in current.sides().items() if side in sides}
        # Every other round runs backwards, so that a machine that drifts favours no side.
        for side in reversed(chosen) if number % 2 else chosen:
            runs[side] = chosen[side]()
            _say(f"round {number + 1} of {options.repeats}, {side}: {runs[side].process_seconds:.2f} s")
        yield current, runs


def _say(message: str) -> None:
    click.echo(message, err=True)


if __name__ == "__main__":
    main()
