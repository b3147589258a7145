"""Penalties, biases and constraints, on models whose replies are scripted."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from engine.reference import prompts_of
from engine.test_drafts import ALPHABET, HABITS, LETTERS, both, outcome
from engine.test_jobs import request_for
from engine.test_text import THINKER, reply
from scipy.stats import chisquare
from tiny import END, TEMPLATE, complete, engine_for, job_for

from collab_cli.engine.constraints import OneOf
from collab_cli.engine.request import Request, Sampling
from collab_cli.engine.sampling import penalised

STUCK = {"\n\n": "a", "a": {"a": 0.7, "b": 0.3}}
"""The logits of a and b are -0.36 and -1.20."""


def one_of(*texts):
    """A tiny model's first tokens are the bytes."""
    return OneOf(text.encode() for text in texts)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"sampling": Sampling(presence_penalty=0.8)}, "a" * 8),
        ({"sampling": Sampling(presence_penalty=0.9)}, "ab"),
        ({"sampling": Sampling(frequency_penalty=0.3)}, "aaab"),
        ({"sampling": Sampling(repetition_penalty=3.3)}, "a" * 8),
        ({"sampling": Sampling(repetition_penalty=3.5)}, "ab"),
        ({"logit_bias": {ord("b"): 0.8}}, "a" * 8),
        ({"logit_bias": {ord("b"): 0.9}}, "ab"),
    ],
)
def test_a_penalty_or_a_bias_moves_a_logit_by_its_amount(scripted, options, text):
    assert reply(scripted(STUCK), **options).text == text


def test_the_penalties_add_up_and_leave_the_shared_row_alone():
    row = np.array([4, -4, 4], np.float32)
    [process] = penalised(Sampling(presence_penalty=1, frequency_penalty=0.25, repetition_penalty=2))
    assert process([0, 1, 0], row).tolist() == [0.5, -9.25, 4]
    assert row.tolist() == [4, -4, 4]


def test_a_score_is_the_models_own_whatever_the_penalty(scripted):
    completion = reply(scripted(STUCK), sampling=Sampling(presence_penalty=2))
    assert completion.probability == pytest.approx(0.3, abs=0.01)


def test_an_answer_is_free_to_repeat_its_thought(scripted):
    script = THINKER | {"<think>": "Paris", "Paris": {"Paris": 0.6, "</think>": 0.4}}
    script["\n\n"] = {"Paris": 0.6, "Lyon": 0.4}
    strict = Sampling(presence_penalty=1.5)
    options = {"sampling": strict, "thought_sampling": strict, "thought_tokens": 50, "max_tokens": 2}
    completion = reply(scripted(script), think=True, **options)
    assert (completion.thought, completion.text) == ("Paris", "Paris")


def test_penalised_samples_are_the_same_alone_as_drafted_or_following(scripted):
    model, sampling = scripted(HABITS), Sampling(1, presence_penalty=0.5, frequency_penalty=0.05)
    options = {"seed": "1", "sampling": sampling, "logit_bias": {ord("x"): 1}, "spare": 4}
    plain, drafted = both(model, lambda engine: request_for(engine, 40, samples=range(70), **options))
    assert outcome(drafted) == outcome(plain)
    with engine_for(model, drafts=False) as engine:
        for index in (0, 1, 69):
            alone = job_for(engine, request_for(engine, 40, samples=range(index, index + 1), **options))
            assert outcome(alone) == [outcome(plain)[index]]


def test_a_spare_does_not_serve_a_request_with_another_bias(scripted):
    def task(request):
        yield [replace(request, spare=1)]
        return (yield [replace(request, samples=range(1, 2), logit_bias={ord("b"): 5})])

    with engine_for(scripted({":": {"a": 0.7, "b": 0.3}})) as engine:
        [[[second]]] = engine.run([task(request_for(engine, 1))])
    assert second.text == "b"


