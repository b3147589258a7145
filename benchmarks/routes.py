"""How often a request gets the form of answer that it wants.

The requests in routes.jsonl are model-written and model-labelled, and the prompt was not tuned on them.
"""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import click

from collab_cli.data.question import Question
from collab_cli.engine.engine import Hardware, open_engine
from collab_cli.methods.auto import AUTO
from collab_cli.methods.problem import prepare
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.registry import route
from collab_cli.methods.settings import make_settings

_WANTS = {"text": "fact", "number": "sum", "long": "reply"}


@click.command()
@click.argument("requests", type=click.Path(path_type=Path), default=Path(__file__).with_suffix(".jsonl"))
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--threads", type=int)
def main(requests: Path, model: str, threads: int | None) -> None:
    """Print each request that takes the wrong route, and the counts."""
    rows = [json.loads(line) for line in requests.read_text(encoding="utf-8").splitlines()]
    counts = Counter()
    with closing(open_engine([model], Hardware(threads), print)) as engine:
        prompter = Prompter(engine, make_settings(), load_prompts())

        def task(row):
            problem, _ = yield from route(prepare(prompter, Question("", row["request"])), AUTO)
            return row, _WANTS[problem.forms[0]]

        for row, got in engine.run(map(task, rows), store_prefixes=True):
            counts[row["wants"], got] += 1
            if got != row["wants"]:
                click.echo(f"wants {row['wants']}, gets {got}: {row['request']!r:.100}")
    for wants in _WANTS.values():
        click.echo(f"{wants}: " + ", ".join(f"{counts[wants, got]} {got}" for got in _WANTS.values()))


if __name__ == "__main__":
    main()
