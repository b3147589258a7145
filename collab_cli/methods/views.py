"""Two ways of putting a question in the form in which a model learned its facts: as running text.

Each lets the model write something, and gives a prompt whose next words are the answer.
"""

from dataclasses import dataclass, replace

from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods import landmarks
from collab_cli.methods.case import MASK, Case

_RECALL_TOKENS = 48
_RECALL_WEIGHT, _OPENING_WEIGHT = 0.25, 0.4
"""Beside the question's 1. A model trusts what it has just written even when that is wrong."""
_LONGEST_TO_OPEN = 14
"""Words in a question that the model can still turn into an opening."""


@dataclass(frozen=True)
class View:
    text: str
    prompt: Prompt


def write_views(case: Case) -> Task[tuple[list[View], list[Completion]]]:
    """The views that came out well, and all that the model wrote for them."""
    case.on_stage("Recalling")
    requests = [_recall_request(case)]
    if case.kit.settings.effort == "high" or len(landmarks.words(case.question.question)) <= _LONGEST_TO_OPEN:
        requests.append(_opening_request(case))
    recalled, *opened = [completion for [completion] in (yield requests)]
    openings = filter(None, (_opening_view(case, written) for written in opened))
    return [_recall_view(case, recalled), *openings], [recalled, *opened]


def _recall_request(case: Case) -> Request:
    prompt = case.kit.plain("recall", case.question.question, ("Question:", "Encyclopedia:"))
    return Request([prompt], _RECALL_TOKENS, stop=("\n",), scored=False)


def _recall_view(case: Case, recalled: Completion) -> View:
    """The question, the facts that the model recalled, and "Answer:"."""
    prompt = recalled.request.prompts[0].extended(case.kit.template.encode(f" {recalled.text}\nAnswer:"))
    return View(f"{case.question.question} ({recalled.text})", replace(prompt, weight=_RECALL_WEIGHT))


def _opening_request(case: Case) -> Request:
    prompt = case.kit.plain("opening", case.question.question, ("Original:", "Rewritten:"))
    most = 2 * (len(prompt.tokens) - prompt.fixed)
    return Request([prompt], most, stop=("\n",), check=lambda text: MASK[0] not in text, scored=False)


def _opening_view(case: Case, written: Completion) -> View | None:
    """The question as a sentence that breaks off before the answer; None if the model wrote no such one."""
    opening, blank, _ = (part.strip() for part in written.text.partition(MASK[0]))
    if not (opening and blank) or opening[-1] in ".?!":
        return None
    facts = case.kit.prompts["facts"]
    lines = [facts.instruction, *(f"{start} {answer}" for start, answer in facts.examples), ""]
    prompt = case.kit.template.completion("\n".join(lines), opening)
    return View(f"{opening} …", replace(prompt, weight=_OPENING_WEIGHT))
