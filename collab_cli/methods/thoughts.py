"""Asking for the answer where a thought ends, or in the middle of one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods.chains import Chain, answer_request, chain_prompt
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output

CUE = "The answer is"
_FIRST_STRETCH, _STRETCH = 256, 128
"""A thought is asked for its answer after so many tokens. Any sooner, it has none."""


def thought_request(problem: Problem, prompt: Prompt, seed: str, tokens: int) -> Request:
    """For a thought, and no more of the answer than shows that the thought is over."""
    sampling = problem.prompter.thought_sampling
    return Request([prompt], 1, seed=seed, thought_tokens=tokens, thought_sampling=sampling, scored=False)


def past_thought(problem: Problem, completion: Completion) -> Prompt:
    """The completion's prompt and thought, up to where the answer begins."""
    prompter, prompt = problem.prompter, completion.request.prompts[0]
    markers = prompt.markers
    texts = accumulate(map(prompter.vocabulary.piece, completion.tokens))
    for count, text in enumerate(texts, 1):
        _, closed, beyond = text.partition(markers.close.encode())
        if closed:
            rest = markers.closing.partition(markers.close)[2].removeprefix(beyond.decode(errors="replace"))
            ending = prompter.vocabulary.encode(rest) if rest else ()
            return replace(prompt.extended(completion.tokens[:count] + ending), opens_reply=True)
    # The model answered without a thought, or ended its turn in the middle of one.
    if not completion.thought and not prompt.opens_thought:
        return prompt
    ended = prompt.extended(completion.tokens + prompter.vocabulary.encode(markers.closing))
    return replace(ended, opens_reply=True)


def think_until_settled(problem: Problem, index: int, stage: str) -> Task[Chain]:
    """One thought. It is ended once it gives the same interim answer twice running."""
    prompt = first = chain_prompt(problem, think=True)
    completions: list[Completion] = []
    previous = None
    for start, size in _stretches(problem.settings.think_tokens):
        problem.on_stage(stage + (f"  so far: {previous[:20]}" if previous else ""))
        [[part]] = yield [thought_request(problem, prompt, problem.seed(f"thought {index} {start}"), size)]
        answering = past_thought(problem, part)
        [[reply]] = yield [answer_request(problem, [answering], CUE)]
        completions += [part, reply]
        thought = _thought(problem, first, answering)
        text = f"{CUE} {reply.text}"
        chain = Chain(
            Output(text=text, finish="stop", tokens=len(answering.tokens) - len(first.tokens)), completions
        )
        chain.output.thought, chain.output.probability = thought or None, reply.probability
        answer = chain.answer(problem)
        if not part.thought_cut or (answer is not None and answer == previous):
            return chain
        prompt, previous = replace(prompt.extended(part.tokens[:size]), opens_thought=True), answer
        if len(part.tokens) <= size:  # The context is full.
            break
    chain.output.thought_cut = True
    return chain


def _stretches(budget: int) -> Iterator[tuple[int, int]]:
    bounds = [0, *range(_FIRST_STRETCH, budget, _STRETCH), budget]
    return ((start, end - start) for start, end in pairwise(bounds))


def _thought(problem: Problem, before: Prompt, after: Prompt) -> str:
    written = b"".join(map(problem.prompter.vocabulary.piece, after.tokens[len(before.tokens) :]))
    text = written.decode(errors="replace").strip().removeprefix(before.markers.open)
    return text.partition(before.markers.close)[0].strip()
