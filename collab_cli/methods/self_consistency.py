"""Self-consistency and its two baselines, a direct answer and one chain of thought (arXiv 2604.19395)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb

from collab_cli.answers import extract, vote
from collab_cli.engine.request import Completion, Request, Task, TooLongError
from collab_cli.methods.method import Method
from collab_cli.methods.prediction import read_output
from collab_cli.methods.problem import Problem, posed
from collab_cli.methods.trace import Output, Trace

_DIRECT_TOKENS, _CHAIN_TOKENS, _FORCED_TOKENS = 20, 1000, 16
_SETTLED = 0.95
_CUE = "\n\nSo, in short, the answer is"


@dataclass(frozen=True)
class _Draw:
    output: Output
    spent: list[Completion]


def direct(problem: Problem) -> Task[Trace]:
    request = replace(
        problem.line_request([problem.prompt(problem.text)]),
        max_tokens=problem.settings.max_tokens or _DIRECT_TOKENS,
        sampling=problem.prompter.sampling,
        on_text=problem.stage("Answering"),
    )
    [draw] = yield from _draw(problem, request, chain=False)
    return Trace(outputs=[draw.output], spent=draw.spent)


def cot(problem: Problem) -> Task[Trace]:
    """The first chain of the vote."""
    return draw_votes(problem, 1, "none")


def sc(problem: Problem, samples: int | None = None) -> Task[Trace]:
    return draw_votes(problem, samples or problem.settings.samples[-1], problem.settings.stop or "none")


def draw_votes(problem: Problem, samples: int, rule: str) -> Task[Trace]:
    """Up to `samples` chains. Waves end where the rule could first stop, so it is applied in sample order."""
    question, pool = problem.question, problem.settings.pool
    draws = yield from problem.once(_no_chains)
    predictions: list[str | None] = []
    while wave := next_wave(
        list(vote(predictions, question.kind, pool=pool).votes.values()), samples - len(predictions), rule
    ):
        end = len(predictions) + wave
        if end > len(draws):
            on_text = problem.stage(
                f"Reasoning ({len(draws) + 1} to {end} of {samples})" if samples > 1 else "Reasoning"
            )
            request = replace(
                chain_request(problem),
                samples=range(len(draws), end),
                spare=samples - end,
                on_text=on_text if samples == 1 else None,
            )
            draws += yield from _draw(problem, request, chain=True)
        fresh = draws[len(predictions) : end]
        predictions += [read_output(draw.output, "vote", question.kind, question.choices) for draw in fresh]
    used = draws[: len(predictions)]
    spent = [completion for draw in used for completion in draw.spent]
    return Trace(outputs=[draw.output for draw in used], spent=spent, shared_as="chains")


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


def chain_request(problem: Problem) -> Request:
    prompter, question = problem.prompter, problem.question
    name = "chain-choice" if question.choices else "chain"
    examples = prompter.prompts[name].examples
    if problem.shots is not None:
        examples = tuple(
            (posed(shot.question, shot.choices), f"{shot.rationale}\nThe answer is {shot.answers[0]}.")
            for shot in problem.shots
            if shot.rationale
        )
    text = problem.preamble + posed(question.question, question.choices)
    return Request(
        [
            prompter.prompt(
                name,
                examples,
                text,
                ("Question:", "Solution:"),
                think=prompter.settings.think,
                history=problem.history,
            )
        ],
        max_tokens=prompter.settings.max_tokens or _CHAIN_TOKENS,
        seed=problem.seed("chain"),
        sampling=prompter.sampling,
        stop=() if prompter.chats(examples) else ("\nQuestion:",),
        thought_tokens=prompter.thought_tokens,
        thought_sampling=prompter.sampling,
        scored=False,
    )


def _no_chains(problem: Problem) -> Task[list[_Draw]]:
    """The pool of chains that `cot` and every `sc` fill and share."""
    yield from ()
    return []


def _draw(problem: Problem, request: Request, chain: bool) -> Task[list[_Draw]]:
    [completions] = yield [request]
    draws = [_Draw(Output.of(completion), [completion]) for completion in completions]
    if problem.settings.force_answer:
        yield from _force(problem, [draw for draw in draws if _lacks_answer(problem, draw.output, chain)])
    return draws


def _lacks_answer(problem: Problem, output: Output, chain: bool) -> bool:
    """Any prose would pass for a free-text answer, so such a chain must state one."""
    kind = problem.question.kind
    stated = chain and (output.finish == "length" or kind == "text")
    return extract(output.text, kind, problem.question.choices, stated=stated) is None


def _force(problem: Problem, draws: Sequence[_Draw]) -> Task[None]:
    try:
        replies = yield [_forcing(problem, draw.spent[0]) for draw in draws]
    except TooLongError:
        # A chain that filled the context stays unread; the others are asked one by one.
        for draw in draws if len(draws) > 1 else ():
            yield from _force(problem, [draw])
        return
    for draw, [reply] in zip(draws, replies, strict=True):
        draw.output.forced, draw.output.probability = reply.text, None
        draw.spent.append(reply)


def _forcing(problem: Problem, unread: Completion) -> Request:
    prompter, choices = problem.prompter, problem.question.choices
    # The tokens of a text that met a stop string hold that string too.
    written = (
        prompter.template.encode(f" {unread.text}")
        if unread.request.stop and not unread.thought
        else unread.tokens
    )
    lead, letters = prompter.letters(len(choices)) if choices else ((), ())
    prompt = unread.request.prompts[0].extended(written + prompter.template.encode(_CUE) + lead)
    return Request([prompt], 1 if choices else _FORCED_TOKENS, stop=("\n",), allowed=letters, scored=False)


_CHAINS = ("chain", "chain-choice")
DIRECT = Method("direct", direct, baselines=(), settings=("fusion", "force_answer"))
COT = Method("cot", cot, "chain", ("direct",), ("force_answer",), _CHAINS)
SC = Method("sc", sc, "vote", ("cot",), ("samples", "stop", "force_answer", "pool"), _CHAINS)
