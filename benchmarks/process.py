"""Timing a child process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

from collab_cli.errors import CollabError


class Finished(NamedTuple):
    stdout: bytes
    seconds: float
    peak_bytes: int


def python(*arguments: str) -> Finished:
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], stdout=stdout, stderr=stderr)
        peak = reap(child)
        seconds = time.perf_counter() - started
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            said = stderr.read().decode(errors="replace")[-2000:]
            raise CollabError(f"python {' '.join(arguments)} exited with {child.returncode}:\n{said}")
        return Finished(stdout.read(), seconds, peak)


def reap(child: "subprocess.Popen[Any]") -> int:
    """Waits, and returns its peak resident bytes.

    Linux starts that count at the parent's own peak, so a parent must never load weights.
    """
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
