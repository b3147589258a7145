"""Models whose memory is not a plain attention cache."""

from dataclasses import replace

import pytest
from engine.reference import agreeing, prompts_of, reference, sampled
from tiny import complete, engine_for, random_model

from collab_cli.engine.request import Request
from collab_cli.errors import InputError
from collab_cli.llama.model import Model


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
