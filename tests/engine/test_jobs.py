"""Submitting, stepping and cancelling, and what each job is charged."""

import itertools
import time
from dataclasses import replace

import llama_cpp
import pytest
from engine.reference import WARM, prompts_of, reference
from pydantic import ValidationError
from tiny import asking, complete, engine_for, job_for

from collab_cli.engine.job import CancelledError
from collab_cli.engine.pool import ContextPool
from collab_cli.engine.request import Prompt, Request, Sampling
from collab_cli.errors import CollabError
from collab_cli.llama.context import Context
from collab_cli.usage import Usage

ENDLESS = {":": "a", "a": "a"}


@pytest.fixture
def engine(random_gguf):
    with engine_for(random_gguf) as engine:
        yield engine


@pytest.fixture
def endless(scripted):
    with engine_for(scripted(ENDLESS)) as engine:
        yield engine


def request_for(engine, tokens, text="Q:", **more):
    return Request([engine.template.completion("", text)], tokens, **more)


def drain(engine):
    finished = []
    while engine.busy:
        finished += engine.step()
    return finished


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: (calls.append(arguments), real(*arguments))[1])
    return calls


def test_each_step_streams_a_token_and_a_late_job_joins_the_batch(endless):
    pieces = []
    first = endless.submit(asking(request_for(endless, 5, on_text=pieces.append)))
    assert (endless.step(), endless.step(), pieces) == ([], [], ["a", "a"])
    with pytest.raises(RuntimeError, match="not finished"):
        _ = first.result
    late = endless.submit(asking(request_for(endless, 2, "Late:")))
    assert [endless.step() for _ in range(4)] == [[], [late], [first], []]
    assert (first.result[0][0].text, late.result[0][0].text) == ("aaaaa", "aa")


def test_cancelling_frees_the_lanes_at_once(endless, monkeypatch):
    closed = []

    def wide():
        try:
            yield [request_for(endless, 1000, samples=range(64))]
        finally:
            closed.append(True)

    hog = endless.submit(wide())
    assert endless.step() == endless.step() == []
    waiting = endless.submit(asking(request_for(endless, 1, "Other:", samples=range(64), sampling=WARM)))
    endless.cancel(hog)
    batches = spy(monkeypatch, ContextPool, "logits")
    assert (closed, endless.step(), endless.busy) == ([True], [waiting], False)
    assert (hog.usage.generated_tokens, len(batches[0][1])) == (2 * 64, 64)
    with pytest.raises(CancelledError):
        _ = hog.result


def test_a_job_can_be_cancelled_from_its_own_stream(endless):
    pieces = []

    def on_text(text):
        pieces.append(text)
        endless.cancel(job)

    job = endless.submit(asking(request_for(endless, 9, samples=range(3), on_text=on_text)))
    other = endless.submit(asking(request_for(endless, 3)))
    assert drain(endless) == [other]
    assert (pieces, other.result[0][0].text) == (["a"], "aaa")


def test_a_task_that_cancels_its_own_job_leaves_the_others_running(endless):
    def task():
        yield [request_for(endless, 1)]
        endless.cancel(job)

    job, other = endless.submit(task()), endless.submit(asking(request_for(endless, 3)))
    assert (drain(endless), type(job.error)) == ([other], CancelledError)


def raises_at_once(request):
    yield [1 / 0]


def raises_later(request):
    yield [replace(request, max_tokens=2)]
    yield [1 / 0]


@pytest.mark.parametrize(
    ("task", "error"),
    [
        (raises_at_once, ZeroDivisionError),
        (raises_later, ZeroDivisionError),
        (lambda request: asking(replace(request, on_text=lambda _: 1 / 0)), ZeroDivisionError),
        (lambda request: asking(replace(request, check=lambda _: 1 / 0)), ZeroDivisionError),
        (lambda request: asking(request, "not a request"), AttributeError),
        (lambda request: asking(replace(request, prompts=[Prompt(())])), ValueError),
        (lambda request: asking(replace(request, continuation=(10**6, 1))), ValueError),
    ],
)
def test_a_task_that_fails_does_not_hurt_the_others(engine, random_gguf, task, error):
    request = Request(prompts_of(engine)[:1], 10)
    bad, good = engine.jobs([task(request), asking(request)])
    with pytest.raises(error):
        _ = bad.result
    assert good.result[0][0].tokens == reference([random_gguf], request.prompts, 10)[0]


