"""The accuracy of `collab label` with and without checked rows, and how often its promise is kept.

The model labels each text once. Every later step reads what it stored.
"""

import logging
import random
from collections import Counter
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.metrics import roc_auc_score

from collab_cli import Collab
from collab_cli.notices import LOGGER
from collab_cli.tables.reading import read_rows
from collab_cli.tables.table import Hints

Rows = list[dict[str, Any]]


@click.command()
@click.argument("table", type=click.Path(exists=True, path_type=Path))
@click.option("-i", "--instruction", default="")
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--effort", default="normal", show_default=True)
@click.option("--rows", "count", default=200, show_default=True)
@click.option("--checked", default=300, show_default=True)
@click.option("--replays", default=200, show_default=True)
@click.option("--precision", default=0.95, show_default=True)
@click.option("--threads", type=int)
def main(
    table: Path,
    model: str,
    count: int,
    checked: int,
    replays: int,
    precision: float,
    threads: int,
    **asked: str,
) -> None:
    """TABLE has the columns text and label."""
    LOGGER.setLevel(logging.ERROR)
    rows = [
        {"text": row.cells["text"], "gold": row.cells["label"]} for row in read_rows(table, Hints(tidy=True))
    ]
    flags: dict[str, Any] = {"choices": sorted({row["gold"] for row in rows}), **asked}
    scored, taught = _split(rows, count, checked)
    with Collab(model, threads=threads) as collab:
        click.echo(f"no checked rows: {_figures(collab.label(scored, **flags))}")
        learned = collab.label(scored, checked=_corrected(taught), **flags)
        click.echo(f"{len(taught)} checked rows: {_figures(learned)}")
        pool, coverages, missed = scored + taught, [], 0
        for seed in range(replays):
            sample = _corrected(collab.label(pool, sample=checked, seed=seed, **flags))
            labelled = collab.label(pool, checked=sample, precision=precision, seed=seed, **flags)
            # The checked rows are right by definition, so only the others put the promise to the test.
            texts = {row["text"] for row in sample}
            others = [row for row in labelled if row["text"] not in texts]
            right = [row["label"] == row["gold"] for row in others if row["review"] == "no"]
            missed += sum(right) < precision * len(right)
            coverages.append(len(right) / len(others))
    if replays:
        click.echo(
            f"precision {precision}: promised in {np.count_nonzero(coverages)} and missed in {missed} of "
            f"{replays} replays; {np.mean(coverages):.0%} of the unchecked rows need no review"
        )


def _split(rows: Rows, count: int, checked: int) -> tuple[Rows, Rows]:
    """No text that is scored stands twice in the table, so none is among the checked ones."""
    random.Random(0).shuffle(rows)
    times = Counter(row["text"] for row in rows)
    scored = [row for row in rows if times[row["text"]] == 1][:count]
    texts = {row["text"] for row in scored}
    return scored, [row for row in rows if row["text"] not in texts][:checked]


def _corrected(rows: Rows) -> Rows:
    return [row | {"label": row["gold"]} for row in rows]


def _figures(rows: Rows) -> str:
    right = [row["label"] == row["gold"] for row in rows]
    ranking = roc_auc_score(right, [row["label_confidence"] for row in rows])
    return f"accuracy {np.mean(right):.1%}, AUROC {ranking:.2f}, on {len(rows)} rows"


if __name__ == "__main__":
    main()
