"""Two ways of putting a question in the form in which a model learned its facts: as running text.

Each lets the model write something, and gives a prompt whose next words are the answer.
"""

import math
from dataclasses import dataclass, replace
from itertools import accumulate

from collab_cli.engine.request import Completion, Prompt, Request
from collab_cli.methods.case import MASK, Case

_RECALL_TOKENS = 48
_RECALL_WEIGHT = 0.5
"""Beside the question's 1. A model trusts what it has just recalled even when that is wrong."""


@dataclass(frozen=True)
class View:
    text: str
    prompt: Prompt


def recall_request(case: Case) -> Request:
    prompt = case.kit.plain("recall", case.question.question, ("Question:", "Encyclopedia:"))
    return Request([prompt], _RECALL_TOKENS, stop=("\n",))


def recall_view(case: Case, recalled: Completion) -> View:
    """The question, the facts that the model recalled, and "Answer:"."""
    prompt = recalled.request.prompts[0].extended(case.kit.template.encode(f" {recalled.text}\nAnswer:"))
    return View(f"{case.question.question} ({recalled.text})", replace(prompt, weight=_RECALL_WEIGHT))


def recalled_probability(case: Case, recalled: Completion, answer: str) -> float | None:
    """The probability of the answer's tokens where the recalled facts first hold it, if they do."""
    pieces = [case.kit.vocabulary.piece(step.token).lower() for step in recalled.steps]
    wanted = answer.encode().lower().removeprefix(b"the ").strip(b".")
    if not wanted or (start := b"".join(pieces).find(wanted)) < 0:
        return None
    spans = zip(recalled.steps, pieces, accumulate(map(len, pieces)), strict=True)
    return math.prod(
        float(step.probabilities[0])
        for step, piece, end in spans
        if start < end < start + len(wanted) + len(piece)
    )


def opening_request(case: Case) -> Request:
    prompt = case.kit.plain("opening", case.question.question, ("Original:", "Rewritten:"))
    most = 2 * (len(prompt.tokens) - prompt.fixed)
    return Request([prompt], most, stop=("\n",), check=lambda text: MASK[0] not in text, scored=False)


def opening_view(case: Case, written: Completion) -> View | None:
    """The question as a sentence that breaks off before the answer; None if the model wrote no such one."""
    opening, blank, _ = (part.strip() for part in written.text.partition(MASK[0]))
    if not (opening and blank) or opening[-1] in ".?!":
        return None
    facts = case.kit.prompts["facts"]
    lines = [facts.instruction, *(f"{start} {answer}" for start, answer in facts.examples), ""]
    return View(f"{opening} …", case.kit.template.completion("\n".join(lines), opening))
