"""Whether a request wants a short fact, a number that has to be worked out, or a full reply."""

from collab_cli.engine.request import Completion, Task, TooLongError
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.problem import Form, Problem
from collab_cli.methods.tuning import SURE_OF_SHORT

_OPTIONS: dict[Form, str] = {"text": "fact", "number": "math", "long": "reply"}
"""Each form's name in the prompt file."""
_ROUTE = Decision(tuple(_OPTIONS.values()), prompt="route")
_END = 200
"""A request stands before or after the text that it is about, so only so many characters of each are read."""


def choose_form(problem: Problem, forms: tuple[Form, ...]) -> Task[tuple[Form, list[Completion]]]:
    """One of `forms`, and the work that it took. Doubt means a full reply, which cuts nothing off."""
    if len(forms) == 1:
        return forms[0], []
    try:
        outcome = yield from decide(problem.prompter, _ROUTE, excerpt(problem.text), lanes=1)
    except TooLongError:
        return "long" if "long" in forms else forms[0], []
    shares = dict(zip(_OPTIONS, outcome.probabilities, strict=True))
    best = max(("text", "number"), key=shares.__getitem__)
    if "long" not in forms:
        return best, outcome.completions
    is_short = best in forms and 1 - shares["long"] >= SURE_OF_SHORT
    return best if is_short else "long", outcome.completions


def excerpt(text: str) -> str:
    """On one line, so that it cannot pass for a part of the prompt."""
    line = " ".join(text.split())
    return line if len(line) <= 2 * _END else f"{line[:_END]} … {line[-_END:]}"
