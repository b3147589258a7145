"""Whether a message needs any of the tools. A small model that is shown tools calls one even for "hello"."""

from collections.abc import Sequence

from collab_cli.engine.request import Task, TooLongError
from collab_cli.engine.tool_format import Tool
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.problem import Problem
from collab_cli.methods.route import excerpt

_NEED = Decision(("yes", "no"), prompt="tool-need")


def is_needed(problem: Problem, tools: Sequence[Tool]) -> Task[bool]:
    functions = [tool["function"] for tool in tools]
    lines = ["Tools:", *(excerpt(f"- {one['name']}: {one['description']}") for one in functions)]
    earlier = [problem.settings.system, *(problem.history[-1] if problem.history else ())]
    lines += [f"Earlier: {excerpt(text)}" for text in earlier if text]
    try:
        outcome = yield from decide(
            problem.prompter, _NEED, "\n".join([*lines, f"Message: {excerpt(problem.text)}"]), 1
        )
    except TooLongError:
        return True
    return outcome.best == 0
