"""Drafted tokens save steps and change nothing."""

import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gguf
import pytest
from engine.reference import WARM, prompts_of, reference
from engine.test_jobs import drain, request_for, spy
from tiny import END, asking, engine_for, job_for, random_model

from collab_cli.engine.cache import SequenceCache
from collab_cli.engine.drafts import Drafter
from collab_cli.engine.pool import Pace
from collab_cli.engine.request import Request, Sampling
from collab_cli.llama import kernels
from collab_cli.llama.context import Context
from collab_cli.llama.invariance import is_batch_invariant
from collab_cli.llama.model import Model
from collab_cli.llama.quantise import quantise
from collab_cli.llama.threads import Threads

LETTERS = "abcdefghijklmnopqrstuvwxyz"
ALPHABET = dict(zip(f":{LETTERS}", [*LETTERS, END], strict=True))
HABITS = {":": "a", "a": "b", "b": "c", "c": {"d": 0.9, "x": 0.1}, "d": {"a": 0.93, END: 0.07}, "x": "a"}
HOT = Sampling(temperature=1.0)


def both(model, request, **hardware):
    """The job without drafts and with them."""
    for drafts in (False, True):
        with engine_for(model, drafts=drafts, **hardware) as engine:
            yield job_for(engine, request(engine))


def outcome(job):
    return [(one.tokens, one.text, one.finish, one.computed, one.probability) for one in job.result[0]]


@pytest.fixture
def told(monkeypatch):
    """Makes the drafts from a known answer, with every fourth token of it wrong."""

    def tell(answer):
        spoilt = tuple(token ^ (place % 4 == 3) for place, token in enumerate(answer))

        def drafts(self, guessers):
            return {one: spoilt[len(one.tokens) :][: min(6, one.draftable)] for one in guessers}

        monkeypatch.setattr(Drafter, "drafts", drafts)

    return tell


def test_a_quotation_of_the_prompt_takes_few_steps(scripted):
    plain, drafted = both(scripted(ALPHABET), lambda engine: request_for(engine, 99, f"Copy {LETTERS}:"))
    assert outcome(drafted) == outcome(plain)
    assert drafted.result[0][0].text == LETTERS
    assert drafted.usage.decode_calls < plain.usage.decode_calls / 2
    assert drafted.usage.generated_tokens == plain.usage.generated_tokens == 27
    assert drafted.usage.prompt_tokens == plain.usage.prompt_tokens


@pytest.mark.parametrize("samples", [1, 3, 100])
@pytest.mark.parametrize("ctx", [None, 256])
def test_seeded_samples_are_the_same(scripted, samples, ctx):
    plain, drafted = both(
        scripted(HABITS),
        lambda engine: request_for(engine, 80, samples=range(samples), seed="1", sampling=HOT, spare=4),
        ctx=ctx,
    )
    assert outcome(drafted) == outcome(plain)
    assert drafted.usage.decode_calls < plain.usage.decode_calls


@pytest.mark.parametrize(
    "limits", [{"max_tokens": 21}, {"stop": ("st",)}, {"check": lambda text: "s" not in text}]
)
def test_an_answer_ends_in_the_middle_of_a_draft(scripted, limits):
    heard = []
    plain, drafted = both(
        scripted(ALPHABET),
        lambda engine: replace(request_for(engine, 99, f"{LETTERS}:", on_text=heard.append), **limits),
    )
    assert outcome(drafted) == outcome(plain)
    assert "".join(heard) == 2 * plain.result[0][0].text


def test_a_later_sample_guesses_from_an_earlier_one(scripted):
    def task(request):
        yield [request]
        return (yield [replace(request, samples=range(1, 2))])

    with engine_for(scripted(ALPHABET), drafts=True) as engine:
        [job] = engine.jobs([task(request_for(engine, 99))])
    assert job.result[0][0].text == LETTERS
    assert 27 < job.usage.decode_calls < 27 + 14


def test_text_that_cannot_be_guessed_wastes_few_tokens(scripted, monkeypatch):
    batches = spy(monkeypatch, Context, "decode")
    script = {before: dict.fromkeys(LETTERS[:12], 1 / 12) for before in f":{LETTERS[:12]}"}
    with engine_for(scripted(script), drafts=True) as engine:
        job_for(engine, request_for(engine, 600, sampling=HOT))
    assert 600 <= sum(len(entries) for _, entries in batches) < 660


