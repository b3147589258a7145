"""What a method leaves behind: its raw outputs, from which its answer can be read again with no model."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from collab_cli.engine.request import Completion, tokens_spent


class Wording(BaseModel):
    text: str
    weight: float


class Rejection(BaseModel):
    text: str
    reason: str


class Output(BaseModel):
    """One thing that the model wrote."""

    text: str
    finish: Literal["stop", "length"]
    tokens: int
    probability: float | None = None
    thought: str | None = None
    forced: str | None = None
    """What followed "the answer is", where the text had no readable answer."""

    @classmethod
    def of(cls, completion: Completion) -> "Output":
        return cls(
            text=completion.text,
            finish="stop" if completion.finish == "stop" else "length",
            tokens=len(completion.tokens),
            probability=completion.probability if completion.steps else None,
            thought=completion.thought or None,
        )


class Work(BaseModel):
    """Raw outputs that one or several methods draw on."""

    outputs: list[Output]
    wordings: list[Wording] = Field(default_factory=list)
    rejected: list[Rejection] = Field(default_factory=list)
    candidates: list[str] = Field(default_factory=list)
    """Other answers that were considered, the best first."""


@dataclass(frozen=True)
class Outcome:
    """One method's part in some work."""

    key: str
    """Methods that share their work have the same key."""
    work: Work
    """As much of it as this method read."""
    spent: list[Completion] = field(repr=False)
    """All that the method would generate if run alone, with the answer last."""
    route: str | None = None

    @property
    def tokens(self) -> int:
        return tokens_spent(self.spent)
