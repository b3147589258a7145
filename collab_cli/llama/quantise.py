"""Quantising a GGUF file with llama.cpp.

It runs in a process of its own: the call takes minutes, ignores Ctrl-C and aborts on some errors.
"""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

from collab_cli.errors import CollabError

_BUFFER_BYTES = 1 << 30


def quantise(source: Path, target: Path, file_type: int) -> None:
    """Write `source` again as `target`. `file_type` is a `llama_ftype`, the same as `gguf.LlamaFileType`."""
    command = [sys.executable, "-P", "-m", __name__, str(source), str(target), str(int(file_type))]
    # The child must import this same collab, installed or not.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
        if done.returncode < 0:
            reason = f"{signal.strsignal(-done.returncode)}, perhaps for lack of memory"
        raise CollabError(f"llama.cpp could not quantise the model: {reason}")


def _main(source: str, target: str, file_type: str) -> None:
    import llama_cpp

    from collab_cli.llama.library import recent_errors, start

    start()
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = int(file_type)
    params.max_buf_size = _BUFFER_BYTES
    if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(params)):
        sys.exit(recent_errors())


if __name__ == "__main__":
    _main(*sys.argv[1:])