def test_a_bias_for_a_token_that_does_not_exist_fails_its_job(scripted):
    with pytest.raises(ValueError, match="vocabulary"):
        reply(scripted(STUCK), logit_bias={10**6: 1})


def test_a_constraint_applies_to_the_fused_row(scripted):
    script = {"1": {"a": 0.6, "c": 0.39, "b": 0.01}, "2": {"b": 0.6, "c": 0.39, "a": 0.01}}
    with engine_for(scripted(script)) as engine:
        prompts = [engine.template.completion("", text) for text in "12"]
        [[fused]] = complete(engine, Request(prompts, 4, constraint=one_of("a", "b", "c")))
    assert (fused.text, fused.finish) == ("c", "stop")


def test_each_sample_walks_the_trie_and_a_prefix_ends_with_all_that_does_not_lead_on(scripted):
    script = {":": {"x": 0.5, "a": 0.4, "d": 0.1}, "a": {"b": 0.25, "\n": 0.5, END: 0.25}, "b": "z"}
    shares = {"a": 0.6, "abc": 0.2, "de": 0.2}
    with engine_for(scripted(script)) as engine:
        request = Request(prompts_of(engine)[:1], 9, range(600), "s", Sampling(1), constraint=one_of(*shares))
        [drawn] = complete(engine, request)
    counts = Counter(one.text for one in drawn)
    assert (counts.keys(), {one.finish for one in drawn}) == (shares.keys(), {"stop"})
    assert chisquare([counts[text] for text in shares], [600 * p for p in shares.values()]).pvalue > 0.01


@pytest.mark.parametrize("drafts", [False, True])
def test_forced_tokens_take_no_step_of_their_own(scripted, drafts):
    constraint = one_of(LETTERS, LETTERS[:12] + "-" * 9)
    with engine_for(scripted(ALPHABET), drafts=drafts) as engine:
        job = job_for(engine, request_for(engine, 99, f"{LETTERS}:", constraint=constraint))
    [[one]] = job.result
    assert (one.text, len(one.steps), job.usage.decode_calls) == (LETTERS, 26, 2)


@pytest.mark.parametrize("text", ["<think>", "a</think>b", ": a"])
def test_a_constrained_answer_holds_no_markers(scripted, text):
    with engine_for(scripted({})) as engine:
        [[one]] = complete(engine, request_for(engine, 99, constraint=one_of(text)))
    assert (one.text, one.thought, one.finish) == (text, "", "stop")


def test_an_answer_that_the_limit_cuts_does_not_pass_for_whole(scripted):
    completion = reply(scripted({}), max_tokens=2, constraint=one_of("abc"))
    assert (completion.text, completion.finish) == ("ab", "length")


def test_ranked_samples_begin_with_allowed_tokens(scripted):
    with engine_for(scripted({":": {"x": 0.7, "b": 0.2, "a": 0.1}})) as engine:
        request = request_for(engine, 2, samples=range(3), ranked=True, constraint=one_of("a", "b"))
        assert [one.text for one in complete(engine, request)[0]] == ["b", "a", "b"]


@pytest.mark.parametrize("template", [TEMPLATE, TEMPLATE.split("{% if not")[0] + "<think>"])
@pytest.mark.parametrize("ending", ["</think>", END, "Hmm, Lyon?"], ids=["closed", "left open", "endless"])
def test_a_thought_is_free_and_the_answer_after_it_is_not(scripted, template, ending):
    script = THINKER | {"Hmm, Lyon?": ending, "\n\n": {"Paris": 0.7, "B": 0.2, "A": 0.1}}
    options = {"thought_tokens": 20, "max_tokens": 30, "constraint": one_of("A", "B")}
    completion = reply(scripted(script, template=template), think=True, **options)
    assert completion.thought.startswith("Hmm, Lyon?")
    assert (completion.text, completion.finish) == ("B", "stop")
    assert completion.probability == pytest.approx(0.2, abs=0.01)
