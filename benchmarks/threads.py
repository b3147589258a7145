"""The default number of threads against fixed ones, on two cores: idle, and beside one busy process."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import median
from typing import Any

import click
import psutil

from benchmarks.process import python
from collab_cli.errors import CollabError

_QUESTION = "A train leaves at 9:15 and travels 210 km at 84 km/h. When does it arrive?"
_ASK = ["-m", "collab_cli", "ask", "--json", "--method=sc", "--samples=2", "--stop=none", "--seed=1"]
_ROWS = {"idle": (2, 1.05), "busy": (1, 1.5)}
"""The threads that the default is compared with, and how many times as long it may take."""


@click.command()
@click.option("-m", "--model", default="smollm2-135m", show_default=True, help="Small ones suffer most.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--max-tokens", type=click.IntRange(1), default=120, show_default=True)
def main(model: str, repeats: int, max_tokens: int) -> None:
    """Time `collab ask` on two cores of an idle machine. Exits 1 if a target is missed or answers differ."""
    if not hasattr(psutil.Process, "cpu_affinity"):
        raise click.ClickException("This system cannot keep a process to two cores; use Linux or Windows.")
    process = psutil.Process()
    process.cpu_affinity(process.cpu_affinity()[:2])
    command = [*_ASK, f"--model={model}", f"--max-tokens={max_tokens}", _QUESTION]
    # The first run also puts the fixed prompt on disk.
    answers = [_ask(command, 1)]
    met = True
    for row, (threads, target) in _ROWS.items():
        with _busy_process() if row == "busy" else nullcontext():
            pairs = [(_ask(command, None), _ask(command, threads)) for _ in range(repeats)]
        answers += [answer for pair in pairs for answer in pair]
        default, fixed = (median(pair[side]["usage"]["seconds"] for pair in pairs) for side in (0, 1))
        met &= default / fixed <= target
        click.echo(
            f"{row}: default {default:.2f} s, --threads {threads} {fixed:.2f} s, "
            f"{default / fixed:.2f} times as long (target <= {target})"
        )
    same = all(answer["outputs"] == answers[0]["outputs"] for answer in answers)
    click.echo(f"seeded answers: {'all the same' if same else 'DIFFERENT'}")
    sys.exit(0 if met and same else 1)


def _ask(command: list[str], threads: int | None) -> Any:
    try:
        return json.loads(python(*command, *([f"--threads={threads}"] if threads else [])).stdout)
    except CollabError as error:
        raise click.ClickException(str(error)) from None


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as child:
        try:
            yield
        finally:
            child.kill()


if __name__ == "__main__":
    main()
