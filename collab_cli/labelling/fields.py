"""What is wanted of each row, and how a model finds it in a text. A set of choices is one field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from collab_cli.data.limits import MAX_FIELD_CHARS
from collab_cli.engine.request import Task, TooLongError
from collab_cli.llama import Tokens
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.prompter import Prompter
from collab_cli.schemas.cells import read_cell
from collab_cli.schemas.shape import Shape
from collab_cli.schemas.values import normal_form
from collab_cli.tables.writing import as_text

_PROBE_TOKENS = 1024
_TYPES = {"integer": int, "number": float}


@dataclass(frozen=True)
class Field:
    name: str
    shape: Shape
    """What its value may be."""
    meanings: tuple[str, ...] = ()
    quoted: bool = False
    """Whether its value is taken from the text, so that it comes with a quote."""

    @property
    def options(self) -> tuple[Any, ...]:
        """If any, the only values that it can have."""
        return self.shape.choices

    @property
    def labels(self) -> list[str]:
        return [shown(option) for option in self.options]

    @property
    def types(self) -> set[type]:
        return set(map(type, self.shape.options)) or {_TYPES.get(name, str) for name in self.shape.types}

    def read(self, typed: str) -> Any:
        """The value that a user typed into a checked row. Raises ValueError if it cannot be one."""
        if self.options and not typed and not self.shape.may_be_empty:
            raise ValueError(typed)
        return read_cell(self.shape, typed)

    def same(self, one: Any, other: Any) -> bool:
        return bool(one == other) if self.options else normal_form(one) == normal_form(other)


def shown(value: Any) -> str:
    return as_text(value) or "(empty)"


@dataclass(frozen=True)
class Finding:
    """What was found for one field in one text."""

    value: Any
    confidence: float
    quote: str | None = None
    probabilities: NDArray[np.float32] | None = None
    """Of each option. With `state`, they let checked rows improve the finding."""
    state: NDArray[np.float16] | None = None
    """A linear image of the model's last hidden state as it is about to answer."""


Findings = dict[str, Finding]
"""By the name of the field."""


def rounded(findings: Findings) -> Findings:
    """A threshold is compared with the confidences as they are written."""
    return {name: replace(one, confidence=round(one.confidence, 4)) for name, one in findings.items()}


def row_confidence(findings: Findings) -> float:
    return min(finding.confidence for finding in findings.values())


class Labeller(Protocol):
    @property
    def fields(self) -> Sequence[Field]: ...

    def identity(self, prompter: Prompter) -> object:
        """As JSON, all but the model and the settings that can change what is found."""

    def find(self, prompter: Prompter, text: str) -> Task[Findings]: ...


@dataclass(frozen=True)
class Choices:
    """One label for each text, by the decision that `auto` makes in `collab eval --choice`."""

    name: str
    labels: tuple[str, ...]
    meanings: tuple[str, ...] = ()
    instruction: str = ""

    @property
    def fields(self) -> Sequence[Field]:
        return [Field(self.name, Shape(options=self.labels), self.meanings)]

    def identity(self, prompter: Prompter) -> object:
        return [self.labels, self.meanings, self.instruction, prompter.prompts["label"].sha256()]

    def find(self, prompter: Prompter, text: str) -> Task[Findings]:
        if len(text) > MAX_FIELD_CHARS:
            raise TooLongError(f"over the limit of {MAX_FIELD_CHARS:,} characters")
        decision = Decision(self.labels, self.instruction, self.meanings, system=prompter.settings.system)
        outcome = yield from decide(prompter, decision, text, probe=probe(prompter.vocabulary.size))
        probabilities, state = outcome.probabilities.astype(np.float32), state_of(outcome.probed)
        return {self.name: Finding(self.labels[outcome.best], outcome.confidence, None, probabilities, state)}


@lru_cache
def probe(vocabulary_size: int) -> Tokens:
    """Tokens spread over the vocabulary. Their logits show the hidden state, which llama.cpp gives slowly."""
    count = min(_PROBE_TOKENS, vocabulary_size)
    return tuple(np.linspace(0, vocabulary_size - 1, count).astype(int).tolist())


def state_of(probed: NDArray[np.float64]) -> NDArray[np.float16]:
    logits = np.log(np.maximum(probed, np.finfo(np.float32).tiny))
    state: NDArray[np.float16] = (logits - logits.mean()).astype(np.float16)
    return state
