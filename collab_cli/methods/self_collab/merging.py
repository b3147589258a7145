"""SELF-COLLAB over thoughts: several are sampled apart, and one answer is decoded in lockstep over them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from collab_cli.engine.request import Completion, Prompt, Task
from collab_cli.errors import InputError
from collab_cli.methods.chains import PROMPTS, answer_request, chain_prompt, chain_request, drawn
from collab_cli.methods.fields import fused_over
from collab_cli.methods.fields.source import find_source
from collab_cli.methods.long_answer import long_prompt, write_from
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.settings import Settings
from collab_cli.methods.thoughts import CUE, past_thought, thought_request
from collab_cli.methods.trace import Trace

_MOST_THOUGHTS = 16


def wants_merging(settings: Settings) -> bool:
    """`collab` fuses thoughts when it is told how many, unless it is also given a number of wordings."""
    given = settings.model_fields_set
    return settings.think and "samples" in given and not given & {"paraphrases", "paraphrases_from"}


def merging(name: str, count: int) -> Method:
    if count > _MOST_THOUGHTS:
        raise InputError(f"--samples: collab fuses at most {_MOST_THOUGHTS} thoughts.")
    return Method(
        name,
        partial(_answer, count=count),
        baselines=("cot", "origin"),
        settings=("samples", "fusion"),
        prompts=PROMPTS,
        revision="thoughts1",
        full_replies="by request",
        overrides={"samples": [count]},
        fills=partial(_fill, count=count),
    )


def _answer(problem: Problem, count: int) -> Task[Trace]:
    """The thoughts are those of `sc`, so a run with both draws them once."""
    if problem.long:
        return (yield from _write(problem, count))
    earlier = [chain.completions[0] for chain in (yield from drawn(problem, chain_request))]
    thoughts = yield from _think(problem, chain_prompt(problem, think=True), count, earlier)
    lanes = [past_thought(problem, thought) for thought in thoughts]
    request = replace(answer_request(problem, lanes, CUE), fusion=problem.settings.fusion)
    [answers] = yield [replace(request, on_text=problem.stage(f"Answering from {count} thoughts"))]
    # The answer's prompts hold the thoughts, so these are in its cost already.
    return _with_thoughts(Trace.of(answers), thoughts)


def _write(problem: Problem, count: int) -> Task[Trace]:
    thoughts = yield from _think(problem, long_prompt(problem, problem.posed(problem.text)), count)
    lanes = [past_thought(problem, thought) for thought in thoughts]
    return _with_thoughts((yield from write_from(problem, lanes, thought_tokens=0)), thoughts)


def _fill(problem: Problem, count: int) -> Task[Trace]:
    source = yield from problem.once(find_source)
    thoughts = yield from _think(problem, source.sheet.prompt(0), count)
    lanes = [past_thought(problem, thought) for thought in thoughts]
    return _with_thoughts((yield from fused_over(problem, source, lanes)), thoughts)


def _think(
    problem: Problem, prompt: Prompt, count: int, earlier: Sequence[Completion] = ()
) -> Task[list[Completion]]:
    problem.on_stage(f"Thinking {count} times")
    request = thought_request(problem, prompt, problem.seed("chain"), problem.settings.think_tokens)
    [fresh] = yield [replace(request, samples=range(len(earlier), count))]
    return [*earlier[:count], *fresh]


def _with_thoughts(trace: Trace, thoughts: Sequence[Completion]) -> Trace:
    output = trace.outputs[0]
    output.thought = (
        "\n\n".join(f"({n}) {one.thought}" for n, one in enumerate(thoughts, 1) if one.thought) or None
    )
    output.thought_cut = any(thought.thought_cut for thought in thoughts)
    return trace
