"""Samples that follow a running one come out the same, and spare its logits a second computation."""

from collections import Counter
from dataclasses import replace

import pytest
from engine.reference import WARM, agreeing, prompts_of, sampled
from scipy.stats import chisquare
from tiny import complete, engine_for, job_for

from collab_cli.engine.request import Request, Sampling
from collab_cli.llama.context import Context

FORKS = {":": {"a": 0.7, "b": 0.3}, "a": {"c": 0.8, "d": 0.2}, "b": "e", "c": "f", "d": "f", "e": "f"}
SHARES = {"acf": 0.56, "adf": 0.14, "bef": 0.3}


@pytest.fixture
def rows(monkeypatch):
    """How many rows of logits each decode call was asked for."""
    counts, decode = [], Context.decode

    def counting(context, entries):
        counts.append(sum(entry.output for entry in entries))
        return decode(context, entries)

    monkeypatch.setattr(Context, "decode", counting)
    return counts


def in_waves(engine, request, total, wave, spares=True):
    def task():
        drawn = []
        for end in range(wave, total + 1, wave):
            spare = total - end if spares else 0
            drawn += (yield [replace(request, samples=range(end - wave, end), spare=spare)])[0]
        return drawn

    [job] = engine.jobs([task()])
    return job


def forking(engine):
    return Request(prompts_of(engine)[:1], 8, seed="s", sampling=Sampling(1.0))


def test_later_waves_compute_no_logits_again(scripted, rows):
    with engine_for(scripted(FORKS)) as engine:
        plain = in_waves(engine, forking(engine), 16, 2, spares=False)
        without = sum(rows)
        rows.clear()
        followed = in_waves(engine, forking(engine), 16, 2)
    assert plain.usage.generated_tokens == followed.usage.generated_tokens == 16 * 4
    assert [one.text for one in followed.result] == [one.text for one in plain.result]
    beginnings = {one.text[:end] for one in followed.result for end in range(4)}
    assert sum(rows) == len(beginnings) < without / 3


def test_followers_keep_the_distribution(scripted):
    with engine_for(scripted(FORKS)) as engine:
        counts = Counter(one.text for one in in_waves(engine, forking(engine), 1000, 4).result)
    assert counts.keys() == SHARES.keys()
    assert chisquare([counts[text] for text in SHARES], [1000 * p for p in SHARES.values()]).pvalue > 0.01


def test_samples_waiting_for_a_lane_follow_too(scripted, rows):
    with engine_for(scripted(FORKS)) as engine:
        [drawn] = complete(engine, replace(forking(engine), samples=range(200)))
    assert {one.text for one in drawn} == SHARES.keys()
    assert sum(rows) == len({text[:end] for text in SHARES for end in range(4)})


def test_spares_that_are_never_asked_for_cost_no_tokens(scripted, rows):
    with engine_for(scripted(FORKS)) as engine:
        job = job_for(engine, replace(forking(engine), spare=999))
    assert job.usage.generated_tokens == sum(rows) == 4


def test_followers_that_part_continue_from_their_own_tokens(random_gguf):
    with engine_for(random_gguf) as engine:
        drawn = in_waves(engine, Request(prompts_of(engine)[:2], 12, seed="s", sampling=WARM), 40, 4).result
    assert agreeing([one.tokens for one in drawn], sampled(random_gguf, 40, together=False)) >= 0.85
