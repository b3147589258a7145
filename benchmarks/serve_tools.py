"""How often `collab serve` and `llama-server --jinja` call the right tool, on rows of BFCL."""

import json
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.bfcl import Call, Row, is_right, kind_of, request_of
from benchmarks.serve_client import COLLAB_SERVE, Server, started
from collab_cli.analysis.statistics import auroc, difference
from collab_cli.engine.tool_format import CLOSE, OPEN
from collab_cli.llama.threads import default_threads
from collab_cli.models import resolve

Result = dict[str, Any]
_PLAIN, _PEER = "plain", "llama-server"
_CLIENTS, _CELLS = 4, 8192
_TUNING_STEP = 5
"""Every fifth row of the file was looked at while `auto` was built, and is left out."""
_ENOUGH_WORDS = 120
"""In characters. A reply that has made no call by then counts as making none, and is not read on."""
_ASKED = {"temperature": 0, "max_tokens": 256, "chat_template_kwargs": {"enable_thinking": False}}


@click.command()
@click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--method", "methods", multiple=True, default=[_PLAIN, "auto"], show_default=True)
@click.option("--llama-server", type=click.Path(exists=True), help="Ask this program, and not collab.")
@click.option("--limit", type=int, help="So many rows, of each kind in turn. 0 only reports.")
@click.option("--threads", type=int, default=default_threads)
def main(
    data: Path,
    out: Path,
    model: str,
    methods: Sequence[str],
    llama_server: str | None,
    limit: int | None,
    threads: int,
) -> None:
    """DATA has `id`, `question`, `function` and `ground_truth` on each line. OUT gets the replies.

    A run adds what OUT lacks, and compares two sides on the rows that both have answered.
    """
    out.touch()
    done = {(one["side"], one["id"]) for one in _lines(out)}
    sides = [_PEER] if llama_server else methods
    rows = [row for row in _sample(data)[:limit] if any((side, row["id"]) not in done for side in sides)]
    if rows:
        file = resolve(model, lambda message: None)
        command: list[object] = [*COLLAB_SERVE, "-m", model, "--threads", threads, "--ctx", _CELLS]
        if llama_server:
            command = [llama_server, "-m", file.path, "--jinja", "-np", _CLIENTS, "-c", _CELLS, "-t", threads]
            command += ["-tb", threads, "--kv-unified", "--offline", "--fit", "off", "--cache-ram", 0]
        with started(command) as server, ThreadPoolExecutor(_CLIENTS) as pool, out.open("a") as log:
            for results in pool.map(partial(_answer, server, file.name, sides, done), rows):
                print(*map(json.dumps, results), sep="\n", file=log, flush=True)
    _report(_lines(out))


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _sample(data: Path) -> list[Row]:
    rows = [row for place, row in enumerate(_lines(data)) if place % _TUNING_STEP]
    kinds = [list(own) for _, own in groupby(sorted(rows, key=kind_of), kind_of)]
    return [row for row in chain(*zip_longest(*kinds)) if row]


def _answer(
    server: Server, name: str, sides: Sequence[str], done: set[tuple[str, str]], row: Row
) -> list[Result]:
    """The sides follow one another, so that the later ones find the prompt in the cache."""
    results = []
    for side in sides:
        if (side, row["id"]) in done:
            continue
        asked = {"model": name if side in (_PLAIN, _PEER) else f"{name}:{side}"}
        if side == "auto":
            # This shapes only the answer that follows a vote for no call, which then streams.
            asked |= {"collab": {"kind": "long"}}
        text, calls, confidence = _reply(server, request_of(row) | _ASKED | asked)
        in_text = side == _PEER and not calls and OPEN in text
        calls = _calls_in(text) if in_text else calls
        scored = {"side": side, "id": row["id"], "right": is_right(calls, row), "confidence": confidence}
        results.append(scored | {"calls": calls, "text": text, "in_text": in_text})
    return results


def _reply(server: Server, body: dict[str, Any]) -> tuple[str, list[Call], float | None]:
    text, confidence = "", None
    parts: dict[int, dict[str, str]] = {}
    with closing(server.stream(body)) as chunks:
        for chunk in chunks:
            confidence = chunk.get("collab", {}).get("call_confidence", confidence)
            for choice in chunk.get("choices", []):
                text += choice["delta"].get("content") or ""
                for call in choice["delta"].get("tool_calls", []):
                    own = parts.setdefault(call["index"], {"name": "", "arguments": ""})
                    for key in own:
                        own[key] += call["function"].get(key, "")
            if len(text) > _ENOUGH_WORDS and not parts and OPEN not in text:
                break
    return text, [(own["name"], _loaded(own["arguments"])) for own in parts.values()], confidence


def _calls_in(text: str) -> list[Call]:
    """llama-server leaves some models' calls in the text, where no client finds them. They count here."""
    written = [_loaded(part.partition(CLOSE)[0]) for part in text.split(OPEN)[1:]]
    return [(one.get("name"), one.get("arguments")) if isinstance(one, dict) else ("", {}) for one in written]


def _loaded(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _report(results: Sequence[Result]) -> None:
    sides: dict[str, dict[str, Result]] = {}
    for result in results:
        sides.setdefault(result["side"], {})[result["id"]] = result
    for side, own in sides.items():
        asked, right = (
            Counter(map(kind_of, own.values())),
            Counter(kind_of(one) for one in own.values() if one["right"]),
        )
        each = ", ".join(f"{kind} {right[kind]} of {asked[kind]}" for kind in asked)
        click.echo(f"{side}: {right.total()} of {len(own)} right; {each}")
        if in_text := sum(one.get("in_text", False) for one in own.values()):
            click.echo(f"  {in_text} replies had their calls only in the text")
        baseline = _PEER if side == _PLAIN else _PLAIN
        if side != _PEER and baseline in sides:
            pairs = [
                (one["right"], sides[baseline][at]["right"])
                for at, one in own.items()
                if at in sides[baseline]
            ]
            click.echo(f"  {difference(*np.array(pairs, float).T, baseline)}")
        if rated := [
            (one["confidence"], one["right"]) for one in own.values() if one["calls"] and one["confidence"]
        ]:
            click.echo(f"  AUROC of the confidence in {len(rated)} calls: {auroc(*np.array(rated, float).T)}")


if __name__ == "__main__":
    main()
