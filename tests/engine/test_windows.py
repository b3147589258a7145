"""Sliding-window attention against the reference loop.

llama.cpp reuses the cells that have left a sequence's window, and leaves them out of its saved state.
"""

import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from engine.reference import WARM, prompts_of, reference
from llama_cpp import Llama
from tiny import WINDOW, complete, engine_for, random_model

from collab_cli.engine.cache import Lane, SequenceCache
from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import Request
from collab_cli.llama.context import Context
from collab_cli.llama.model import Model
from collab_cli.llama.threads import Threads
from collab_cli.usage import Usage

TOLERANCE = 0.02
"""The shape of a batch moves these logits by about 0.001, and missing cells move them by up to 20."""


@pytest.fixture(scope="module", params=["gemma3", "gpt-oss"])
def gguf(request, tmp_path_factory):
    return random_model(tmp_path_factory.mktemp("gguf") / "windowed.gguf", family=request.param)


class Checked:
    """A cache of 256 cells whose every row of logits is compared with the plain loop's."""

    def __init__(self, gguf, context):
        self._plain = Llama(gguf, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
        self._context = context
        self.restart()

    def restart(self):
        self._cache = SequenceCache(self._context, self._context.cells, rewinds=True)

    def ask(self, *sequences, fixed=0, store=None):
        """How many tokens were computed for the logits after these sequences."""
        usage = Usage()
        lanes = {Lane(tokens, 1, fixed, len(tokens), store): usage for tokens in sequences}
        for lane, [row] in self._cache.logits(lanes).items():
            self._plain.reset()
            self._plain.eval(lane.tokens)
            assert np.abs(row - self._plain.scores[len(lane.tokens) - 1]).max() < TOLERANCE
        return usage.prompt_tokens


@pytest.fixture
def cache(gguf):
    with (
        closing(Model(Path(gguf), 0, print)) as model,
        closing(Context(model, 256, 8, Threads(1), Usage())) as context,
    ):
        yield Checked(gguf, context)


def text(seed, length):
    return tuple(random.Random(seed).choices(range(256), k=length))


def test_wordings_that_share_a_prefix_equal_the_reference_loop(gguf):
    with engine_for(gguf) as engine:
        request = Request(prompts_of(engine), 3 * WINDOW)
        [[answer]] = complete(engine, request)
    expected, _ = reference([gguf], request.prompts, len(answer.tokens))
    assert request.prompts[0].fixed > 2 * WINDOW < len(expected)
    assert answer.tokens == expected


def test_a_beginning_whose_window_is_still_cached_is_copied(cache):
    cache.ask(text(0, 80))
    assert cache.ask(text(0, 40) + text(1, 2)) == 2


@pytest.mark.parametrize("shared", [WINDOW // 2, 40, 80 - WINDOW, 78, 79, 80])
def test_a_beginning_whose_cells_other_work_has_taken_over(cache, shared):
    cache.ask(text(1, 100))
    cache.ask(text(0, 80))
    # Evicting the first sequence sends llama.cpp back to the first cell, and on through the second's.
    cache.ask(text(2, 175))
    assert cache.ask(text(0, shared) + text(4, 1)) == (1 if shared == 80 else shared + 1)


@pytest.mark.parametrize("shared", [WINDOW // 2, 30, 57, 58, 59, 60])
def test_a_prefix_from_disk_whole_and_in_part(cache, tmp_path, shared):
    store = PrefixStore(tmp_path, "model")
    assert cache.ask(text(0, 62), fixed=60, store=store) == 62
    cache.restart()
    assert cache.ask(text(0, 60) + text(1, 2), fixed=60, store=store) == 2
    computed = cache.ask(text(0, shared) + text(2, 2))
    assert computed == (2 if shared >= 59 else shared + 2)


@pytest.mark.parametrize("seed", range(8))
def test_long_held_sequences_that_grow_and_fork_in_a_full_cache(cache, tmp_path, seed):
    stream, store = random.Random(seed), PrefixStore(tmp_path, "model")
    fixed = stream.choice([0, 20])
    held = [text(0, 24)]
    for _ in range(60):
        batch = []
        for old in stream.choices(held[-12:], k=stream.randint(1, 3)):
            kept = stream.choice([len(old), len(old) - 1, stream.randint(fixed, len(old))])
            new = stream.choices(range(3), k=stream.choice([1, 2, 2, 30]))
            batch.append((*old[: max(fixed, min(kept, 50))], *new))
        cache.ask(*batch, fixed=fixed, store=store)
        held += batch


def test_an_answer_is_the_same_with_its_prefix_computed_or_read_from_disk(gguf):
    def task(engine):
        prompts = prompts_of(engine)
        cut = replace(prompts[0], tokens=(*prompts[0].tokens[:15], 1, 2), fixed=0)
        answers = []
        for some in (prompts, [cut], prompts[:1]):
            answers += (yield [Request(some, 20, range(3), "s", WARM)])[0]
        return [(one.tokens, one.probability) for one in answers]

    with engine_for(gguf) as engine:
        [cold], [warm] = (list(engine.jobs([task(engine)], store_prefixes=True)) for _ in range(2))
        assert cold.usage.prompt_tokens - warm.usage.prompt_tokens == prompts_of(engine)[0].fixed
    assert cold.result == warm.result
