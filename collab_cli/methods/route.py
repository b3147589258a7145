"""Whether a request wants a short fact, a number that has to be worked out, or a full reply."""

from collab_cli.engine.request import Completion, Task, TooLongError
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.problem import Form, Problem
from collab_cli.methods.tuning import SURE_OF_SHORT

_FACT, _SUM, _TEXT = "trivia", "math", "text"
"""Types of request in the prompt file. All but the first two get a full reply."""
_END = 200
"""A request stands before or after the text that it is about, so only so many characters of each are read."""


def choose_form(problem: Problem, forms: tuple[Form, ...], wary: bool) -> Task[tuple[Form, list[Completion]]]:
    """One of `forms`, and the work that it took. If `wary`, doubt means a full reply."""
    if len(forms) == 1:
        return forms[0], []
    examples = problem.prompter.prompts["route"].examples
    types = tuple(dict.fromkeys([_FACT, _SUM, _TEXT, *(name for _, name in examples)]))
    try:
        outcome = yield from decide(
            problem.prompter, Decision(types, prompt="route"), excerpt(problem.text), 1
        )
    except TooLongError:
        return "long" if "long" in forms else forms[0], []
    as_fact, as_sum = outcome.probabilities[:2]
    short: Form = "number" if as_sum > as_fact else "text"
    needed = SURE_OF_SHORT if wary else outcome.confidence
    is_short = short in forms and max(as_fact, as_sum) >= needed
    return short if is_short or "long" not in forms else "long", outcome.completions


def excerpt(text: str) -> str:
    """On one line, so that it cannot pass for a part of the prompt."""
    line = " ".join(text.split())
    return line if len(line) <= 2 * _END else f"{line[:_END]} … {line[-_END:]}"
