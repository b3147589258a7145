"""The engine against the reference loop."""

import numpy as np
import pytest
from engine.reference import WARM, agreeing, prompts_of, reference, sampled
from tiny import complete, engine_for, job_for, random_model

from collab_cli.engine.request import Request, Sampling, TooLongError, tokens_computed
from collab_cli.errors import InputError


@pytest.mark.parametrize("contexts", ["shared", "separate"])
@pytest.mark.parametrize("fusion", ["logit", "prob"])
@pytest.mark.parametrize("weights", [(1,), (1, 1, 1), (1, 3, 2)])
def test_fusion_equals_the_reference_loop(random_gguf, contexts, fusion, weights):
    with engine_for(random_gguf, contexts=contexts) as engine:
        prompts = prompts_of(engine, weights)
        [[answer]] = complete(engine, Request(prompts, 10, fusion=fusion))
    tokens, probability = reference([random_gguf], prompts, 10, fusion)
    assert len(tokens) > 4
    assert answer.tokens == tokens
    assert np.log(answer.probability) == pytest.approx(np.log(probability), abs=0.1)


def test_the_other_wordings_change_the_answer(random_gguf):
    with engine_for(random_gguf) as engine:
        prompts = prompts_of(engine)
        [[alone], [fused]] = complete(engine, Request(prompts[:1], 10), Request(prompts, 10))
    assert alone.tokens != fused.tokens


def test_two_models_equal_the_reference_loop(random_gguf, tmp_path):
    models = [random_gguf, random_model(tmp_path / "other.gguf", seed=1)]
    with engine_for(*models) as engine:
        prompts = prompts_of(engine, (1, 2))
        [[answer]] = complete(engine, Request(prompts, 8))
    assert answer.tokens == reference(models, prompts, 8)[0] != reference(models[:1], prompts, 8)[0]


def test_different_vocabularies_are_refused(random_gguf, tmp_path):
    with pytest.raises(InputError, match="different vocabularies"):
        engine_for(random_gguf, random_model(tmp_path / "other.gguf", extra=["word"]))


def test_all_wordings_take_one_decode_call_a_step_and_share_their_prefix(random_gguf):
    with engine_for(random_gguf) as engine:
        prompts = prompts_of(engine)
        job = job_for(engine, Request(prompts, 10))
    [[answer]] = job.result
    assert job.usage.decode_calls == 1 + len(answer.tokens) == 11
    distinct = {prompt.tokens[:end] for prompt in prompts for end in range(1, len(prompt.tokens) + 1)}
    assert job.usage.prompt_tokens == len(distinct)
    assert tokens_computed([answer]) == len(distinct) - prompts[0].fixed + 3 * 9


def test_a_given_continuation_is_scored_in_one_pass(random_gguf):
    with engine_for(random_gguf) as engine:
        prompts, given = prompts_of(engine), engine.template.encode(" Eliot")
        job = job_for(engine, Request(prompts, 1, continuation=given))
    [[scored]] = job.result
    assert job.usage.decode_calls == 2
    expected = reference([random_gguf], prompts, len(given), given=given)[1]
    assert np.log(scored.probability) == pytest.approx(np.log(expected), abs=0.1)


def test_samples_that_share_sequences_equal_samples_drawn_alone(random_gguf):
    batched = sampled(random_gguf, 40)
    assert len(set(batched)) > 30
    assert agreeing(batched, sampled(random_gguf, 40, together=False)) >= 0.85


def test_a_prompt_that_joins_many_samples_gets_its_own_call_and_changes_nothing(random_gguf, monkeypatch):
    def run():
        with engine_for(random_gguf) as engine:
            first, second, _ = prompts_of(engine)

            def task(*requests):
                for request in requests:
                    [completions] = yield [request]
                return [completion.tokens for completion in completions]

            many = task(Request([first], 12, range(40), "s", Sampling(5.0)))
            late = task(Request([first], 4), Request([second], 4))
            jobs = list(engine.jobs([many, late]))
            return *(job.result for job in jobs), sum(job.usage.decode_calls for job in jobs)

    late, many, calls = run()
    monkeypatch.setattr("collab_cli.llama.context._WORTH_A_CALL", 1000)
    late_mixed, many_mixed, calls_mixed = run()
    assert (late, calls) == (late_mixed, calls_mixed + 1)
    assert agreeing(many, many_mixed) >= 0.85


def test_scoring_more_answers_than_there_are_sequences_leaves_an_older_prompt_cached(random_gguf):
    with engine_for(random_gguf) as engine:
        older, scored, _ = prompts_of(engine)

        def task():
            yield [Request([older], 1)]
            yield [Request([scored], 1, continuation=(token, 1)) for token in range(200)]

        list(engine.run([task()]))
        assert job_for(engine, Request([older], 1), fresh=False).usage.prompt_tokens == 1


def test_more_samples_than_slots_in_a_small_context(random_gguf):
    assert agreeing(sampled(random_gguf, 150), sampled(random_gguf, 150, ctx=128)) >= 0.85


def test_chains_that_outgrow_the_cache_are_preempted_and_come_out_the_same(scripted):
    model = scripted({":": {"a": 0.5, "b": 0.5}, "a": {"a": 0.5, "b": 0.5}, "b": {"a": 0.5, "b": 0.5}})
    texts = []
    for ctx in (512, None):
        with engine_for(model, ctx=ctx) as engine:
            request = Request(prompts_of(engine)[:1], 400, range(4), "s", WARM)
            texts.append([chain.text for chain in complete(engine, request)[0]])
    assert texts[0] == texts[1]
    assert [len(text) for text in texts[0]] == [400] * 4


def test_a_long_chain_outlives_contexts_that_were_sized_for_many_wordings(scripted, monkeypatch):
    monkeypatch.setattr("collab_cli.llama.model.Model.cells_that_fit", lambda *_: 4096)
    with engine_for(scripted({":": "a", "a": "a"}), contexts="separate") as engine:
        prompts = [engine.template.completion("", f"{number}:") for number in range(8)]
        [[short], [long]] = complete(engine, Request(prompts, 2), Request(prompts[:1], 800))
    assert (short.text, long.text) == ("aa", "a" * 800)


@pytest.mark.parametrize(
    ("ctx", "length", "remedy"), [(None, 5000, "reads at most 4096"), (64, 100, "raise --ctx")]
)
def test_a_prompt_is_never_truncated(random_gguf, ctx, length, remedy):
    with engine_for(random_gguf, ctx=ctx) as engine, pytest.raises(TooLongError, match=remedy):
        complete(engine, Request([engine.template.completion("", "x" * length)], 8))
