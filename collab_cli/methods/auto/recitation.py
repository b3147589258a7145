"""Two ways of putting a question in the form in which a model learned its facts: as running text.

Each lets the model write something, and gives a prompt whose next words are the answer.
"""

from dataclasses import dataclass, replace

from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods.problem import MASK, Problem
from collab_cli.methods.self_collab import wording
from collab_cli.methods.tuning import OPENING_WEIGHT, RECALL_WEIGHT

_RECALL_TOKENS = 48
_LONGEST_TO_OPEN = 14
"""Words in a question that the model can still turn into an opening."""


@dataclass(frozen=True)
class Recitation:
    text: str
    prompt: Prompt


def recite(problem: Problem) -> Task[tuple[list[Recitation], list[Completion]]]:
    """The recitations that came out well, and all that the model wrote for them."""
    problem.on_stage("Recalling")
    requests = [_recall_request(problem)]
    if problem.settings.effort == "high" or len(wording.words(problem.text)) <= _LONGEST_TO_OPEN:
        requests.append(_opening_request(problem))
    recalled, *opened = [completion for [completion] in (yield requests)]
    openings = filter(None, (_from_opening(problem, written) for written in opened))
    return [_from_facts(problem, recalled), *openings], [recalled, *opened]


def _recall_request(problem: Problem) -> Request:
    prompt = problem.prompter.plain("recall", problem.text, ("Question:", "Encyclopedia:"))
    return Request([prompt], _RECALL_TOKENS, stop=("\n",), scored=False)


def _from_facts(problem: Problem, recalled: Completion) -> Recitation:
    """The question, the facts that the model recalled, and "Answer:"."""
    prompt = recalled.request.prompts[0].extended(
        problem.prompter.template.encode(f" {recalled.text}\nAnswer:")
    )
    return Recitation(f"{problem.text} ({recalled.text})", replace(prompt, weight=RECALL_WEIGHT))


def _opening_request(problem: Problem) -> Request:
    prompt = problem.prompter.plain("opening", problem.text, ("Original:", "Rewritten:"))
    most = 2 * (len(prompt.tokens) - prompt.fixed)
    return Request([prompt], most, stop=("\n",), check=lambda text: MASK[0] not in text, scored=False)


def _from_opening(problem: Problem, written: Completion) -> Recitation | None:
    """The question as a sentence that breaks off before the answer; None if the model wrote no such one."""
    opening, blank, _ = (part.strip() for part in written.text.partition(MASK[0]))
    if not (opening and blank) or opening[-1] in ".?!":
        return None
    facts = problem.prompter.prompts["facts"]
    lines = [facts.instruction, *(f"{start} {answer}" for start, answer in facts.examples), ""]
    prompt = problem.prompter.template.completion("\n".join(lines), opening)
    return Recitation(f"{opening} …", replace(prompt, weight=OPENING_WEIGHT))
