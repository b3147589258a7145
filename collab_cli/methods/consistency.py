"""Self-consistency and its two baselines, a direct answer and one chain of thought (arXiv 2604.19395)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from collab_cli.answers import extract, vote
from collab_cli.engine.request import Completion, Request, Task, TooLongError
from collab_cli.methods.case import Case, posed
from collab_cli.methods.short import free_request, short_prompt
from collab_cli.methods.stopping import next_wave
from collab_cli.methods.verdict import read_output
from collab_cli.methods.work import Outcome, Output, Work

_DIRECT_TOKENS, _CHAIN_TOKENS, _FORCED_TOKENS = 20, 1000, 16
_CUE = "\n\nSo, in short, the answer is"


@dataclass(frozen=True)
class _Draw:
    output: Output
    spent: list[Completion]


def direct(case: Case) -> Task[Outcome]:
    case.on_stage("Answering")
    request = replace(
        free_request(case, [short_prompt(case, case.question.question)]),
        max_tokens=case.kit.settings.max_tokens or _DIRECT_TOKENS,
        sampling=case.kit.sampling,
        on_text=case.on_text,
    )
    [draw] = yield from _draw(case, request, chain=False)
    return Outcome("direct", Work(outputs=[draw.output]), draw.spent)


def cot(case: Case) -> Task[Outcome]:
    """The first chain of the vote."""
    return sc(case, 1, "none")


def sc(case: Case, samples: int, rule: str) -> Task[Outcome]:
    """Up to `samples` chains. Waves end where the rule could first stop, so it is applied in sample order."""
    question, pool = case.question, case.kit.settings.pool
    draws = yield from case.once(_no_chains)
    predictions: list[str | None] = []
    while wave := next_wave(
        list(vote(predictions, question.kind, pool=pool).votes.values()), samples - len(predictions), rule
    ):
        end = len(predictions) + wave
        if end > len(draws):
            case.on_stage(
                f"Reasoning ({len(draws) + 1} to {end} of {samples})" if samples > 1 else "Reasoning"
            )
            request = replace(
                chain_request(case),
                samples=range(len(draws), end),
                spare=samples - end,
                on_text=case.on_text if samples == 1 else None,
            )
            draws += yield from _draw(case, request, chain=True)
        fresh = draws[len(predictions) : end]
        predictions += [
            read_output(draw.output, question.kind, question.choices, chain=True) for draw in fresh
        ]
    used = draws[: len(predictions)]
    work = Work(outputs=[draw.output for draw in used])
    return Outcome("chains", work, [completion for draw in used for completion in draw.spent])


def chain_request(case: Case) -> Request:
    kit, question = case.kit, case.question
    name = "chain-choice" if question.choices else "chain"
    examples = kit.prompts[name].examples
    if case.shots is not None:
        examples = tuple(
            (posed(shot.question, shot.choices), f"{shot.rationale}\nThe answer is {shot.answers[0]}.")
            for shot in case.shots
            if shot.rationale
        )
    text = posed(question.question, question.choices)
    return Request(
        [kit.prompt(name, examples, text, ("Question:", "Solution:"), think=kit.settings.think)],
        max_tokens=kit.settings.max_tokens or _CHAIN_TOKENS,
        seed=case.seed("chain"),
        sampling=kit.sampling,
        stop=() if kit.chats(examples) else ("\nQuestion:",),
        thought_tokens=kit.thought_tokens,
        thought_sampling=kit.sampling,
        scored=False,
    )


def _no_chains(case: Case) -> Task[list[_Draw]]:
    """The pool of chains that `cot` and every `sc` fill and share."""
    yield from ()
    return []


def _draw(case: Case, request: Request, chain: bool) -> Task[list[_Draw]]:
    [completions] = yield [request]
    draws = [_Draw(Output.of(completion), [completion]) for completion in completions]
    if case.kit.settings.force_answer:
        yield from _force(case, [draw for draw in draws if _lacks_answer(case, draw.output, chain)])
    return draws


def _lacks_answer(case: Case, output: Output, chain: bool) -> bool:
    """Any prose would pass for a free-text answer, so such a chain must state one."""
    kind = case.question.kind
    stated = chain and (output.finish == "length" or kind == "text")
    return extract(output.text, kind, case.question.choices, stated=stated) is None


def _force(case: Case, draws: Sequence[_Draw]) -> Task[None]:
    try:
        replies = yield [_forcing(case, draw.spent[0]) for draw in draws]
    except TooLongError:
        # A chain that filled the context stays unread; the others are asked one by one.
        for draw in draws if len(draws) > 1 else ():
            yield from _force(case, [draw])
        return
    for draw, [reply] in zip(draws, replies, strict=True):
        draw.output.forced, draw.output.probability = reply.text, None
        draw.spent.append(reply)


def _forcing(case: Case, unread: Completion) -> Request:
    kit, choices = case.kit, case.question.choices
    # The tokens of a text that met a stop string hold that string too.
    written = (
        kit.template.encode(f" {unread.text}")
        if unread.request.stop and not unread.thought
        else unread.tokens
    )
    lead, letters = kit.letters(len(choices)) if choices else ((), ())
    prompt = unread.request.prompts[0].extended(written + kit.template.encode(_CUE) + lead)
    return Request([prompt], 1 if choices else _FORCED_TOKENS, stop=("\n",), allowed=letters, scored=False)
