"""Rows a second of `collab label`, beside `llama-server` with one prompt, a grammar and 8 slots.

Use an idle machine. Neither side is timed while it loads the model or first reads the labels.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.server import await_health, call, start
from collab_cli import Collab
from collab_cli.engine.engine import Hardware, open_engine
from collab_cli.engine.request import Prompt, shared_length
from collab_cli.llama.threads import default_threads
from collab_cli.methods.decide import LANES, Decision, lane_prompt, run_lanes
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import Settings
from collab_cli.models import resolve
from collab_cli.tables.reading import read_rows
from collab_cli.tables.table import Hints

_SLOTS = 8
_LONGEST_LABEL = 32
_TARGETS = {"low": 2.0, "normal": 1.0}


@dataclass(frozen=True)
class Timing:
    seconds: float
    labels: list[str]
    tokens: int


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("server", nargs=-1, required=True)
@click.option("--table", "tables", multiple=True, required=True, help="With the columns text and label.")
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--rows", "count", default=64, show_default=True)
@click.option("--threads", type=int)
def main(server: Sequence[str], tables: Sequence[str], model: str, count: int, threads: int | None) -> None:
    """SERVER is llama-server, with any flags to add. The exit status is 1 if a target is missed."""
    path, threads, missed = str(resolve(model, print).path), threads or default_threads(), False
    for table in tables:
        rows = [row.cells for row in read_rows(Path(table), Hints(tidy=True))]
        labels = tuple(sorted({row["label"] for row in rows}))
        texts = list(dict.fromkeys(row["text"] for row in rows))[:count]
        peer, ours = _server(server, path, threads, labels, texts), _collab(path, threads, labels, texts)
        click.echo(f"{Path(table).name}: {len(texts)} rows, {len(labels)} labels, {threads} threads")
        for name, timing in {"llama-server": peer, **ours}.items():
            ratio, same = peer.seconds / timing.seconds, sum(map(str.__eq__, timing.labels, peer.labels))
            click.echo(
                f"  {name:13}{len(texts) / timing.seconds:7.2f} rows/s {ratio:6.2f} times "
                f"{timing.tokens / len(texts):7.1f} tokens a row  {same} labels as the server's"
            )
            missed |= ratio < _TARGETS.get(name, 0)
    sys.exit(missed)


def _collab(model: str, threads: int, labels: tuple[str, ...], texts: list[str]) -> dict[str, Timing]:
    timings = {}
    # In a new home, no row has been labelled before.
    with tempfile.TemporaryDirectory() as home:
        os.environ["COLLAB_HOME"] = home
        _store_prefixes(model, threads, labels)
        with Collab(model, threads=threads) as collab:
            collab.label(["Hello"], choices=labels, effort="low")
            for effort in _TARGETS:
                started = time.perf_counter()
                rows = collab.label(texts, choices=labels, effort=effort)
                seconds, tokens = time.perf_counter() - started, rows.summary["usage"]["prompt_tokens"]
                timings[effort] = Timing(seconds, [row["label"] for row in rows], tokens)
        del os.environ["COLLAB_HOME"]
    return timings


def _store_prefixes(model: str, threads: int, labels: tuple[str, ...]) -> None:
    """Every lane reads its labels before the clock starts."""
    with closing(open_engine([model], Hardware(threads), print)) as engine:
        prompter = Prompter(engine, Settings(), load_prompts())
        task = run_lanes(prompter, Decision(labels), "Hello", range(LANES["normal"]))
        list(engine.run([task], store_prefixes=True))


def _server(
    command: Sequence[str], model: str, threads: int, labels: tuple[str, ...], texts: list[str]
) -> Timing:
    grammar = "root ::= " + " | ".join(json.dumps(f" {label}", ensure_ascii=False) for label in labels)
    return time_server(
        command, model, threads, _prompts(model, labels, texts), {"grammar": grammar}, _LONGEST_LABEL
    )


def time_server(
    command: Sequence[str],
    model: str,
    threads: int,
    prompts: list[Prompt],
    constraint: dict[str, Any],
    longest: int,
) -> Timing:
    cells = _SLOTS * (max(len(prompt.tokens) for prompt in prompts) + longest)
    shared = prompts[0].tokens[: min(shared_length(prompts[0].tokens[:-1], one.tokens) for one in prompts)]

    def complete(prompt: Prompt) -> Any:
        body = {"prompt": prompt.tokens, "n_predict": longest} | constraint
        return call(port, "/completion", body | {"temperature": 0, "top_k": 1, "cache_prompt": True})

    saved = tempfile.TemporaryDirectory()
    process, port = start([*command, "--slot-save-path", saved.name], model, _SLOTS, cells, threads)
    with saved, process:
        try:
            await_health(process, port)
            # This leaves what the prompts share in every slot.
            call(port, "/completion", {"prompt": shared, "id_slot": 0, "n_predict": 1})
            for slot in range(_SLOTS):
                call(port, f"/slots/{slot}?action={'restore' if slot else 'save'}", {"filename": "shared"})
            started = time.perf_counter()
            with ThreadPoolExecutor(_SLOTS) as pool:
                replies = list(pool.map(complete, prompts))
            seconds = time.perf_counter() - started
        finally:
            process.terminate()
    if any(reply["timings"]["cache_n"] < len(shared) for reply in replies):
        raise click.ClickException("The server read the shared part again, so its time would be unfair.")
    # A reply's last token does not go through the model.
    tokens = sum(reply["timings"]["prompt_n"] + reply["tokens_predicted"] - 1 for reply in replies)
    return Timing(seconds, [reply["content"].strip() for reply in replies], tokens)


def _prompts(model: str, labels: tuple[str, ...], texts: list[str]) -> list[Prompt]:
    """Those of the first lane, token for token."""
    with closing(open_engine([model], Hardware(), print)) as engine:
        prompter = Prompter(engine, Settings(), load_prompts())
        return [lane_prompt(prompter, Decision(labels), text, 0) for text in texts]


if __name__ == "__main__":
    main()
