"""Models whose memory is not a plain attention cache."""

from dataclasses import replace

import pytest
from engine.reference import agreeing, prompts_of, reference, sampled
from engine.test_jobs import drain
from tiny import asking, complete, engine_for, job_for, random_model

from collab_cli.engine.request import Request
from collab_cli.engine.template import Message
from collab_cli.errors import InputError
from collab_cli.llama.model import Model

EMPTY_THOUGHT = "<think>\n\n</think>\n\n"


@pytest.fixture
def hybrid(tmp_path):
    return random_model(tmp_path / "hybrid.gguf", family="lfm2")


@pytest.mark.parametrize("contexts", ["shared", "separate"])
def test_a_recurrent_model_equals_the_reference_loop_with_its_prefix_computed_or_stored(hybrid, contexts):
    with engine_for(hybrid, contexts=contexts) as engine:
        request = Request(prompts_of(engine), 10)
        answers = [complete(engine, request, store_prefixes=True)[0][0].tokens for _ in range(2)]
    expected, _ = reference([hybrid], request.prompts, 10)
    assert len(expected) > 4
    assert answers == [expected] * 2


def test_a_recurrent_state_is_not_rewound_for_a_prompt_that_comes_again(hybrid):
    def twice(request):
        [[first]] = yield [request]
        [[second]] = yield [replace(request, max_tokens=6)]
        return first.tokens[:6], second.tokens

    with engine_for(hybrid) as engine:
        [(first, second)] = engine.run([twice(Request(prompts_of(engine)[:1], 10))])
    assert first == second


@pytest.mark.parametrize("served", [False, True])
@pytest.mark.parametrize("think", [False, True])
def test_a_recurrent_model_keeps_a_conversations_cache(hybrid, served, think):
    """The template writes an empty thought into a new reply and none into a past one, as Qwen3.5's does."""
    messages, shared = [Message("system", fixed="Be brief.")], 0
    with engine_for(hybrid) as engine:
        for turn in range(4):
            messages.append(Message("user", f"Question {turn}. " * 6))
            prompt = engine.template.conversation(messages, think)
            if served:
                job = engine.submit(asking(Request([prompt], 6)))
                drain(engine)
            else:
                job = job_for(engine, Request([prompt], 6), fresh=False)
            assert job.usage.prompt_tokens == len(prompt.tokens) - shared
            assert job.result[0][0].tokens == reference([hybrid], [prompt], 6)[0]
            # A prompt's last token is always computed, for its logits.
            shared = len(prompt.tokens) - (1 if think else len(engine.vocabulary.encode(EMPTY_THOUGHT)))
            messages.append(Message("assistant", "A reply."))


def test_more_conversations_than_lanes_come_out_as_they_would_alone(hybrid):
    with engine_for(hybrid) as engine:
        prompts = [engine.template.conversation([Message("user", f"{n}?" * n)], False) for n in range(1, 41)]
        together = [one.tokens for [one] in complete(engine, *(Request([one], 4) for one in prompts))]
        alone = [complete(engine, Request([replace(one, checkpoint=0)], 4))[0][0].tokens for one in prompts]
    assert agreeing(together, alone) >= 0.9


def test_samples_of_a_recurrent_model_equal_samples_drawn_alone(hybrid):
    assert agreeing(sampled(hybrid, 40), sampled(hybrid, 40, together=False)) >= 0.85


def test_a_model_that_does_not_write_token_by_token_is_refused(tmp_path):
    model = random_model(tmp_path / "diffusion.gguf", family="dream")
    with pytest.raises(InputError, match="choose a chat model"), engine_for(model) as engine:
        complete(engine, Request(prompts_of(engine), 4))


def test_each_context_that_is_still_to_be_made_needs_memory_for_its_recurrent_states(hybrid, monkeypatch):
    asked = []
    monkeypatch.setattr(Model, "cells_that_fit", lambda _, sequences: asked.append(sequences) or 10**6)
    with engine_for(hybrid, contexts="separate") as engine:
        for wordings in (2, 2, 3):
            complete(engine, Request(prompts_of(engine)[:wordings], 2))
    assert asked == [2 * 32, 0, 32]
