"""Rows a second of `collab label --schema --effort low`, beside `llama-server` with its `json_schema`.

Both get the same prompts, token for token. Use an idle machine. Neither side is timed while it loads the
model or first reads the examples.
"""

import json
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from benchmarks.label import time_server
from collab_cli import Collab
from collab_cli.engine.engine import Hardware, open_engine
from collab_cli.llama.threads import default_threads
from collab_cli.methods.fields.prompts import Sheet
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import Settings
from collab_cli.models import resolve
from collab_cli.schemas.schema import read_schema
from collab_cli.tables.reading import read_rows
from collab_cli.tables.table import Hints

_LONGEST_VALUE = 200


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("server", nargs=-1, required=True)
@click.option("--table", required=True, type=click.Path(path_type=Path), help="With a column text.")
@click.option("--schema", "given", required=True)
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--rows", "count", default=16, show_default=True)
def main(server: Sequence[str], table: Path, given: str, model: str, count: int) -> None:
    """SERVER is llama-server, with any flags to add."""
    path, threads, schema = str(resolve(model, print).path), default_threads(), read_schema(given)
    texts = [row.cells["text"] for row in read_rows(table, Hints(tidy=True))][-count:]
    with closing(open_engine([path], Hardware(), print)) as engine:
        prompter = Prompter(engine, Settings(), load_prompts())
        prompts = [Sheet(prompter, schema, text).prompt(0) for text in texts]
    peer = time_server(server, path, threads, prompts, {"json_schema": schema.json}, _LONGEST_VALUE)
    # In a new home, no row has been labelled before.
    with tempfile.TemporaryDirectory() as home:
        os.environ["COLLAB_HOME"] = home
        with Collab(path, threads=threads) as collab:
            collab.label(["Hello"], schema=given, effort="low")
            started = time.perf_counter()
            rows = collab.label(texts, schema=given, effort="low")
            seconds = time.perf_counter() - started
    pairs = zip(rows, map(json.loads, peer.labels), strict=True)
    same = [row[name] == value for row, theirs in pairs for name, value in theirs.items()]
    click.echo(
        f"{table.name}, {len(texts)} rows: {len(texts) / seconds:.3f} rows a second against "
        f"{len(texts) / peer.seconds:.3f}, {peer.seconds / seconds:.2f} times. "
        f"{sum(same)} of {len(same)} fields are the same."
    )


if __name__ == "__main__":
    main()
