"""Putting a file in the models folder so that it is there whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from collab_cli.errors import CollabError
from collab_cli.llama.parts import parts
from collab_cli.paths import models_dir

Notify = Callable[[str], None]
# For safetensors: the closest to the original of the quantised forms.
DEFAULT_QUANT = "Q8_0"
_ELSEWHERE = "set COLLAB_HOME to a folder on another disk"


def readable_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def require_space(folder: Path, needed: int, job: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise CollabError(
            f"{job} needs {readable_size(needed)} of disk space and {readable_size(free)} is free.\n"
            f"Make room in {models_dir()}, or {_ELSEWHERE}."
        )


def install(target: Path, make: Callable[[Path], Path], notify: Notify) -> None:
    """Move to `target` the file that `make` builds in an empty folder, unless another process has."""
    with _scratch(target, notify) as scratch:
        if not target.is_file():
            built = make(scratch)
            # Otherwise a power cut could leave the finished name on half the data.
            with built.open("r+b") as file:
                os.fsync(file.fileno())
            built.replace(target)


def delete(target: Path, notify: Notify) -> bool:
    """Delete `target`, its other parts and what a killed download of it left. False if there was neither."""
    found = target.is_file() or _partial(target).exists()
    if found:
        with _scratch(target, notify):
            for part in parts(target):
                part.unlink(missing_ok=True)
    return found


def _partial(target: Path) -> Path:
    return models_dir() / ".partial" / target.name


@contextmanager
def _scratch(target: Path, notify: Notify) -> Iterator[Path]:
    """An empty folder on `target`'s disk, held by one process at a time."""
    partial = _partial(target)
    with ExitStack() as held:
        try:
            held.enter_context(_lock(partial, notify))
            shutil.rmtree(partial, ignore_errors=True)
            held.callback(shutil.rmtree, partial, ignore_errors=True)
            partial.mkdir(exist_ok=True)
            # A new name each time, because the quantiser of a killed process may still be writing.
            scratch = Path(tempfile.mkdtemp(dir=partial))
        except OSError as error:
            raise _unwritable(str(error.strerror)) from None
        try:
            yield scratch
        except (OSError, CollabError) as error:
            if _is_full(partial, error):
                raise _unwritable("the disk is full") from None
            raise


def _is_full(folder: Path, error: Exception) -> bool:
    """numpy and hf_xet give the cause only in words, and llama.cpp not at all."""
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or any(words in str(error) for words in ("Not enough free space", "No space left"))
        or shutil.disk_usage(folder).free == 0
    )


def _lock(partial: Path, notify: Notify) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    partial.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{partial}.lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        notify("Waiting for another collab that is fetching the same model.")
        return lock.acquire()


def _unwritable(reason: str) -> CollabError:
    return CollabError(f"cannot write to {models_dir()}: {reason}.\nMend that, or {_ELSEWHERE}.")
