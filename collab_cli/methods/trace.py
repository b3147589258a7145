"""What the model wrote for one method. It is stored, so that the answer can be read again with no model."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, SkipValidation

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, tokens_computed

Reading = Literal["answer", "chain", "vote", "mean", "whole"]
"""How outputs become a prediction: the first is a short answer, or a chain of thought that ends in one;
they are chains that vote; each is scored alone; or the first is the prediction as it stands."""


class Wording(BaseModel):
    text: str
    weight: float


class Rejection(BaseModel):
    text: str
    reason: str


class Sentence(BaseModel):
    """One of a long answer from documents."""

    text: str
    supported: bool
    source: Quote | None


class Partial(BaseModel):
    """How many of the documents' passages were read, for a request that needs them all."""

    read: int
    total: int


class FieldScore(BaseModel):
    """What is known of one field of a typed answer."""

    confidence: float = Field(ge=0, le=1)
    quote: str | None = None
    """The text's own words around a value that was taken from it."""


class Output(BaseModel):
    """One thing that the model wrote."""

    text: str
    finish: Literal["stop", "length"]
    tokens: NonNegativeInt
    probability: float | None = Field(default=None, ge=0, le=1.001)
    thought: str | None = None
    thought_cut: bool = False
    """The thought reached its budget and was closed for the model."""
    looped: bool = False
    """It was ended because it kept repeating itself."""
    forced: str | None = None
    """What followed "the answer is", where the text had no readable answer."""
    weight: float | None = Field(default=None, ge=0, le=100)
    """What it counts for in a weighted vote. A chain counts for at most 1."""

    @classmethod
    def of(cls, completion: Completion) -> "Output":
        return cls(
            text=completion.text,
            finish="stop" if completion.finish == "stop" else "length",
            tokens=len(completion.tokens),
            probability=completion.probability if completion.steps else None,
            thought=completion.thought or None,
            thought_cut=completion.thought_cut,
            looped=completion.looped,
        )


class Trace(BaseModel):
    outputs: list[Output]
    wordings: list[Wording] = Field(default_factory=list)
    rejected: list[Rejection] = Field(default_factory=list)
    candidates: list[str] = Field(default_factory=list)
    """Other answers that were considered, the best first."""
    probabilities: list[float] = Field(default_factory=list)
    """Of each option of a choice question, in order. They may add up to less than 1."""
    passages: list[Passage] = Field(default_factory=list)
    """Those of the user's documents that the model read."""
    sources: list[Quote] = Field(default_factory=list)
    sentences: list[Sentence] = Field(default_factory=list)
    partial: Partial | None = None
    value: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """A typed answer as valid JSON. It may be put together from several outputs."""
    fields: dict[str, FieldScore] = Field(default_factory=dict, exclude_if=lambda fields: not fields)
    abstained: bool = False
    """The documents do not hold the answer, so the outputs are not read."""

    # Several methods can share a stored trace, so these three are stored with each method's result.
    route: str | None = Field(default=None, exclude=True)
    reading: Reading | None = Field(default=None, exclude=True)
    """None leaves it to the method."""
    shared_as: str | None = Field(default=None, exclude=True)
    """The name under which methods that draw the same outputs store them once."""
    decisions: SkipValidation[dict[str, Any]] = Field(default_factory=dict, exclude=True, repr=False)
    """The Outcome of each field that was a decision. `collab label` learns from them."""
    completions: SkipValidation[list[Any]] = Field(default_factory=list, exclude=True, repr=False)
    """Every Completion that the method would generate if run alone, with the answer last."""

    @classmethod
    def of(cls, answers: Sequence[Completion], also: Sequence[Completion] = (), **more: Any) -> "Trace":
        """`answers` are read for the prediction. `also` were generated on the way, and count as its cost."""
        if len(answers) == 1 and answers[0].request.watched and answers[0].steps:
            more["probabilities"] = answers[0].steps[0].watched.tolist()
        return cls(outputs=[Output.of(answer) for answer in answers], completions=[*also, *answers], **more)

    def replace(self, **changes: Any) -> "Trace":
        return self.model_copy(update=changes)

    @property
    def tokens(self) -> int:
        return tokens_computed(self.completions)
