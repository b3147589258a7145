"""Jobs that are submitted one by one, as a server does, share the engine."""

import gc
import random
import tracemalloc
from dataclasses import replace

import llama_cpp
import pytest
from engine.reference import WARM, prompts_of, reference
from engine.test_jobs import drain, request_for, spy
from tiny import asking, complete, engine_for, random_model

from collab_cli.engine.request import Request
from collab_cli.llama.context import Context

COIN = dict.fromkeys(":ab", {"a": 0.5, "b": 0.5})  # noqa: RUF024


@pytest.fixture
def model(scripted):
    return scripted(COIN)


@pytest.fixture
def engine(model):
    with engine_for(model) as engine:
        yield engine


def submit(engine, tokens, text="Q:", samples=1, **more):
    request = request_for(engine, tokens, text, samples=range(samples), seed=text, sampling=WARM, **more)
    return engine.submit(asking(request))


def steps_until(engine, job):
    steps = 0
    while not job.done:
        engine.step()
        steps += 1
    return steps


def texts(job):
    return [one.text for one in job.result[0]]


@pytest.mark.parametrize("fixed", [False, True])
def test_a_long_prompt_holds_up_neither_a_running_job_nor_a_later_one(engine, monkeypatch, fixed):
    batches, pieces = spy(monkeypatch, Context, "decode"), []
    submit(engine, 100, on_text=pieces.append)
    engine.step()
    prompt = engine.template.completion(*(("x" * 2000, ":") if fixed else ("", "x" * 2000 + ":")))
    long = engine.submit(asking(Request([prompt], 2, range(3))))
    engine.step()
    assert steps_until(engine, submit(engine, 3, "Short:")) == 3
    assert (len(pieces), long.done) == (5, False)
    drain(engine)
    assert long.usage.prompt_tokens == 2001
    assert max(len(entries) for _, entries in batches) < 100


def test_a_stream_of_short_prompts_does_not_starve_a_long_one(engine):
    long = submit(engine, 1, "x" * 400 + ":")
    for number in range(30):
        for place in range(2):
            submit(engine, 1, f"{number} {place} {'y' * 30}:")
        engine.step()
    assert long.done


@pytest.mark.parametrize("family", ["qwen3", "gemma3", "lfm2"])
@pytest.mark.parametrize("stored", [False, True])
def test_fused_prompts_that_are_prefilled_in_chunks_equal_the_reference_loop(tmp_path, family, stored):
    model = random_model(tmp_path / "model.gguf", family=family)
    with engine_for(model) as engine:
        prompts = [engine.template.completion("Fixed. " * 20, f" {n} wording" * 12 * n) for n in (1, 2, 3)]
        job = engine.submit(asking(Request(prompts, 8)), stored)
        other = engine.submit(asking(Request(prompts_of(engine), 8)))
        drain(engine)
        assert other.result[0][0].tokens == reference([model], prompts_of(engine), 8)[0]
    assert job.result[0][0].tokens == reference([model], prompts, 8)[0]
    assert job.usage.prompt_tokens <= sum(len(p.tokens) - p.fixed for p in prompts) + prompts[0].fixed


def test_a_wide_job_makes_way_for_a_later_one_and_loses_nothing(engine, monkeypatch):
    wide = submit(engine, 60, samples=100)
    for _ in range(20):
        engine.step()
    batches = spy(monkeypatch, Context, "decode")
    assert steps_until(engine, submit(engine, 5, "Short:", samples=3)) == 5
    assert max(sum(entry.output for entry in entries) for _, entries in batches) <= 8 + 3
    drain(engine)
    assert max(sum(entry.output for entry in entries) for _, entries in batches) == 64
    assert sum(len(entries) for _, entries in batches) < 100 * 60 - 64 * 19
    assert texts(wide) == [one.text for one in complete(engine, wide.result[0][0].request)[0]]


def test_a_job_whose_samples_fill_the_cache_makes_way_too(model):
    with engine_for(model, ctx=1024) as engine:
        wide = submit(engine, 300, samples=8)
        engine.step()
        assert steps_until(engine, submit(engine, 3, "y" * 100 + ":")) == 4
        drain(engine)
    assert [len(text) for text in texts(wide)] == [300] * 8


def test_short_jobs_pass_one_that_lacks_room_but_not_for_ever(model):
    with engine_for(model, ctx=1024) as engine:
        submit(engine, 150)
        large = submit(engine, 1, "x" * 1000 + ":")
        assert steps_until(engine, submit(engine, 2, "Short:")) == 2
        for number in range(200):
            submit(engine, 30, f"{number}:")
            engine.step()
        assert large.done


def test_a_prompt_larger_than_the_usual_context_leaves_room_for_others(engine, monkeypatch):
    monkeypatch.setattr("collab_cli.engine.pool._AMPLE", 1024)
    submit(engine, 5, "x" * 3000 + ":")
    engine.step()
    assert steps_until(engine, submit(engine, 3, "Short:")) == 3


def test_cancelling_stops_the_reading_of_a_prompt(engine):
    long = submit(engine, 5, "x" * 3000 + ":")
    engine.step()
    engine.cancel(long)
    assert (engine.busy, long.usage.prompt_tokens) == (False, 64)


@pytest.mark.parametrize("most", [20, 100_000])
def test_interleaved_conversations_read_only_their_new_words(engine, monkeypatch, most):
    made = spy(monkeypatch, llama_cpp, "llama_init_from_model")
    said = [f"{number}{'x' * 300}:" for number in range(8)]
    for turn in range(3):
        for number, text in enumerate(said):
            job = submit(engine, most, text, check=lambda reply: len(reply) < 20)
            drain(engine)
            assert job.usage.prompt_tokens == (len("a more:") if turn else len(text))
            said[number] += f"{texts(job)[0]} more:"
    assert sum(parameters.n_ctx > 256 for _, parameters in made) == 1


def test_memory_is_flat_over_many_jobs_that_finish_fail_or_are_cancelled(model):
    stream = random.Random(0)

    def held_after(engine, jobs):
        for _ in range(jobs):
            request = request_for(engine, 3, f"{stream.random()}:", samples=range(2), sampling=WARM, spare=2)
            fate = stream.choice(["finish", "fail", "cancel"])
            job = engine.submit(
                asking(replace(request, check=lambda _: 1 / 0) if fate == "fail" else request)
            )
            engine.step()
            if fate == "cancel":
                engine.cancel(job)
        drain(engine)
        # A failed job's traceback holds the samples of its last step.
        del job
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with engine_for(model, ctx=1024) as engine:
        tracemalloc.start()
        try:
            settled, later = held_after(engine, 200), held_after(engine, 400)
        finally:
            tracemalloc.stop()
    assert later - settled < 400 * 100
