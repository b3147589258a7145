"""Text that is piped or redirected into a command."""

import io
import os
import stat
import sys
from threading import Timer

from collab_cli.cli.console import notice

_PATIENCE = 3
"""In seconds. A program that starts collab may leave it a pipe that nothing is ever written to."""


def piped_input() -> bytes | None:
    """None if there is nothing but white space, or stdin is not ours to read."""
    from collab_cli.documents.limits import MAX_FILE_BYTES

    if not _is_ours():
        return None
    reminder = Timer(_PATIENCE, notice, ["Waiting for the end of stdin. To leave it unread, add </dev/null"])
    reminder.start()
    try:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    finally:
        reminder.cancel()
    return data if data.strip() else None


def _is_ours() -> bool:
    """A file that the shell has begun to read, as in a `while read` loop, holds its next lines."""
    if sys.stdin is None or sys.stdin.closed or sys.stdin.isatty():
        return False
    try:
        descriptor = sys.stdin.fileno()
    except io.UnsupportedOperation:
        return True
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode):
        return os.lseek(descriptor, 0, os.SEEK_CUR) == 0
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
