"""A plain loop over llama-cpp-python's own `Llama`, and the engine's work to compare with it."""

from dataclasses import replace

import numpy as np
from llama_cpp import Llama
from scipy.special import softmax
from tiny import complete, engine_for

from collab_cli.engine.request import Request, Sampling

FIXED = "Answer the question.\n\nQ:"
WORDINGS = [" Who wrote it?\nA:", " Who is its author?\nA:", " By whom was it written, then?\nA:"]
WARM = Sampling(temperature=1.0, top_p=0.9)


def reference(models, prompts, steps, fusion="logit", given=()):
    """The chosen tokens, and the product of their mean probabilities."""
    lanes = [
        (Llama(m, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False), p)
        for m in models
        for p in prompts
    ]
    weights = [prompt.weight for _, prompt in lanes]
    for llama, prompt in lanes:
        llama.eval(prompt.tokens)
    tokens, probability = [], 1.0
    for step in range(steps):
        rows = np.array([llama.scores[llama.n_tokens - 1] for llama, _ in lanes])
        shares = np.average(softmax(rows, axis=1), axis=0, weights=weights)
        fused = shares if fusion == "prob" else np.average(rows, axis=0, weights=weights)
        token = given[step] if given else int(fused.argmax())
        if token == lanes[0][0].token_eos():
            break
        tokens.append(token)
        probability *= shares[token]
        for llama, _ in lanes:
            llama.eval([token])
    return tuple(tokens), probability


def prompts_of(engine, weights=(1, 1, 1)):
    prompts = [engine.template.completion(FIXED, wording) for wording in WORDINGS]
    return [replace(prompt, weight=weight) for prompt, weight in zip(prompts, weights, strict=False)]


def sampled(model, samples, together=True, **hardware):
    with engine_for(model, **hardware) as engine:
        request = Request(prompts_of(engine)[:2], 12, seed="s", sampling=WARM)
        if together:
            return [c.tokens for c in complete(engine, replace(request, samples=range(samples)))[0]]
        return [
            complete(engine, replace(request, samples=range(i, i + 1)))[0][0].tokens for i in range(samples)
        ]


def agreeing(first, second):
    """A batch's shape moves logits a little, so a draw that falls on a boundary may differ."""
    return np.mean([a == b for a, b in zip(first, second, strict=True)])
