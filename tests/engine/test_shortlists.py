"""On a GPU, llama.cpp cuts rows of logits short. Here the CPU's backend runs the same samplers."""

from dataclasses import replace

import llama_cpp
import pytest
from engine.reference import WARM, prompts_of
from engine.test_jobs import spy
from tiny import complete, engine_for

from collab_cli.engine.pace import pace_of
from collab_cli.engine.request import Request, Sampling
from collab_cli.engine.sample import Sample
from collab_cli.llama.shortlists import Shortlist

TOP_K = Sampling(temperature=1.5, top_p=0.9, top_k=20)


@pytest.fixture
def compared(random_gguf, monkeypatch):
    """Runs a task with and without shortlists, wants the same of both, and counts the shortlists."""

    def run(task, **hardware):
        results, advances = [], spy(monkeypatch, Sample, "advance")
        for cut in (False, True):
            monkeypatch.setattr(
                "collab_cli.engine.pool.pace_of",
                lambda models, cut=cut: pace_of(models)._replace(shortlists=cut),
            )
            with engine_for(random_gguf, **hardware) as engine:
                results.append([(one.tokens, one.probability) for group in task(engine) for one in group])
        assert results[0] == results[1]
        return sum(isinstance(rows[0], Shortlist) for _, rows in advances)

    return run


def chains(engine, **more):
    return replace(Request(prompts_of(engine)[:1], 40, range(16), sampling=TOP_K, scored=False), **more)


@pytest.mark.parametrize(
    "more", [{}, {"sampling": Sampling(), "ranked": True}, {"samples": range(100), "spare": 8}]
)
def test_samples_take_the_same_tokens_from_shortlists(compared, more):
    assert compared(lambda engine: complete(engine, chains(engine, **more))) > 100


def test_a_step_with_a_draft_gets_whole_rows(compared, monkeypatch):
    def drafts(self, guessers):
        return {one: (65, 66) for one in guessers if len(one.tokens) == 30}

    monkeypatch.setattr("collab_cli.engine.drafts.Drafter.drafts", drafts)
    assert compared(lambda engine: complete(engine, chains(engine)), drafts=True) > 100


@pytest.mark.parametrize(
    "more",
    [
        {"scored": True},
        {"sampling": WARM},
        {"sampling": replace(TOP_K, top_k=100)},
        {"allowed": tuple(range(60, 90))},
    ],
)
def test_a_sample_that_needs_whole_rows_gets_them_and_then_shortlists_return(compared, more):
    def task(engine):
        before = complete(engine, chains(engine))
        mixed = complete(engine, chains(engine), chains(engine, samples=range(1), **more))
        return [*before, *mixed, *complete(engine, chains(engine))]

    assert compared(task) >= 2 * compared(lambda engine: complete(engine, chains(engine))) > 0


def test_fused_prompts_get_whole_rows(compared):
    assert not compared(lambda engine: complete(engine, chains(engine, prompts=prompts_of(engine))))


def test_a_backend_without_top_k_gives_whole_rows(compared, monkeypatch):
    # A chain whose first sampler cannot run on the backend passes the row on as it is.
    monkeypatch.setattr(
        "llama_cpp.llama_sampler_init_top_k", lambda k: llama_cpp.llama_sampler_init_typical(0.5, 1)
    )
    assert not compared(lambda engine: complete(engine, chains(engine)))
