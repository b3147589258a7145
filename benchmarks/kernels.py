"""collab's native kernels against llama.cpp's own, on any GGUF. Use an idle machine."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import click
from rich.console import Console
from rich.table import Column, Table

from collab_cli.errors import CollabError
from collab_cli.llama import kernels
from collab_cli.llama.context import Context, Entry
from collab_cli.llama.model import Model
from collab_cli.llama.threads import Threads
from collab_cli.models import resolve
from collab_cli.usage import Usage

_PROMPT = 256
_LANES = (1, 2, 4, 8, 20, 64)


@click.command()
@click.option("-m", "--model", default="smollm3-3b", show_default=True, help="As for collab.")
@click.option("--threads", type=click.IntRange(1), required=True, metavar="N")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True, help="The best one counts.")
def main(model: str, threads: int, repeats: int) -> None:
    """Time a prompt of 256 tokens, and then steps of 1 to 64 lanes that share it."""
    try:
        path = resolve(model, click.echo).path
        native, stock = (_in_child(path, threads, repeats, native) for native in (True, False))
    except CollabError as error:
        raise click.ClickException(str(error)) from None
    numbers = (Column(name, justify="right") for name in ("stock ms", "native ms", "times as fast"))
    table = Table("work", *numbers, box=None, pad_edge=False)
    for work in stock:
        times = (f"{1000 * side[work]:.1f}" for side in (stock, native))
        table.add_row(work, *times, f"{stock[work] / native[work]:.2f}")
    Console().print(table)


def _in_child(path: Path, threads: int, repeats: int, native: bool) -> dict[str, float]:
    """A process keeps the kernels that it has loaded."""
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        return child.submit(_measure, path, threads, repeats, native).result()


def _measure(path: Path, threads: int, repeats: int, native: bool) -> dict[str, float]:
    if not native:
        os.environ["COLLAB_KERNELS"] = "off"
    elif reason := kernels.why_not():
        raise CollabError(f"The native kernels are not in use: {reason}.")
    cells, size = _PROMPT + repeats * max(_LANES), 1 + max(_LANES)
    with (
        closing(Model(path, 0, click.echo)) as model,
        closing(Context(model, cells, size, Threads(threads), Usage())) as context,
    ):
        prompt, reads = [Entry(place, place, [0]) for place in range(_PROMPT)], []
        for _ in range(repeats):
            context.clear()
            reads.append(_timed(context, prompt) / _PROMPT)
        steps = {f"a step of {lanes}": _step(context, lanes, repeats) for lanes in _LANES}
    return {"a token of the prompt": min(reads), **steps}


def _step(context: Context, lanes: int, repeats: int) -> float:
    sequences = range(1, lanes + 1)
    for sequence in sequences:
        context.copy(0, sequence, _PROMPT)
    batches = ([Entry(one, _PROMPT + step, [one], True) for one in sequences] for step in range(repeats))
    best = min(_timed(context, batch) for batch in batches)
    for sequence in sequences:
        context.remove(sequence)
    return best


def _timed(context: Context, entries: Sequence[Entry]) -> float:
    started = time.perf_counter()
    context.decode(entries)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
