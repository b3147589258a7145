import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare
from tiny import END, complete, engine_for

from collab_cli.engine.request import Request, Sampling
from collab_cli.engine.sampling import choose, fuse, softmax

SHARES = np.array([0.15, 0.5, 0.05, 0.3], np.float32)


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        (Sampling(1), [15, 50, 5, 30]),
        (Sampling(0.5), [225, 2500, 25, 900]),
        (Sampling(1, top_p=0.9), [15, 50, 0, 30]),
        (Sampling(1, top_p=0.6), [0, 50, 0, 30]),
        (Sampling(1, top_k=3), [15, 50, 0, 30]),
        (Sampling(1, top_p=0.82, top_k=3), [0, 50, 0, 30]),
    ],
)
def test_draws_follow_the_distribution(sampling, expected):
    stream = random.Random(0)
    drawn = np.bincount([choose(np.log(SHARES), sampling, stream) for _ in range(3000)], minlength=4)
    possible = np.array(expected) > 0
    assert not drawn[~possible].any()
    assert chisquare(drawn[possible], np.array(expected)[possible] * 3000 / sum(expected)).pvalue > 0.001


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(1, top_p=0.01), Sampling(5, top_k=1)])
def test_greedy(sampling):
    assert {choose(np.log(SHARES), sampling, random.Random(seed)) for seed in range(20)} == {1}


def test_logits_and_probabilities_fuse_differently():
    rows = list(np.log(np.array([[0.9, 0.099, 0.001], [0.001, 0.499, 0.5]], np.float32)))
    assert fuse(rows, [1, 1], "logit").argmax() == 1
    assert softmax(fuse(rows, [3, 1], "prob")) == pytest.approx([0.67525, 0.199, 0.12575], abs=1e-5)


def test_sharing_sequences_leaves_the_sampled_distribution_unchanged(scripted):
    model = scripted({":": {"a": 0.7, "b": 0.3}, "a": {"x": 0.5, END: 0.5}, "b": {"x": 0.9, END: 0.1}})
    with engine_for(model) as engine:
        request = Request([engine.template.completion("", "A:")], 4, range(1000), "seed", Sampling(1))
        drawn = Counter(sample.text for sample in complete(engine, request)[0])
    assert chisquare([drawn[text] for text in ("a", "ax", "b", "bx")], [350, 350, 30, 270]).pvalue > 0.001


@pytest.mark.parametrize("count", [1, 3, 9, 10, 11, 40])
def test_top_k_over_a_large_vocabulary_keeps_exactly_the_best(count):
    logits = np.random.default_rng(count).normal(size=5000).astype(np.float32)
    logits[100:104] += 4
    stream = random.Random(0)
    drawn = {choose(logits, Sampling(100, top_k=count), stream) for _ in range(600)}
    assert drawn == set(np.argsort(logits)[-count:])
