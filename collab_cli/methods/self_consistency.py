"""Self-consistency and its baselines: a direct answer, a chain of thought (arXiv 2604.19395), plain chat."""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

from collab_cli.answers import vote
from collab_cli.engine.request import Task
from collab_cli.methods.chains import PROMPTS, Chain, chain_request, chat_request, complete, draw, trace_of
from collab_cli.methods.fields import after_reasoning, by_vote, from_one_prompt
from collab_cli.methods.long_answer import write
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Trace

_DIRECT_TOKENS = 20
_SETTLED = 0.95


def direct(problem: Problem) -> Task[Trace]:
    request = replace(
        problem.line_request([problem.prompt(problem.text)]),
        max_tokens=problem.settings.max_tokens or _DIRECT_TOKENS,
        sampling=problem.prompter.chain_sampling,
        on_text=problem.stage("Answering"),
    )
    [answers] = yield from complete(problem, [request], chain=False)
    return trace_of(answers)


def chat(problem: Problem) -> Task[Trace]:
    if problem.long:
        return (yield from write(problem))
    return trace_of((yield from draw(problem, {chat_request: 1}, "Answering")))


def cot(problem: Problem) -> Task[Trace]:
    """The first chain of the vote."""
    return draw_votes(problem, 1, "none")


def sc(problem: Problem, samples: int | None = None) -> Task[Trace]:
    return draw_votes(problem, samples or problem.settings.samples[-1], problem.settings.stop or "none")


def draw_votes(problem: Problem, samples: int, rule: str) -> Task[Trace]:
    """Up to `samples` chains. Waves end where the rule could first stop, so it is applied in sample order."""
    chains: list[Chain] = []
    while wave := next_wave(counts(problem, chains), samples - len(chains), rule):
        end = len(chains) + wave
        chains = yield from draw(problem, {chain_request: end}, "Reasoning", spare=samples - end)
    return trace_of(chains).replace(shared_as="chains")


def counts(problem: Problem, chains: Sequence[Chain]) -> list[int]:
    """The votes of each answer, the most first."""
    answers = [chain.answer(problem) for chain in chains]
    return list(vote(answers, problem.question.kind, pool=problem.settings.pool).votes.values())


def settled(first: int, second: int, left: int, rule: str) -> bool:
    """Given the two largest counts and the samples left to draw."""
    if rule == "none" or not left:
        return not left
    return first - second > left or (rule == "adaptive" and _leader_is_majority(first, second) >= _SETTLED)


def next_wave(counts: Sequence[int], left: int, rule: str) -> int:
    """The fewest further samples that could settle the vote, so that none is drawn beyond the stop."""
    first, second, *_ = [*sorted(counts, reverse=True), 0, 0]
    return next(wave for wave in range(left + 1) if settled(first + wave, second, left - wave, rule))


def _leader_is_majority(first: int, second: int) -> float:
    """P(Beta(first + 1, second + 1) > 1/2), after Aggarwal et al. 2023. For whole counts it is this sum."""
    draws = first + second + 1
    return 1 - sum(comb(draws, heads) for heads in range(second + 1)) / (1 << draws)


DIRECT = Method("direct", direct, baselines=(), settings=("fusion", "force_answer"), fills=from_one_prompt)
CHAT = Method("chat", chat, "chain", (), ("force_answer",), (), full_replies="always", fills=from_one_prompt)
COT = Method("cot", cot, "chain", ("direct",), ("force_answer",), PROMPTS, fills=after_reasoning)
SC = Method("sc", sc, "vote", ("cot",), ("samples", "stop", "force_answer", "pool"), PROMPTS, fills=by_vote)
