"""Requests for a short answer, under one wording or fused over several."""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.engine.request import Prompt, Request
from collab_cli.methods.case import MASK, Case, posed
from collab_cli.methods.kit import Examples

SHORT_TOKENS = 32
_LEAD = "The answer is"


def prompt_name(case: Case) -> str:
    if case.question.choices:
        return "choice"
    return "cloze" if MASK in case.question.question else "answer"


def examples(case: Case) -> Examples:
    if case.shots is None:
        return case.kit.prompts[prompt_name(case)].examples
    return [(posed(shot.question, shot.choices), shot.answers[0]) for shot in case.shots]


def short_prompt(case: Case, wording: str, choices: Sequence[str] | None = None) -> Prompt:
    """`choices` puts the question's options in another order."""
    kit, shown = case.kit, examples(case)
    choices = choices or case.question.choices
    labels = ("Question:", "Answer:") if choices else ("Q:", "A:")
    prompt = kit.prompt(prompt_name(case), shown, posed(wording, choices), labels, think=kit.settings.think)
    if choices and kit.chats(shown) and not kit.settings.think:
        return prompt.extended(kit.template.encode(_LEAD))
    return prompt


def free_request(case: Case, prompts: Sequence[Prompt]) -> Request:
    """Greedy, to the end of the line."""
    kit = case.kit
    return Request(
        prompts,
        max_tokens=kit.settings.max_tokens or SHORT_TOKENS,
        seed=case.seed("answer"),
        fusion=kit.settings.fusion,
        stop=("\n",),
        thought_tokens=kit.thought_tokens,
        thought_sampling=kit.sampling,
    )


def short_request(case: Case, prompts: Sequence[Prompt]) -> Request:
    """A choice question gets the likeliest letter, unless a thought comes first."""
    request = free_request(case, prompts)
    if not case.question.choices:
        return request
    if case.kit.settings.think:
        return replace(request, stop=())
    lead, letters = case.kit.letters(len(case.question.choices))
    return replace(
        request, prompts=[prompt.extended(lead) for prompt in prompts], allowed=letters, max_tokens=1
    )
