"""What a caller asks for, and the pieces in which the reply comes back."""

import codecs
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from collab_cli.documents import Quote
from collab_cli.engine.request import Step
from collab_cli.llama.vocabulary import Vocabulary


@dataclass(frozen=True)
class Options:
    n: int = 1
    """How many replies to give to each prompt."""
    stop: tuple[str, ...] = ()
    top: int | None = None
    """How many rivals to list with each token's log-probability. None lists no tokens."""
    echo: bool = False
    flags: dict[str, Any] = field(default_factory=dict)
    """Settings of `ask` that replace the service's own."""


class Logprob(NamedTuple):
    piece: bytes
    logprob: float | None
    """None for a prompt's first token, which nothing predicts."""
    top: Sequence[tuple[bytes, float]] = ()
    shown: bool = True
    """Whether it is part of the text, unlike the opening token that a model puts before any prompt."""

    @classmethod
    def of(cls, step: Step, vocabulary: Vocabulary) -> "Logprob":
        top = [(vocabulary.piece(token), logprob) for token, logprob in step.top]
        return cls(vocabulary.piece(step.token), step.logprob, top)


class Verdict(BaseModel):
    """The part of an Answer that says how far to trust it. The defaults are those of no method."""

    confidence: float | None = None
    p_correct: float | None = None
    method: str = "plain"
    route: str | None = None
    votes: dict[str, int] = {}
    answer: str | None = None
    choice: str | None = None
    abstained: bool = False
    candidates: list[str] = []
    sources: list[Quote] = []


@dataclass
class Piece:
    """More of the reply numbered `index`. Its last piece has `finish`."""

    index: int
    text: str = ""
    thought: str = ""
    logprobs: list[Logprob] = field(default_factory=list)
    finish: Literal["stop", "length"] | None = None
    verdict: Verdict = field(default_factory=Verdict)


Emit = Callable[[Piece], None]


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """One piece for each reply, in the order of their numbers."""
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece.index, []).append(piece)
    return [
        Piece(
            index,
            "".join(piece.text for piece in group),
            "".join(piece.thought for piece in group),
            [logprob for piece in group for logprob in piece.logprobs],
            group[-1].finish,
            group[-1].verdict,
        )
        for index, group in sorted(groups.items())
    ]


@dataclass
class Counts:
    """What a request's replies took."""

    prompt: int = 0
    completion: int = 0
    reasoning: int = 0
    """Those of `completion` that were thoughts."""
    scored: int = 0
    """Those of `prompt` whose log-probabilities were asked for, which no cache can give."""


class Cutter:
    """Passes text on up to the first stop string, holding back what may still become one."""

    def __init__(self, stop: Sequence[str]) -> None:
        self._stop = stop
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""
        self.stopped = False

    def add(self, piece: bytes) -> str:
        if self.stopped:
            return ""
        text = self._held + self._decoder.decode(piece)
        if cuts := [cut for stop in self._stop if (cut := text.find(stop)) >= 0]:
            self._held, self.stopped = "", True
            return text[: min(cuts)]
        starts = range(max(0, len(text) - max(map(len, self._stop), default=0)), len(text))
        end = next((at for at in starts if any(one.startswith(text[at:]) for one in self._stop)), len(text))
        self._held = text[end:]
        return text[:end]

    def rest(self) -> str:
        """What was held back, once no more will come."""
        return self._held
