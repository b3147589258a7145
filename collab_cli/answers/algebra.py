"""Ask Math-Verify whether two formulas are equal.

It runs in a process of its own, started at the first formula. Its own time limit needs a signal, which works
only on the main thread and cannot stop a long multiplication. A process can be stopped anywhere.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path

from collab_cli.errors import CollabError
from collab_cli.notices import notify

SECONDS = 5.0
"""For reading one formula, and for comparing two."""

_lock = threading.Lock()
# By process id, so that a forked process starts its own.
_workers: dict[int, subprocess.Popen[bytes]] = {}


def equal(given: str, gold: str) -> bool:
    """False also where a formula cannot be read, or takes too long."""
    # Each is first read alone, so that one which never ends costs its time once, not once for each pair.
    return _ask(given) and _ask(gold) and _ask(given, gold)


@lru_cache(maxsize=10_000)
def _ask(*formulas: str) -> bool:
    with _lock:
        try:
            answer = _exchange(_worker(), [SECONDS, *formulas])
        except BaseException:
            # After Ctrl-C, the answer still to come would be taken for that of the next question.
            _stop()
            raise
        if not answer:
            _stop()
            notify(
                f"Gave up on the formula {formulas[0][:60]!a} after {SECONDS:g} s; it counts as different."
            )
    return answer == b"True"


def _worker() -> subprocess.Popen[bytes]:
    if (worker := _workers.get(os.getpid())) and worker.poll() is None:
        return worker
    _stop()
    # -P keeps this folder off the path, where numbers.py would hide Python's own.
    command = [sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py"))]
    worker = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    _workers[os.getpid()] = worker
    if _exchange(worker, [60, "x + 1", "1 + x"]) != b"True":
        raise CollabError("Math-Verify, which compares formulas, did not start; run: pip install math-verify")
    return worker


def _exchange(worker: subprocess.Popen[bytes], request: list[object]) -> bytes:
    """The worker's answer, or nothing if it has ended."""
    assert worker.stdin and worker.stdout
    try:
        os.write(worker.stdin.fileno(), json.dumps(request).encode() + b"\n")
    except OSError:
        return b""
    return worker.stdout.readline().strip()


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with worker:
            worker.kill()
