"""Whether a model's logits are the same, bit for bit, whatever else is in the batch."""

from contextlib import closing

import llama_cpp
import numpy as np

from collab_cli.llama.context import Context, Entry
from collab_cli.llama.model import Model
from collab_cli.llama.threads import Threads
from collab_cli.usage import Usage

_SPAN = 256
"""The native kernels take only matrices whose rows are a multiple of this."""
_TOKENS = 64
"""llama.cpp changes kernels at several sizes of batch, up to this one."""


def may_be_batch_invariant(model: Model) -> bool:
    """llama.cpp's own kernels never promise it."""
    return model.native and llama_cpp.llama_model_n_embd(model.handle) % _SPAN == 0


def is_batch_invariant(model: Model, threads: Threads) -> bool:
    """Tried, since the native kernels leave some formats and layers to llama.cpp."""
    if not may_be_batch_invariant(model):
        return False
    last = _TOKENS - 1
    entries = [Entry(model.vocabulary.size // (2 + n), n, [0], output=True) for n in range(_TOKENS)]
    with closing(Context(model, 256, _TOKENS, threads, Usage())) as context:
        together = np.array(context.decode([Entry(0, 0, [1]), *entries])[_TOKENS])
        # The last token then takes the first cell, so attention meets the cells in another order too.
        context.remove(1)
        context.remove(0, last)
        return np.array_equal(together, context.decode(entries[last:])[0])
