"""Chains of thought, drawn once for a question and shared by all the methods that count them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp
from statistics import fmean

from collab_cli.answers import extract, vote
from collab_cli.engine.request import Completion, Prompt, Request, Task, TooLongError
from collab_cli.methods.long_answer import long_prompt
from collab_cli.methods.prediction import read_output
from collab_cli.methods.problem import Problem, posed
from collab_cli.methods.trace import Output, Trace

PROMPTS = ("chain", "chain-choice")
_CHAIN_TOKENS, _FORCED_TOKENS = 1000, 16
_CUE = "\n\nSo, in short, the answer is"
_MOST_SHOWN = 5

ChainKind = Callable[[Problem], Request]
"""A kind of chain: the request whose samples they are."""


@dataclass(frozen=True)
class Chain:
    output: Output
    completions: list[Completion]
    """What was generated for it, its own text first."""

    @property
    def sureness(self) -> float:
        """The geometric mean of its tokens' probabilities."""
        return exp(fmean([step.logprob for step in self.completions[0].steps] or [0]))

    def answer(self, problem: Problem) -> str | None:
        return read_output(self.output, "vote", problem.question.kind, problem.question.choices)


def trace_of(chains: Sequence[Chain]) -> Trace:
    completions = [completion for chain in chains for completion in chain.completions]
    return Trace(outputs=[chain.output for chain in chains], completions=completions)


def chain_prompt(problem: Problem, think: bool) -> Prompt:
    name, examples = _shown(problem)
    text = problem.posed(problem.text)
    labels = ("Question:", "Solution:")
    return problem.prompter.prompt(name, examples, text, labels, think=think, history=problem.history)


def chain_request(problem: Problem) -> Request:
    """The model is asked to reason, and its reply is sampled."""
    prompter = problem.prompter
    return Request(
        [chain_prompt(problem, problem.settings.think)],
        max_tokens=problem.settings.max_tokens or _CHAIN_TOKENS,
        seed=problem.seed("chain"),
        sampling=prompter.chain_sampling,
        stop=() if prompter.chats(_shown(problem)[1]) else ("\nQuestion:",),
        thought_tokens=prompter.thought_tokens,
        thought_sampling=prompter.chain_sampling,
        scored=problem.scores_chains,
    )


def chat_request(problem: Problem) -> Request:
    """The question with nothing added, and the greedy reply: what any chat program would give."""
    prompter = problem.prompter
    return Request(
        [long_prompt(problem, problem.posed(problem.text))],
        max_tokens=problem.settings.max_tokens or _CHAIN_TOKENS,
        seed=problem.seed("chat"),
        stop=() if prompter.chats(()) else ("\nQ:",),
        thought_tokens=prompter.thought_tokens,
        thought_sampling=prompter.chain_sampling,
        scored=problem.scores_chains,
    )


def drawn(problem: Problem, kind: ChainKind) -> Task[list[Chain]]:
    """The chains of this kind that any method has drawn so far."""
    return (yield from problem.once(_no_chains)).setdefault(kind, [])


def draw(problem: Problem, counts: Mapping[ChainKind, int], stage: str, spare: int = 0) -> Task[list[Chain]]:
    """The first so many chains of each kind. Those that are missing are drawn in one batch.

    `spare` more of the last kind may be asked for later.
    """
    pools = []
    for kind in counts:
        pools.append((yield from drawn(problem, kind)))
    lacking = [
        (pool, replace(kind(problem), samples=range(len(pool), count)))
        for pool, (kind, count) in zip(pools, counts.items(), strict=True)
        if count > len(pool)
    ]
    if lacking:
        watch = _Tally(problem, stage, [chain for pool in pools for chain in pool], sum(counts.values()))
        requests = [watch.listening(request) for _, request in lacking]
        requests[-1] = replace(requests[-1], spare=spare)
        for (pool, _), chains in zip(lacking, (yield from complete(problem, requests)), strict=True):
            pool += chains
    return [chain for pool, count in zip(pools, counts.values(), strict=True) for chain in pool[:count]]


def complete(problem: Problem, requests: Sequence[Request], chain: bool = True) -> Task[list[list[Chain]]]:
    """Each request's samples. One with no readable answer is asked for it."""
    groups = [[Chain(Output.of(one), [one]) for one in group] for group in (yield requests)]
    for one in (one for group in groups for one in group if chain):
        # The product of hundreds of probabilities says how long a chain is, and little else.
        one.output.probability = None
    if problem.settings.force_answer:
        unread = [one for group in groups for one in group if _lacks_answer(problem, one.output, chain)]
        yield from _force(problem, unread)
    return groups


