"""The batched baseline: `llama-server` on loopback, with a slot for each chain.

python -m benchmarks.server JOBS_AS_JSON LLAMA_SERVER [FLAG]...
"""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any

from llama_cpp import Llama

from benchmarks.cases import first_request, problems_of
from benchmarks.job import JOBS, Job, Run
from benchmarks.process import reap
from collab_cli.engine.request import Request
from collab_cli.errors import CollabError
from collab_cli.models import resolve

_HOST = "127.0.0.1"


def measure(jobs: Sequence[Job], command: Sequence[str]) -> Run:
    """`command` is the program, with any flags that replace or add to ours."""
    file = resolve(jobs[0].model, lambda message: None)
    tokeniser = Llama(str(file.path), vocab_only=True, verbose=False)
    requests = [first_request(job, problem) for job in jobs for problem in problems_of(job, file, tokeniser)]
    slots = len(requests[0].samples)
    # Idle slots hold the last question's chains while the next prompt is read.
    cells = max(2 * len(one.prompts[0].tokens) + slots * (one.max_tokens + 1) for one in requests) + 256
    server, port = start(command, str(file.path), slots, cells, jobs[0].threads)
    run = Run()
    try:
        await_health(server, port)
        if jobs[0].question and (prefix := requests[0].prompts[0].prefix):
            # `ask` reads its fixed prompt from disk, so the server gets to cache that too.
            call(port, "/completion", {"prompt": prefix, "n_predict": 1})
        started = time.perf_counter()
        for request in requests:
            chains = call(port, "/completion", _body(request, slots, jobs[0].settings["seed"]))
            chains = chains if slots > 1 else [chains]
            # Every chain reports the prompt that they share.
            run.prompt_tokens += max(chain["timings"]["prompt_n"] for chain in chains)
            run.generated_tokens += sum(chain["tokens_predicted"] for chain in chains)
        run.seconds = time.perf_counter() - started
    finally:
        server.terminate()
        if server.returncode is None:
            run.peak_bytes = reap(server)
    return run


def start(
    command: Sequence[str], model: str, slots: int, cells: int, threads: int
) -> tuple["subprocess.Popen[bytes]", int]:
    """The server and its port."""
    port = _free_port()
    flags = {"-m": model, "--host": _HOST, "--port": port, "-np": slots, "-c": cells}
    # Copying idle slots to a cache in RAM only costs time here, as no question comes twice.
    flags |= {"-t": threads, "-tb": threads, "--cache-ram": 0, "--fit": "off"}
    ours = ["-kvu", "--offline", *(str(part) for pair in flags.items() for part in pair)]
    return subprocess.Popen([command[0], *ours, *command[1:]], stdout=sys.stderr), port


def _body(request: Request, chains: int, seed: int) -> dict[str, object]:
    return {
        "prompt": request.prompts[0].tokens,
        "n_cmpl": chains,
        "n_predict": request.max_tokens,
        "stop": request.stop,
        # Chain i takes seed + i.
        "seed": seed * chains,
        "samplers": ["top_k", "temperature", "top_p"],
        "temperature": request.sampling.temperature,
        # For a greedy answer this spares the server any sorting.
        "top_k": request.sampling.top_k if request.sampling.temperature else 1,
        "top_p": request.sampling.top_p,
        "cache_prompt": True,
    }


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def await_health(server: "subprocess.Popen[bytes]", port: int) -> None:
    while server.poll() is None:
        with suppress(OSError, CollabError):
            call(port, "/health")
            return
        time.sleep(0.1)
    raise CollabError(f"llama-server exited with {server.returncode}.")


def call(port: int, path: str, body: dict[str, object] | None = None) -> Any:
    with closing(HTTPConnection(_HOST, port)) as connection:
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
        reply = connection.getresponse()
        if reply.status != HTTPStatus.OK:
            raise CollabError(f"llama-server answered {reply.status}: {reply.read().decode()}")
        return json.load(reply)


if __name__ == "__main__":
    print(measure(JOBS.validate_json(sys.argv[1]), sys.argv[2:]).model_dump_json())
