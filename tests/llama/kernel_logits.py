"""Saves a model's logits, in a process of its own, since one process has one set of kernels for good."""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from collab_cli.llama import kernels
from collab_cli.llama.context import Context, Entry
from collab_cli.llama.model import Model
from collab_cli.llama.threads import Threads
from collab_cli.usage import Usage

TOKENS = np.random.default_rng(0).integers(256, size=101).tolist()


def logits(context, size, others=0):
    """After each token, read `size` at a time, while `others` sequences grow in the same batches."""
    context.clear()
    rows = []
    for start in range(0, len(TOKENS), size):
        own = [Entry(token, start + i, [0], True) for i, token in enumerate(TOKENS[start : start + size])]
        beside = [Entry(other, start // size, [other], True) for other in range(1, others + 1)]
        found = context.decode(beside + own)
        rows += [found[others + i].copy() for i in range(len(own))]
    return np.array(rows)


def main(target, *paths):
    found = {"why_not": kernels.why_not()}
    for path in map(Path, paths):
        with (
            closing(Model(path, 0, print)) as model,
            closing(Context(model, 1024, 128, Threads(1), Usage())) as context,
        ):
            found[path.stem] = [logits(context, 101), logits(context, 1), logits(context, 7, others=5)]
    np.savez(target, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
