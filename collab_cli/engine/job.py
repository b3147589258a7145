"""A task that was submitted to the engine: how it ended, and what it cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Generic

from collab_cli.engine.request import T, Task
from collab_cli.errors import CollabError
from collab_cli.usage import Usage


class CancelledError(CollabError):
    """What the result of a cancelled job raises."""


@dataclass(eq=False)
class Job(Generic[T]):
    task: Task[T]
    store_prefixes: bool = False
    interactive: bool = False
    """Whether someone waits for just this job, so that it must not queue behind the others."""
    age: int = field(default_factory=count().__next__, init=False)
    usage: Usage = field(default_factory=Usage)
    done: bool = False
    error: Exception | None = None
    _value: T = field(init=False, repr=False)
    _calls_owed: float = field(default=0.0, init=False, repr=False)

    @property
    def result(self) -> T:
        """What the task returned. If it raised, this raises the same."""
        if not self.done:
            raise RuntimeError("The job has not finished; call Engine.step until it has.")
        if self.error is not None:
            raise self.error
        return self._value

    def succeed(self, value: T) -> None:
        self._value, self.done = value, True

    def fail(self, error: Exception) -> None:
        self.error, self.done = error, True


def share(usage: Usage, tokens: Mapping[Job[T], int]) -> None:
    """Divide a step's time and decode calls among its jobs, by the tokens computed for each."""
    total = sum(tokens.values())
    for job, own in tokens.items():
        job.usage.seconds += usage.seconds * own / total
        job.usage.backend_seconds += usage.backend_seconds * own / total
        job._calls_owed += usage.decode_calls * own / total
    # A call cannot be split, so each goes to the job that has paid least of its part so far.
    for _ in range(usage.decode_calls):
        job = max(tokens, key=lambda job: job._calls_owed)
        job.usage.decode_calls += 1
        job._calls_owed -= 1
