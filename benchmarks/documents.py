"""Replies to questions about documents, for a reader to judge against each row's `reference`.

The files in questions/ are model-written. A row with no reference has no answer in its documents.
"""

import json
import random
from pathlib import Path

import click

from collab_cli import Collab

_BATCH = 5
_KEPT = {"kind", "answer", "confidence", "abstained", "route", "sources", "sentences", "nearest", "usage"}


@click.command()
@click.argument("questions", type=click.Path(exists=True, path_type=Path))
@click.option("-f", "--file", "files", multiple=True, required=True, help="The documents.")
@click.option("-o", "--out", type=click.Path(path_type=Path), required=True, help="A stopped run goes on.")
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--skip", default=0, help="Leave out the first shuffled rows, as used in tuning.")
@click.option("--limit", type=int)
@click.option("--threads", type=int)
def main(
    questions: Path,
    files: list[str],
    out: Path,
    model: str,
    skip: int,
    limit: int | None,
    threads: int | None,
) -> None:
    """Write a line of JSON for each question, and count those that got "not sure"."""
    rows = _read(questions)
    random.Random(1).shuffle(rows)
    out.touch()
    rows = rows[skip:][:limit][len(_read(out)) :]
    with Collab(model, threads=threads, lazy=True) as collab, out.open("a", encoding="utf-8") as written:
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            answers = collab.ask_many([row["question"] for row in batch], files=files)
            for row, answer in zip(batch, answers, strict=True):
                print(
                    json.dumps(row | answer.model_dump(mode="json", include=_KEPT)), file=written, flush=True
                )
    done = _read(out)
    click.echo(f"not sure: {sum(row['abstained'] for row in done)} of {len(done)}")


def _read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


if __name__ == "__main__":
    main()
