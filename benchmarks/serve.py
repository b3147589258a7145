"""`collab serve` against `llama-server`, with concurrent chats of two turns. Use an idle machine."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import click

from benchmarks.serve_client import COLLAB_SERVE, Server, started
from collab_cli.llama.threads import default_threads
from collab_cli.models import resolve

_TOPICS = ("tides", "vaccines", "compilers", "glaciers", "mortgages", "telescopes", "yeast", "elections")
_TASKS = (
    "{}: explain to a curious child how they work, in three paragraphs.",
    "Tell the history of {} at length, from the first discoveries until today.",
    "List ten common mistakes that people make about {}, and correct each.",
    "Write a long, vivid story in which {} save a village from ruin.",
)
_FOLLOW_UP = "Now go into much more detail, with examples."
_OURS = "collab serve"
_CELLS = 512
"""For each of llama-server's slots."""


class Turn(NamedTuple):
    first_token: float
    tokens: int


class Round(NamedTuple):
    tokens_per_second: float
    first_turn: float
    """The mean wait for the first token, with all chats arriving at once."""
    second_turn: float
    longest_wait: float


@click.command()
@click.argument("llama_server", type=click.Path(exists=True, dir_okay=False))
@click.option("-m", "--model", default="smollm3-3b", show_default=True)
@click.option("--chats", type=click.IntRange(1, len(_TOPICS)), default=8, show_default=True)
@click.option("--tokens", type=click.IntRange(1, 128), default=40, show_default=True, help="In each reply.")
@click.option("--rounds", type=click.IntRange(1, len(_TASKS)), default=2, show_default=True)
@click.option("--threads", type=int, default=default_threads)
def main(llama_server: str, model: str, chats: int, tokens: int, rounds: int, threads: int) -> None:
    """The servers take turns. The exit status is 1 if collab trails the better llama-server in any column."""
    file = resolve(model, lambda message: None)
    theirs = [
        llama_server,
        "-m",
        file.path,
        "-np",
        chats,
        "-c",
        chats * _CELLS,
        "-t",
        threads,
        "-tb",
        threads,
    ]
    # Each chat keeps its slot, so copying idle ones to a cache in RAM would only cost time.
    theirs += ["--offline", "--fit", "off", "--cache-ram", 0]
    commands = {
        _OURS: [*COLLAB_SERVE, "-m", model, "--threads", threads],
        "llama-server, one cache": [*theirs, "--kv-unified"],
        "llama-server, a cache a slot": [*theirs, "--no-kv-unified"],
    }
    options = {"model": file.name, "temperature": 0.7, "top_p": 0.95, "top_k": 40, "min_p": 0}
    options |= {"max_tokens": tokens, "chat_template_kwargs": {"enable_thinking": False}}
    results: dict[str, list[Round]] = {name: [] for name in commands}
    with ExitStack() as stack:
        servers = [(name, stack.enter_context(started(command))) for name, command in commands.items()]
        for _, server in servers:
            # Every slot then holds the template's opening.
            with ThreadPoolExecutor(chats) as pool:
                greetings = [[{"role": "user", "content": f"{number}"}] for number in range(chats)]
                list(pool.map(partial(_turn, server, options | {"max_tokens": 4}), greetings))
        for number, place in product(range(rounds), range(len(servers))):
            name, server = servers[-1 - place if number % 2 else place]
            results[name].append(_round(server, options | {"seed": number}, chats, number))
    means = {name: Round(*map(fmean, zip(*own, strict=True))) for name, own in results.items()}
    click.echo(f"{'':30}  tokens/s  seconds to the first token: turn 1, turn 2, longest")
    for name, mean in means.items():
        each = ", ".join(f"{one.tokens_per_second:.1f}" for one in results[name])
        figures = "".join(f"{figure:10.2f}" for figure in mean)
        click.echo(f"{name:30}{figures}   (tokens/s by round: {each})")
    ours = means.pop(_OURS)
    slower = any(ours.tokens_per_second < other.tokens_per_second for other in means.values())
    sys.exit(slower or any(ours[at] > other[at] for other in means.values() for at in (1, 2, 3)))


def _round(server: Server, options: dict[str, Any], chats: int, number: int) -> Round:
    """No two chats of a run have the same question."""

    def converse(place: int) -> list[Turn]:
        messages = [
            {"role": "user", "content": _TASKS[(place + number) % len(_TASKS)].format(_TOPICS[place])}
        ]
        first = _turn(server, options, messages)
        messages.append({"role": "user", "content": _FOLLOW_UP})
        return [first, _turn(server, options, messages)]

    began = time.perf_counter()
    with ThreadPoolExecutor(chats) as pool:
        conversations = list(pool.map(converse, range(chats)))
    seconds, turns = time.perf_counter() - began, [turn for both in conversations for turn in both]
    waits = [fmean(both[at].first_token for both in conversations) for at in (0, 1)]
    return Round(sum(turn.tokens for turn in turns) / seconds, *waits, max(one.first_token for one in turns))


def _turn(server: Server, options: dict[str, Any], messages: list[dict[str, str]]) -> Turn:
    """Adds the reply to `messages`."""
    began, wait, text, tokens = time.perf_counter(), None, "", 0
    for chunk in server.stream(options | {"messages": messages}):
        for choice in chunk["choices"]:
            text += choice["delta"].get("content") or ""
            if wait is None and (text or choice["finish_reason"]):
                wait = time.perf_counter() - began
        tokens = (chunk.get("usage") or {}).get("completion_tokens", tokens)
    assert wait is not None
    messages.append({"role": "assistant", "content": text})
    return Turn(wait, tokens)


if __name__ == "__main__":
    main()
