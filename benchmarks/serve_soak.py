"""Many mixed requests to `collab serve`, with bad ones, disconnects and stalled readers, and its memory."""

import json
import random
import socket
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, IncompleteRead
from typing import Any

import click
import psutil
from jsonschema import Draft202012Validator

from benchmarks.serve_client import CHAT, COLLAB_SERVE, Server, started
from collab_cli.server.run import PATIENCE

_KINDS = {
    **{"chat": 14, "stream": 14, "text": 10, "method": 5, "decision": 4, "tools": 8, "schema": 6},
    **{"bad": 18, "left": 8, "left a stream": 8, "left a call": 4, "stalled": 1},
}
"""With their shares in percent."""
_METHODS = {"auto": {"effort": "low"}, "sc": {"samples": 5}, "collab": {"paraphrases": 1}}
_FLOOD = {"echo": True, "logprobs": 20, "max_tokens": 1, "n": 64, "stream": True}
"""A cheap way to a reply that is larger than the system's buffers."""
_PARTS = 10
_MOST_GROWTH = 0.02
"""From the end of the first half, by when the cache has filled."""


@click.command()
@click.option("-m", "--model", default="smollm2-135m", show_default=True)
@click.option("--requests", "count", default=1000, show_default=True)
@click.option("--clients", default=8, show_default=True)
@click.option("--threads", type=int)
def main(model: str, count: int, clients: int, threads: int | None) -> None:
    """The exit status is 1 if a request was answered wrongly or is left running, or if memory grew."""
    kinds = random.Random(0).choices(list(_KINDS), list(_KINDS.values()), k=count)
    passed: Counter[str] = Counter()
    megabytes = []
    stalled: list[HTTPConnection] = []
    command = [*COLLAB_SERVE, "-m", model, *(["--threads", threads] if threads else [])]
    with started(command) as server, ThreadPoolExecutor(clients) as pool:
        name = server.call("/v1/models")[1]["data"][0]["id"]
        for part in range(_PARTS):
            numbers = range(part * count // _PARTS, (part + 1) * count // _PARTS)
            own = [kinds[number] for number in numbers]
            results = pool.map(partial(_try, server, name, stalled), own, numbers)
            passed.update(kind for kind, right in zip(own, results, strict=True) if right)
            megabytes.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
        time.sleep(PATIENCE + 5)
        running = server.call("/health")[1]["requests"]
        passed["stalled"] -= sum(not _was_dropped(connection) for connection in stalled)
    for kind, sent in Counter(kinds).items():
        click.echo(f"{kind}: {passed[kind]} of {sent} as expected")
    click.echo(f"resident MB after each tenth: {' '.join(f'{size:.0f}' for size in megabytes)}")
    click.echo(f"{running} requests left running; exit status {server.process.returncode} after SIGTERM")
    grew = megabytes[-1] > megabytes[_PARTS // 2 - 1] * (1 + _MOST_GROWTH)
    sys.exit(bool(passed.total() < count or running or grew or server.process.returncode))


def _try(server: Server, name: str, stalled: list[HTTPConnection], kind: str, number: int) -> bool:
    """Whether the request ended as it should. Each has a question of its own."""
    dice = random.Random(number)
    question = f"What is {number} * {dice.randint(2, 99)}?"
    asked = {"model": name, "max_tokens": dice.randint(1, 6), "n": dice.choice([1, 1, 1, 2]), "seed": number}
    chat = asked | {"messages": [{"role": "user", "content": question}], "logprobs": dice.random() < 0.2}
    chat |= dice.choice([{}, {"presence_penalty": 1.5, "keep_alive": "5m"}])
    schema = _schema(number)
    tools = [{"type": "function", "function": {"name": "times", "parameters": schema}}]
    match kind:
        case "chat":
            return _is_answered(*server.call(CHAT, chat), chat["n"])
        case "stream":
            chunks = list(server.stream(chat))
            ended = [one for chunk in chunks for one in chunk.get("choices", []) if one["finish_reason"]]
            return len(ended) == chat["n"] and bool(chunks[-1].get("usage"))
        case "text":
            text = asked | {"prompt": question} | dice.choice([{}, {"echo": True, "logprobs": 2}])
            return _is_answered(*server.call("/v1/completions", text), text["n"])
        case "method":
            method = dice.choice(list(_METHODS))
            small = {"model": f"{name}:{method}", "n": 1, "collab": _METHODS[method]}
            status, reply = server.call(CHAT, chat | small)
            return _is_answered(status, reply, 1) and reply["collab"]["method"] == method
        case "decision":
            questions = {"even": {"type": "noul", "instructions": "Is the result even?"}}
            status, reply = server.call(
                "/v1/systemone", {"model": name, "state": question, "questions": questions}
            )
            return status == HTTPStatus.OK and 0 <= reply["answers"]["even"]["noul"] <= 1
        case "tools":
            offer = {"tools": tools, "tool_choice": dice.choice(["auto", "required"]), "max_tokens": 40}
            model = name + dice.choice(["", "", "", ":sc"]) * (offer["tool_choice"] == "required")
            status, reply = server.call(CHAT, chat | offer | {"model": model, "n": 1})
            return _is_answered(status, reply, 1) and _has_valid_calls(reply["choices"][0], offer, schema)
        case "schema":
            form = {"type": "json_schema", "json_schema": {"name": "factors", "schema": schema}}
            chunks = server.stream(chat | {"response_format": form, "max_tokens": 40, "n": 1})
            deltas = [choice["delta"] for chunk in chunks for choice in chunk.get("choices", [])]
            return _is_valid("".join(delta.get("content", "") for delta in deltas), schema)
        case "left a call":
            with closing(
                server.send(CHAT, chat | {"tools": tools, "tool_choice": "required", "max_tokens": -1})
            ):
                time.sleep(dice.random())
            return True
        case "stalled":
            connection = server.send("/v1/completions", asked | _FLOOD | {"prompt": question * 12})
            stalled.append(connection)
            return connection.sock.recv(12, socket.MSG_PEEK).endswith(b"200")
        case "bad":
            body, expected = dice.choice(_faults(chat))
            status, reply = server.call(CHAT, body)
            return status == expected and bool(reply["error"]["message"])
        case "left":
            with closing(server.send(CHAT, chat | {"max_tokens": 2000})):
                time.sleep(dice.random() / 5)
            return True
    with closing(server.stream(chat | {"max_tokens": 2000})) as stream:
        return "choices" in next(stream)


def _schema(number: int) -> dict[str, Any]:
    """A new one for each request, so that whatever is kept of them would show in the memory."""
    factor = {"type": "integer", "minimum": 0, "maximum": number + 100}
    return {"type": "object", "properties": {"a": factor}, "required": ["a"]}


def _has_valid_calls(choice: dict[str, Any], offer: dict[str, Any], schema: dict[str, Any]) -> bool:
    calls = choice["message"].get("tool_calls", [])
    valid = all(_is_valid(call["function"]["arguments"], schema) for call in calls)
    return valid and (bool(calls) or offer["tool_choice"] == "auto")


def _is_valid(text: str, schema: dict[str, Any]) -> bool:
    try:
        return Draft202012Validator(schema).is_valid(json.loads(text))
    except ValueError:
        return False


def _was_dropped(connection: HTTPConnection) -> bool:
    with closing(connection):
        try:
            connection.getresponse().read()
        except (IncompleteRead, ConnectionError):
            return True
    return False


def _is_answered(status: int, reply: Any, replies: int) -> bool:
    ended = [choice["index"] for choice in reply.get("choices", []) if choice["finish_reason"]]
    return status == HTTPStatus.OK and ended == list(range(replies))


def _faults(chat: dict[str, Any]) -> list[tuple[dict[str, Any] | bytes, int]]:
    return [
        (b'{"model": ', 400),
        (chat | {"tool_choice": "required"}, 400),
        (chat | {"response_format": {"type": "json_object", "schema": {"type": "dict"}}}, 400),
        (chat | {"n": 100_000}, 400),
        (chat | {"messages": [{"role": "user", "content": "7 " * 50_000}]}, 400),
        (chat | {"model": "other"}, 404),
        (b" " * 5 * 2**20, 413),
    ]


if __name__ == "__main__":
    main()
