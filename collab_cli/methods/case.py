"""One question at work: what every method is given, and what they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from collab_cli.answers import letter
from collab_cli.data.question import Question
from collab_cli.engine.request import T, Task
from collab_cli.methods.kit import Kit

MASK = "[MASK]"


@dataclass
class Case:
    kit: Kit
    question: Question
    shots: Sequence[Question] | None = None
    """None takes the examples in the prompt files."""
    on_stage: Callable[[str], None] = lambda stage: None
    on_text: Callable[[str], None] | None = None
    _done: dict[object, Any] = field(default_factory=dict)

    def once(self, task: Callable[["Case"], Task[T]]) -> Task[T]:
        """The task's result, computed for the first method that needs it."""
        if task not in self._done:
            self._done[task] = yield from task(self)
        result: T = self._done[task]
        return result

    def seed(self, purpose: str) -> str:
        """It follows the question's text, so that its place in a file does not matter."""
        return f"{self.kit.settings.seed}/{purpose}/{posed(self.question.question, self.question.choices)}"


def posed(text: str, choices: Sequence[str]) -> str:
    """A question as the model reads it."""
    return "\n".join([text, *(f"{letter(index)}. {choice}" for index, choice in enumerate(choices))])