def test_a_wide_batch_gets_no_drafts(scripted, monkeypatch):
    batches = spy(monkeypatch, SequenceCache, "logits")
    with engine_for(scripted(ALPHABET), drafts=True) as engine:
        job_for(engine, *(request_for(engine, 99, f"{number} {LETTERS}:") for number in range(40)))
    assert {lane.drafted for _, lanes in batches for lane in lanes} == {0}


@pytest.mark.parametrize("family", ["qwen3", "gemma3", "gpt-oss", "deepseek2"])
@pytest.mark.parametrize(("lanes", "contexts"), [(1, "shared"), (3, "shared"), (3, "separate")])
def test_wrong_drafts_leave_no_trace_in_the_cache(tmp_path, told, monkeypatch, family, lanes, contexts):
    model = random_model(tmp_path / "model.gguf", family=family)
    with engine_for(model, drafts=True, contexts=contexts, ctx=256) as engine:
        # A random model may write a closing marker, which the reference loop takes for text.
        prompts = [replace(prompt, quotes_markers=True) for prompt in prompts_of(engine)[:lanes]]
        answer, probability = reference([model], prompts, 24)
        told(answer)
        steps, copies = spy(monkeypatch, engine, "step"), spy(monkeypatch, Context, "copy")
        [[drafted]] = job_for(engine, Request(prompts, 24)).result
    assert (drafted.tokens, drafted.probability) == (answer, pytest.approx(probability, rel=0.2))
    assert (len(steps), len(copies)) == (min(6, len(answer) // 4 + 1), lanes)


def test_twins_that_part_inside_a_draft_go_on_rightly(random_gguf, told):
    with engine_for(random_gguf, drafts=False) as engine:
        request = Request(prompts_of(engine)[:1], 12, range(24), sampling=replace(WARM, temperature=0.4))
        plain = [one.tokens for one in job_for(engine, request).result[0]]
    told(max(plain, key=plain.count))
    with engine_for(random_gguf, drafts=True) as engine:
        drafted = [one.tokens for one in job_for(engine, request).result[0]]
    assert len(set(plain)) > 8
    # This model's logits move a little with the batch's shape, so a draw on a boundary may differ.
    assert sum(a == b for a, b in zip(plain, drafted, strict=True)) >= 22


def test_a_recurrent_model_gets_no_drafts(tmp_path, monkeypatch):
    drafted = spy(monkeypatch, Drafter, "drafts")
    with engine_for(random_model(tmp_path / "model.gguf", family="lfm2"), drafts=True) as engine:
        assert job_for(engine, Request(prompts_of(engine), 8)).result[0][0].tokens
    assert not drafted


@pytest.mark.parametrize("invariant", [False, True])
def test_by_default_only_a_model_with_batch_invariant_logits_gets_drafts(scripted, monkeypatch, invariant):
    model, tried = scripted(ALPHABET), []
    monkeypatch.setattr("collab_cli.engine.engine.may_be_batch_invariant", lambda model: True)
    monkeypatch.setattr(
        "collab_cli.engine.engine.is_batch_invariant", lambda *_: tried.append(1) or invariant
    )
    with engine_for(model) as engine:
        job_for(engine, request_for(engine, 99))
        assert not tried
        job = job_for(engine, request_for(engine, 99, f"{LETTERS}:"))
    assert (job.usage.decode_calls < 27, tried) == (invariant, [1])
    with engine_for(model) as engine:
        again = job_for(engine, request_for(engine, 99, f"{LETTERS}:"))
    assert (again.usage.decode_calls, len(tried)) == (job.usage.decode_calls, 1)


@pytest.mark.parametrize("ctx", [None, 64])
def test_likely_spares_run_beside_their_wave_and_come_out_the_same(scripted, monkeypatch, ctx):
    monkeypatch.setattr("collab_cli.engine.engine.pace_of", lambda _: Pace(64, 8, token_cost=0.1))
    model, heard = scripted(dict.fromkeys(f":{LETTERS}", dict.fromkeys(LETTERS, 1 / 26))), []

    def waves(request):
        [first] = yield [request]
        heard.append("asking")
        [second] = yield [replace(request, samples=range(2, 5), spare=0)]
        return [[*first, *second]]

    jobs = []
    for likely in (0, 3):
        with engine_for(model, drafts=True, ctx=ctx) as engine:
            more = {"sampling": HOT, "spare": 5, "likely_spare": likely, "on_done": lambda _: heard.append(1)}
            jobs += engine.jobs([waves(request_for(engine, 60 if ctx else 20, samples=range(2), **more))])
    plain, drafted = jobs
    assert outcome(drafted) == outcome(plain)
    assert heard == 2 * [1, 1, "asking", 1, 1, 1]
    assert ctx or (drafted.usage.decode_calls <= 20 < 35 < plain.usage.decode_calls)


def test_drafts_go_on_beside_a_prompt_that_is_prefilled_in_chunks(scripted):
    with engine_for(scripted(ALPHABET), drafts=True) as engine:
        jobs = [engine.submit(asking(request_for(engine, 99, f"{'-' * n}{LETTERS}:"))) for n in (0, 900)]
        assert drain(engine) == jobs
    assert [job.result[0][0].text for job in jobs] == [LETTERS] * 2
    assert jobs[1].usage.prompt_tokens == 927


def wide_model(folder, kind):
    """All its matrices have sizes that the native kernels take."""
    if not kernels.active():
        pytest.skip(kernels.why_not())
    extra = [f"word{number}" for number in range(288 - 261)]
    exact = Path(random_model(folder / "exact.gguf", 1, extra, width=512, hidden=256, gain=1, heads=8))
    quantise(exact, folder / "model.gguf", gguf.LlamaFileType[f"MOSTLY_{kind}"])
    return folder / "model.gguf"


@pytest.mark.parametrize(
    ("kind", "invariant"), [("Q4_0", True), ("Q4_K_M", True), ("Q3_K_M", False), ("F16", False)]
)
def test_logits_are_found_batch_invariant_only_in_formats_that_the_native_kernels_take(
    tmp_path, kind, invariant
):
    with closing(Model(wide_model(tmp_path, kind), 0, print)) as model:
        assert is_batch_invariant(model, Threads(1)) == invariant


def test_with_the_native_kernels_drafts_change_no_bit_of_a_quantised_model(tmp_path, told):
    model = str(wide_model(tmp_path, "Q4_0"))
    with engine_for(model, drafts=False) as engine:
        request = Request(prompts_of(engine)[:1], 60, sampling=WARM)
        plain = job_for(engine, request)
    told(plain.result[0][0].tokens)
    with engine_for(model) as engine:
        drafted = job_for(engine, request)
    assert outcome(drafted) == outcome(plain)
    assert drafted.usage.decode_calls < plain.usage.decode_calls / 2


@pytest.mark.parametrize(("seed", "ctx"), [(0, None), (1, 512)])
def test_jobs_that_come_and_go_end_exactly_as_they_would_alone(tmp_path, monkeypatch, seed, ctx):
    # Guesses are then sent however unlikely.
    monkeypatch.setattr("collab_cli.engine.engine.pace_of", lambda _: Pace(64, 8, token_cost=0.01))
    model, stream, jobs = str(wide_model(tmp_path, "Q4_0")), random.Random(seed), {}
    with engine_for(model, ctx=ctx) as engine:
        for _ in range(24):
            texts = ["".join(stream.choices(["ab ", "cd "], k=stream.choice([1, 4, 30]))) for _ in range(2)]
            prompts = [engine.template.completion(stream.choice(["", "Fixed. " * 12]), one) for one in texts]
            more = {"sampling": replace(WARM, temperature=stream.choice([0, 0.2, 1])), "likely_spare": 1}
            samples = range(stream.choice([1, 3, 10]))
            request = Request(prompts[: stream.choice([1, 2])], 20, samples, spare=2, **more)
            jobs[engine.submit(asking(request))] = request
            for _ in range(stream.randrange(6)):
                engine.step()
            if stream.random() < 0.2:
                engine.cancel(gone := stream.choice(list(jobs)))
                del jobs[gone]
        drain(engine)
    with engine_for(model, drafts=False) as engine:
        for job, request in jobs.items():
            assert outcome(job) == outcome(job_for(engine, request))
