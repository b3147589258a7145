"""What a method is. No other code tells methods apart by their names."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from pydantic import BaseModel, JsonValue

from collab_cli.engine.request import Task
from collab_cli.methods.trace import Reading, Trace

# Stored runs hold definitions, and must open without llama.cpp.
if TYPE_CHECKING:
    from collab_cli.methods.problem import Problem
    from collab_cli.methods.prompter import Prompter

SETTINGS = ("seed", "style", "system", "think", "think_tokens", "max_tokens", "temperature", "top_p", "top_k")
"""The settings behind any answer."""
PROMPTS = ("answer", "cloze", "choice")
"""The prompt files behind a short answer."""
_THINKING_REVISION = "+think2"
"""How a thought is prompted and cut is common to all methods, and has a revision of its own."""
_READING_PROMPTS = ("read", "read-check", "read-long")

Run = Callable[["Problem"], Task[Trace]]


class Definition(BaseModel):
    """All that decides a method's answers, apart from the model and the examples. Runs store it."""

    family: str
    """The method's name without a sample count: `sc` for `sc@5`."""
    revision: str
    reading: Reading
    baselines: list[str]
    settings: dict[str, JsonValue]
    prompts: dict[str, str]
    """The hash of each prompt file."""


@dataclass(frozen=True)
class Method:
    name: str
    run: Run
    """A generator: it yields lists of requests, is sent their completions, and returns a trace."""
    reading: Reading = "answer"
    baselines: tuple[str, ...] = ("origin",)
    """Reports compare it with the first of these that the run has."""
    settings: tuple[str, ...] = ()
    """The settings that it uses, beyond those behind any answer."""
    prompts: tuple[str, ...] = PROMPTS
    revision: str = "1"
    """It changes when the answers do, so that a run never mixes old and new ones."""
    read: Run | None = None
    """Its own way to a short answer from documents. Without one, the best passages precede the question."""
    write: Run | None = None
    """Its way to a long answer, if it has one."""
    overrides: dict[str, JsonValue] = field(default_factory=dict, hash=False)
    """Settings of its own, such as the 5 samples of `sc@5`."""
    weighs_chains: bool = False
    """Whether it needs the probabilities of the chains that it shares with other methods."""

    @property
    def family(self) -> str:
        return self.name.partition("@")[0]

    def definition(self, prompter: "Prompter", documents: bool = False) -> Definition:
        values = prompter.settings.model_dump(mode="json") | asdict(prompter.sampling) | self.overrides
        settings = (*SETTINGS, *self.settings, *(["passages"] if documents else ()))
        prompts = (*self.prompts, *(_READING_PROMPTS if documents else ()))
        return Definition(
            family=self.family,
            revision=self.revision + _THINKING_REVISION * prompter.settings.think,
            reading=self.reading,
            baselines=list(self.baselines),
            settings={name: values[name] for name in settings},
            prompts={name: prompter.prompts[name].sha256() for name in prompts},
        )
