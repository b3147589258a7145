"""What is wanted of each row, and how a model finds it in a text. A set of choices is one field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from collab_cli.engine.request import Task
from collab_cli.llama import Tokens
from collab_cli.methods.decide import Decision, decide
from collab_cli.methods.prompter import Prompter

_PROBE_TOKENS = 1024


@dataclass(frozen=True)
class Field:
    name: str
    options: tuple[str, ...] = ()
    """If any, the only values that it can have."""
    meanings: tuple[str, ...] = ()
    quoted: bool = False
    """Whether its value is taken from the text, so that it comes with a quote."""
    type: type = str

    def read(self, typed: str) -> Any:
        """The value that a user typed into a checked row. Raises ValueError if it cannot be one."""
        if not self.options or typed in self.options:
            return typed
        named = [option for option in self.options if _plain(option) == _plain(typed)]
        if len(named) != 1:
            raise ValueError(typed)
        return named[0]


def _plain(label: str) -> str:
    """Without what a spreadsheet changes: the apostrophe that keeps it from a formula, or a number's form."""
    try:
        return str(float(label))
    except ValueError:
        return label.casefold().removeprefix("'").replace(";'", ";")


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
        return [Field(self.name, self.labels, self.meanings)]

    def identity(self, prompter: Prompter) -> object:
        return [self.labels, self.meanings, self.instruction, prompter.prompts["label"].sha256()]

    def find(self, prompter: Prompter, text: str) -> Task[Findings]:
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