def test_a_batch_that_llama_cpp_refuses_fails_its_jobs_and_the_engine_goes_on(endless, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(llama_cpp, "llama_process", lambda *_: -3)
        job = job_for(endless, request_for(endless, 3))
    assert "failed to decode" in str(job.error)
    assert complete(endless, request_for(endless, 3), fresh=False)[0][0].text == "aaa"


def test_tasks_are_taken_only_as_there_is_room_and_stopping_cancels_the_rest(endless):
    numbers = itertools.count(1)
    jobs = endless.jobs(asking(request_for(endless, n, f"{n}:", samples=range(16))) for n in numbers)
    assert next(jobs).result[0][0].text == "a"
    assert next(numbers) == 6
    jobs.close()
    assert not endless.busy


def test_a_run_inside_the_loop_over_another_loses_no_job(endless):
    texts = []
    for [[outer]] in endless.run(asking(request_for(endless, n)) for n in (1, 2, 3)):
        texts += [outer.text, complete(endless, request_for(endless, 5))[0][0].text]
    assert texts == ["a", "aaaaa", "aa", "aaaaa", "aaa", "aaaaa"]


@pytest.mark.parametrize("call", range(1, 5))
def test_the_engine_is_usable_after_ctrl_c(engine, random_gguf, monkeypatch, call):
    request, calls, decode = Request(prompts_of(engine), 10), itertools.count(1), Context.decode

    def interrupted(context, entries):
        rows = decode(context, entries)
        if next(calls) == call:
            raise KeyboardInterrupt
        return rows

    monkeypatch.setattr(Context, "decode", interrupted)
    with pytest.raises(KeyboardInterrupt):
        complete(engine, request)
    assert not engine.busy
    [[answer]] = complete(engine, request, fresh=False)
    assert answer.tokens == reference([random_gguf], request.prompts, 10)[0]


def test_closing_cancels_the_jobs_and_refuses_new_ones(endless):
    request = request_for(endless, 9)
    job = endless.submit(asking(request))
    endless.step()
    endless.close()
    assert (type(job.error), endless.step()) == (CancelledError, [])
    with pytest.raises(CollabError, match="closed"):
        endless.submit(asking(request))


def test_the_jobs_usages_sum_to_what_was_done(engine, monkeypatch):
    prompts = [engine.template.completion("Shared. ", f"Question {n}:") for n in range(6)]
    calls, batches = spy(monkeypatch, llama_cpp, "llama_process"), spy(monkeypatch, Context, "decode")
    started = time.perf_counter()
    jobs = list(engine.jobs(asking(Request([prompt], 30, logit_bias={65: 100})) for prompt in prompts))
    elapsed = time.perf_counter() - started
    total = sum((job.usage for job in jobs), Usage())
    assert total.decode_calls == len(calls) == 31
    assert total.generated_tokens == 6 * 30
    assert total.prompt_tokens == sum(len(entries) for _, entries in batches) - 6 * 29
    assert 0 < total.backend_seconds < total.seconds < elapsed
    assert all(4 <= job.usage.decode_calls <= 7 and job.usage.prompt_tokens for job in jobs)


def test_without_fresh_a_later_turn_computes_only_its_new_tokens(endless):
    [[first]] = complete(endless, request_for(endless, 4, "A first turn:"))
    second = request_for(endless, 4, f"A first turn:{first.text} more:")
    assert job_for(endless, second, fresh=False).usage.prompt_tokens == len("a more:")
    assert job_for(endless, second).usage.prompt_tokens == len(second.prompts[0].tokens)


def test_a_fresh_run_is_the_same_in_a_context_that_earlier_work_has_enlarged(engine, monkeypatch):
    def task():
        """Its prompts overflow a small cache, and then the first ones come again."""
        drawn = []
        for number in [*range(12), 0, 1]:
            [[one]] = yield [request_for(engine, 8, f"{number} ab" * 30, seed="s", sampling=WARM)]
            drawn.append((one.tokens, one.probability))
        return drawn

    def outcome():
        [job] = engine.jobs([task()])
        return job.result, job.usage.prompt_tokens, job.usage.decode_calls

    first = outcome()
    complete(engine, request_for(engine, 2, "x" * 2000))
    made = spy(monkeypatch, llama_cpp, "llama_init_from_model")
    assert (outcome(), made) == (first, [])


def test_a_long_answer_and_dozens_of_long_prompts_are_each_computed_about_once(endless):
    long = asking(request_for(endless, 3000, sampling=Sampling(1.0)))
    passages = [request_for(endless, 4, f"{n} {'x' * (200 + 75 * n)}:") for n in range(24)]
    *short, last = endless.jobs([long, *map(asking, passages)])
    assert last.result[0][0].text == "a" * 3000
    assert [job.result[0][0].text for job in short] == ["aaaa"] * 24
    assert sum(job.usage.prompt_tokens for job in short) <= sum(len(r.prompts[0].tokens) for r in passages)


@pytest.mark.parametrize("fields", [{"prompt_tokens": -1}, {"seconds": -0.5}, {"seconds": float("inf")}])
def test_a_usage_that_cannot_be_is_refused(fields):
    with pytest.raises(ValidationError):
        Usage(**fields)
