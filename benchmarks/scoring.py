"""CPU time of `collab score` on long, repetitive outputs and on many short ones."""

import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

from collab_cli.evaluation.outputs import score_file

_LENGTH = 8000
"""Characters in a long output: about 2,000 tokens, at which harnesses cut off a model that loops."""
_LOOPS = (
    "Option (A) gives {n} J, which is not (B) or (C), so we look at the second option again. ",
    "The answer is not (D). The answer is (E) if x = {n}, but the rate is lower. ",
    "Step {n}: $x = \\frac{{{n}}}{{2}} + 3y$, so the correct answer is one of the options above.\n",
    "A, B, C, D, ",
    "The answer is (B). ",
    "The pressure in the vessel rises, and the gas does {n} J of work on the piston. ",
)


def _long_row(rng: random.Random) -> dict[str, object]:
    loop, counts = rng.choice(_LOOPS), rng.random() < 0.5
    output = "".join(loop.format(n=n if counts else 7) for n in range(_LENGTH // len(loop)))
    choices = [f"{rng.randrange(10**4)} J of work at {rng.randrange(10**3)} K" for _ in range(10)]
    return {"answer": "B", "choices": choices, "outputs": [output + rng.choice(["", "The answer is (B)."])]}


def _short_row(rng: random.Random) -> dict[str, object]:
    gold = rng.randrange(10**6)
    outputs = [f"The answer is {gold}.", f"So she earns ${gold:,}.", str(rng.randrange(10**6))]
    return {"answer": str(gold), "outputs": outputs}


def _seconds(row: Callable[[random.Random], dict[str, object]], count: int) -> float:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "outputs.jsonl"
        path.write_text("".join(json.dumps(row(rng)) + "\n" for _ in range(count)), encoding="utf-8")
        start = time.process_time()
        score_file(path)
        return time.process_time() - start


@click.command()
@click.option("--share", default=1.0, show_default=True, help="Run this share of the rows.")
def main(share: float) -> None:
    """Print each time beside its target."""
    for label, row, count, target in (
        ("long, repetitive outputs", _long_row, 3000, 15),
        ("rows of three short numbers", _short_row, 20_000, 5),
    ):
        rows = round(count * share)
        click.echo(f"{rows:,} {label}: {_seconds(row, rows):.2f} s (target: under {target * share:g} s)")


if __name__ == "__main__":
    main()