def as_chain(problem: Problem, reply: Trace) -> Task[Trace]:
    """A full reply, to be scored by the answer that it comes to. One that names none is asked for it."""
    chain = Chain(reply.outputs[0].model_copy(), reply.completions[-1:])
    is_own_words = not reply.passages and not reply.abstained
    if is_own_words and problem.settings.force_answer and _lacks_answer(problem, chain.output, chain=True):
        yield from _force(problem, [chain])
    completions = [*reply.completions, *chain.completions[1:]]
    return reply.replace(outputs=[chain.output], completions=completions, reading="chain")


def answer_request(problem: Problem, prompts: Sequence[Prompt], cue: str) -> Request:
    """For what follows `cue`: the rest of the line, or an option's letter."""
    cued = [prompt.extended(problem.prompter.template.encode(cue)) for prompt in prompts]
    request = Request(cued, _FORCED_TOKENS, stop=("\n",))
    return problem.for_letter(request) if problem.question.choices else request


def tally_line(problem: Problem, stage: str, answers: Sequence[str | None]) -> str:
    votes = [*vote(answers, problem.question.kind, pool=problem.settings.pool).votes.items()]
    shown = [f"{answer[:20]} ×{count}" for answer, count in votes[:_MOST_SHOWN]]
    return "  ".join([stage, *shown, *["…"] * (len(votes) > _MOST_SHOWN)])


class _Tally:
    """Reports the votes as the chains finish, or the text of a chain that is alone."""

    def __init__(self, problem: Problem, stage: str, earlier: Sequence[Chain], total: int) -> None:
        self._problem, self._stage, self._total = problem, stage, total
        self._answers = [chain.answer(problem) for chain in earlier]

    def listening(self, request: Request) -> Request:
        if self._total == 1:
            return replace(request, on_text=self._problem.stage(self._stage))
        self._report()
        return replace(request, on_done=self._count)

    def _count(self, completion: Completion) -> None:
        output = Output.of(completion)
        unread = _lacks_answer(self._problem, output, chain=True)
        self._answers.append(None if unread else Chain(output, []).answer(self._problem))
        self._report()

    def _report(self) -> None:
        stage = f"{self._stage} ({len(self._answers)} of {self._total})"
        self._problem.on_stage(tally_line(self._problem, stage, self._answers))


def _shown(problem: Problem) -> tuple[str, Sequence[tuple[str, str]]]:
    """The prompt file's name, and the worked examples."""
    name = "chain-choice" if problem.question.choices else "chain"
    if problem.shots is None:
        return name, problem.prompter.prompts[name].examples
    return name, [
        (posed(shot.question, shot.choices), f"{shot.rationale}\nThe answer is {shot.answers[0]}.")
        for shot in problem.shots
        if shot.rationale
    ]


def _no_chains(problem: Problem) -> Task[dict[ChainKind, list[Chain]]]:
    yield from ()
    return {}


def _lacks_answer(problem: Problem, output: Output, chain: bool) -> bool:
    """Any prose would pass for a free-text answer, so such a chain must state one."""
    kind = problem.question.kind
    stated = chain and (output.finish == "length" or kind == "text")
    return extract(output.text, kind, problem.question.choices, stated=stated) is None


def _force(problem: Problem, chains: Sequence[Chain]) -> Task[None]:
    try:
        replies = yield [_forcing(problem, chain.completions[0]) for chain in chains]
    except TooLongError:
        # A chain that filled the context stays unread; the others are asked one by one.
        for chain in chains if len(chains) > 1 else ():
            yield from _force(problem, [chain])
        return
    for chain, [reply] in zip(chains, replies, strict=True):
        chain.output.forced, chain.output.probability = reply.text, None
        chain.completions.append(reply)


def _forcing(problem: Problem, unread: Completion) -> Request:
    # The tokens of a text that met a stop string hold that string too.
    written = (
        problem.prompter.template.encode(f" {unread.text}")
        if unread.request.stop and not unread.thought
        else unread.tokens
    )
    return answer_request(problem, [unread.request.prompts[0].extended(written)], _CUE)
