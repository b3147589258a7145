"""A complete reply through the chat template, as plain chat would give it."""

from collections.abc import Sequence

from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.engine.template import Message
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Trace, Wording

_LONG_TOKENS = 2048


def write(problem: Problem) -> Task[Trace]:
    return (yield from write_fused(problem, [problem.text]))


def write_fused(problem: Problem, wordings: Sequence[str], also: Sequence[Completion] = ()) -> Task[Trace]:
    prompts = [long_prompt(problem, problem.posed(wording)) for wording in wordings]
    trace = yield from write_from(problem, prompts, problem.prompter.thought_tokens, also)
    return trace.replace(wordings=[Wording(text=wording, weight=1 / len(wordings)) for wording in wordings])


def write_from(
    problem: Problem, prompts: Sequence[Prompt], thought_tokens: int, also: Sequence[Completion] = ()
) -> Task[Trace]:
    """One reply to all the prompts, in lockstep. It is sampled as the model's makers advise."""
    prompter, settings = problem.prompter, problem.settings
    problem.on_stage("Writing")
    request = Request(
        prompts,
        max_tokens=settings.max_tokens or _LONG_TOKENS,
        seed=problem.seed("answer"),
        sampling=prompter.sampling,
        fusion=settings.fusion,
        stop=() if prompter.chats(()) else ("\nQ:",),
        thought_tokens=thought_tokens,
        thought_sampling=prompter.sampling,
        check=problem.goes_on,
        on_text=problem.on_text,
        on_thought=problem.on_thought,
        on_retract=problem.on_retract,
        stop_on_loop=True,
    )
    [answers] = yield [request]
    trace = Trace.of(answers, also, reading="whole")
    # The product of hundreds of probabilities says how long the answer is, and nothing of how good.
    trace.outputs[0].probability = None
    return trace


def long_prompt(problem: Problem, text: str) -> Prompt:
    prompter, system = problem.prompter, problem.settings.system
    if not prompter.chats(()):
        turns = "".join(f"Q: {asked}\nA: {reply}\n\n" for asked, reply in problem.history)
        return prompter.template.completion(f"{system}\n\n" if system else "", f"{turns}Q: {text}\nA:")
    messages = [*prompter.system(), *prompter.turns(problem.history), Message("user", text)]
    return prompter.template.conversation(messages, problem.settings.think)
