"""What a caller asks for, and the pieces in which the reply comes back."""

import codecs
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from collab_cli.documents import Quote
from collab_cli.engine.request import Step, Task
from collab_cli.engine.template import ToolCall
from collab_cli.llama import Tokens
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.methods.trace import FieldScore, Partial, Sentence
from collab_cli.schemas.schema import Schema
from collab_cli.server.tools.offer import Offer

Finish = Literal["stop", "length", "tool_calls"]
NO_LIMIT = 100_000
"""The `max_tokens` of a caller who wants none. The context ends a reply before."""


@dataclass(frozen=True)
class Options:
    n: int = 1
    """How many replies to give to each prompt."""
    stop: tuple[str, ...] = ()
    top: int | None = None
    """How many rivals to list with each token's log-probability. None lists no tokens."""
    echo: bool = False
    stream: bool = False
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    continue_final: bool = False
    """Whether the last message is the beginning of the reply."""
    flags: dict[str, Any] = field(default_factory=dict)
    """Settings of `ask` that replace the service's own."""
    schema: Schema | None = None
    """What a reply must be, if it is no call."""
    rates_fields: bool = False
    """Whether JSON that is written as in plain chat gets a confidence for each field."""
    offer: Offer | None = None
    avoided: Tokens = ()
    """Tokens that a reply in words never holds."""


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
    probabilities: dict[str, float] | None = None
    fields: dict[str, FieldScore] = {}
    abstained: bool = False
    candidates: list[str] = []
    sources: list[Quote] = []
    sentences: list[Sentence] = []
    nearest: list[Quote] = []
    partial: Partial | None = None
    call_confidence: float | None = None
    """In the reply's calls, or in its making none."""


@dataclass
class Piece:
    """More of the reply numbered `index`. Its last piece has `finish`."""

    index: int
    text: str = ""
    thought: str = ""
    logprobs: list[Logprob] = field(default_factory=list)
    finish: Finish | None = None
    verdict: Verdict = field(default_factory=Verdict)
    retracts: bool = False
    """Whether the reply's text so far is void. No stream has such a piece."""
    calls: list[ToolCall] = field(default_factory=list)
    refusal: str | None = None
    """Why there is no JSON, where that was asked for."""


Emit = Callable[[Piece], None]
Work = Callable[[Emit], Task[Any]]
"""Given where to send the pieces of its replies, it returns a task."""


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """One piece for each reply, in the order of their numbers."""
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece.index, []).append(piece)
    return [_joined(group) for _, group in sorted(groups.items())]


def _joined(pieces: Sequence[Piece]) -> Piece:
    start = max((place for place, piece in enumerate(pieces) if piece.retracts), default=0)
    return replace(
        pieces[-1],
        text="".join(piece.text for piece in pieces[start:]),
        thought="".join(piece.thought for piece in pieces),
        logprobs=[logprob for piece in pieces[start:] for logprob in piece.logprobs],
        calls=[call for piece in pieces for call in piece.calls],
    )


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
    """Passes text on up to the first stop string, holding back what may still become one.

    A caller's stop strings are applied nowhere else. The engine's own would trim a continued text,
    and end a method's chains before their answers.
    """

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


class Writer:
    """Makes pieces of an answer and its thought, as the engine reports them."""

    def __init__(self, index: int, options: Options, emit: Emit) -> None:
        self.wrote = self.thought = self._called = False
        self.on_retract = None if options.stream else self._retract
        """What a stream has sent cannot be taken back, so there the engine holds back what is in doubt."""
        self._index = index
        self._stop = options.stop
        self._emit = emit
        self._cutter = Cutter(self._stop)
        self._logprobs: list[Logprob] = []
        self._trailing = ""
        """White space that the engine keeps until something follows it."""

    @property
    def stopped(self) -> bool:
        return self._cutter.stopped

    def goes_on(self, answer: str) -> bool:
        """A request's `check`, which ends the sample after a stop string."""
        self._trailing = answer[len(answer.rstrip()) :]
        return not self.stopped

    def think(self, text: str) -> None:
        self.thought = True
        self._emit(Piece(self._index, thought=text))

    def score(self, logprobs: Iterable[Logprob]) -> None:
        """They go out with the next text."""
        self._logprobs += logprobs

    def write(self, text: str) -> None:
        self.wrote = True
        self._pass_on(self._cutter.add(text.encode()))

    def call(self, call: ToolCall) -> None:
        self._flush()
        self._called = True
        self._emit(Piece(self._index, calls=[call]))

    def _retract(self) -> None:
        self._cutter, self._logprobs, self._trailing = Cutter(self._stop), [], ""
        self._emit(Piece(self._index, retracts=True))

    def end(self, cut_off: bool, **last: Any) -> None:
        """`last` are further fields of the last piece."""
        self._flush()
        whole: Finish = "tool_calls" if self._called else "stop"
        self._emit(Piece(self._index, finish="length" if cut_off and not self.stopped else whole, **last))

    def _flush(self) -> None:
        """No more text will come."""
        if not self._called:
            rest = self._cutter.add(self._trailing.encode()) + self._cutter.rest()
            self._pass_on(rest if self.stopped else rest.removesuffix(self._trailing))

    def _pass_on(self, text: str) -> None:
        logprobs, self._logprobs = self._logprobs, []
        if text or (logprobs and not self.stopped):
            self._emit(Piece(self._index, text, logprobs=logprobs))
