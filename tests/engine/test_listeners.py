"""What a caller hears while a sample grows, and the log-probabilities of its steps."""

import math
from dataclasses import replace

import numpy as np
import pytest
from engine.reference import WARM, prompts_of
from llama_cpp import Llama
from scipy.special import log_softmax
from tiny import END, complete, engine_for

from collab_cli.engine.request import Request, Sampling


def plain_logits(gguf, prompt, tokens):
    """The row before each of `tokens`."""
    llama = Llama(gguf, n_ctx=1024, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
    llama.eval(prompt.tokens + tokens)
    return llama.scores[len(prompt.tokens) - 1 : llama.n_tokens - 1].astype(float)


@pytest.mark.parametrize("wordings", [1, 3])
def test_steps_hold_the_fused_log_probabilities_at_temperature_one(random_gguf, wordings):
    with engine_for(random_gguf) as engine:
        prompts = prompts_of(engine)[:wordings]
        [[one]] = complete(engine, Request(prompts, 8, seed="s", sampling=Sampling(3.0), top=3))
    rows = log_softmax(np.mean([plain_logits(random_gguf, p, one.tokens) for p in prompts], axis=0), axis=1)
    assert len(one.steps) == 8
    for step, row in zip(one.steps, rows, strict=True):
        tokens, logs = zip(*step.top, strict=True)
        assert step.logprob == pytest.approx(row[step.token], abs=0.05)
        assert logs == pytest.approx(row[list(tokens)], abs=0.05)
        assert logs == pytest.approx(sorted(row, reverse=True)[:3], abs=0.05)


def test_a_long_given_text_is_scored_to_its_end_past_an_end_of_turn(random_gguf):
    with engine_for(random_gguf) as engine:
        prompt, given = prompts_of(engine)[0], engine.vocabulary.encode(f"Some words.{END}" * 30 + "x")
        [[one]] = complete(engine, Request([prompt], 1, continuation=given))
    rows = log_softmax(plain_logits(random_gguf, prompt, given), axis=1)
    assert len(given) > 300
    assert [step.logprob for step in one.steps] == pytest.approx(rows[range(len(given)), given], abs=0.1)


def test_a_very_unlikely_token_does_not_underflow(scripted):
    with engine_for(scripted({":": {"a": 1, "b": 1e-200}})) as engine:
        [[one]] = complete(engine, Request(prompts_of(engine)[:1], 1, continuation=(ord("b"),), top=10**6))
        assert len(one.steps[0].top) == engine.vocabulary.size
    assert one.steps[0].logprob == pytest.approx(math.log(1e-200), rel=1e-3)


@pytest.mark.parametrize("budget", [3, 50])
def test_the_streams_add_up_to_the_completion(scripted, budget):
    script = {":": " ", " ": "<think>", "<think>": "\n", "\n": "h", "h": "m", "m": "\t", "\t": "</think>"}
    thought, steps, done = [], [], []
    with engine_for(scripted(script | {"</think>": "\n\n", "\n\n": "o", "o": "k"})) as engine:
        listeners = {"on_thought": thought.append, "on_step": steps.append, "on_done": done.append}
        [[one]] = complete(engine, Request(prompts_of(engine)[:1], 9, thought_tokens=budget, **listeners))
    assert one.thought_cut == (budget == 3)
    assert (one.text, "".join(thought)) == ("ok", one.thought)
    assert budget == 3 or thought == ["h", "m"]
    assert [step.token for step in steps] == [step.token for step in one.steps] != []
    assert [other.tokens for other in done] == [one.tokens]


def test_a_spare_is_heard_once_and_only_when_it_is_asked_for(scripted):
    heard = []

    def task(request):
        for wave in range(2):
            listeners = {
                "on_text": lambda text, wave=wave: heard.append((wave, text)),
                "on_done": lambda one, wave=wave: heard.append((wave, one.finish)),
            }
            yield [replace(request, samples=range(wave, wave + 1), spare=5, **listeners)]

    with engine_for(scripted({":": "a", "a": "b"})) as engine:
        list(engine.run([task(Request(prompts_of(engine)[:1], 8, seed="s", sampling=WARM))]))
    assert heard == [(0, "a"), (0, "b"), (0, "stop"), (1, "ab"), (1, "stop")]
