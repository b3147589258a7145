"""`Collab.ask_many` against a loop of `Collab.ask`, on the same short questions. Use an idle machine."""

import sys
import time
from collections.abc import Callable

import click

from collab_cli import Answer, Collab
from collab_cli.data.load import DataOptions, load

_TARGET = 1.5


@click.command()
@click.argument("data")
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--questions", "count", default=32, show_default=True)
@click.option("--method", default="auto", show_default=True)
@click.option("--threads", type=int)
def main(data: str, model: str, count: int, method: str, threads: int | None) -> None:
    """Time both ways on the first questions of DATA. The exit status is 1 below 1.5 times."""
    questions = [question.question for question in load(data, DataOptions())[:count]]
    with Collab(model, threads=threads) as collab:
        # Both sides then read the fixed prompts from disk.
        collab.ask("Who wrote Middlemarch?", method=method, effort="high")
        together, batch = _timed(lambda: collab.ask_many(questions, method=method))
        apart, loop = _timed(lambda: [collab.ask(question, method=method) for question in questions])
    same = sum(one.answer == other.answer for one, other in zip(together, apart, strict=True))
    click.echo(f"ask_many {batch:.1f} s, a loop of ask {loop:.1f} s: {loop / batch:.2f} times as fast")
    click.echo(f"{same} of {len(questions)} answers are the same")
    sys.exit(loop / batch < _TARGET)


def _timed(work: Callable[[], list[Answer]]) -> tuple[list[Answer], float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


if __name__ == "__main__":
    main()
