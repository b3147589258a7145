"""The one primitive: decode K prompts in lockstep, fuse their next-token distributions, draw N samples."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from collab_cli.engine.constraints import Constraint
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.models import Sampling as Sampling

T = TypeVar("T")
Fusion = Literal["logit", "prob"]
Finish = Literal["stop", "length", "cancelled"]
_GREEDY = Sampling()


class TooLongError(InputError):
    """A request does not fit in the context. The scheduler raises it inside the task that asked."""


@dataclass(frozen=True, slots=True)
class Markers:
    """The text by which a model sets its thought apart from its answer."""

    open: str = "<think>"
    close: str = "</think>"
    closing: str = "\n</think>\n\n"
    """All that stands between a thought and the answer. It is written for a model that thinks too long."""
    header: str = ""
    """Some models put this before the answer, and `footer` after it."""
    footer: str = ""

    def occur_in(self, text: str) -> bool:
        return self.open in text or self.close in text


@dataclass(frozen=True, slots=True)
class Prompt:
    tokens: Tokens
    fixed: int = 0
    """This many tokens are the same for every question. They are decoded on their own, and kept."""
    weight: float = 1.0
    opens_thought: bool = False
    """Whether the prompt ends inside a thought."""
    opens_reply: bool = False
    """Whether the model writes its reply from the first character, and does not continue a line."""
    markers: Markers = Markers()
    invites_thought: bool = False
    """Whether the model is asked to think, and left to open the thought itself."""
    denies_thought: bool = False
    """Whether the thought was closed for a model that can only think, which may then think in its answer."""
    quotes_markers: bool = False
    """Whether the user's text holds a marker, so that the answer may well quote it."""
    continues_reply: bool = False
    """Whether it ends inside the caller's own reply, which goes on with white space and all."""
    checkpoint: int = 0
    """The conversation's next turn will begin with this many of the tokens. Set for recurrent models."""

    @property
    def prefix(self) -> Tokens:
        return self.tokens[: self.fixed]

    def extended(self, tokens: Tokens) -> "Prompt":
        """The prompt with `tokens` as the beginning of the answer. They must close any open thought."""
        if not tokens:
            return self
        return replace(
            self, tokens=self.tokens + tokens, opens_thought=False, opens_reply=False, invites_thought=False
        )


@dataclass(frozen=True, eq=False)
class Request:
    prompts: Sequence[Prompt]
    max_tokens: int
    samples: range = range(1)
    """The indices of the samples to draw. Each has its own random stream, from `seed` and its index."""
    seed: str = ""
    sampling: Sampling = _GREEDY
    fusion: Fusion = "logit"
    stop: tuple[str, ...] = ()
    thought_tokens: int = 0
    """A thought is closed after this many tokens. `max_tokens` and the stops apply only after it."""
    thought_sampling: Sampling = _GREEDY
    constraint: Constraint | None = None
    """What the answer must be. It leaves a thought free."""
    ranked: bool = False
    """Whether sample 0 begins with the likeliest token, sample 1 with the next, and so on."""
    continuation: Tokens = ()
    """If any, these tokens are scored, many in each pass, and nothing is sampled."""
    check: Callable[[str], bool] | None = None
    """Cancels a sample as soon as it is false of the text so far."""
    on_text: Callable[[str], None] | None = None
    """Receives the answer as it grows: whole characters, which add up to the completion's text."""
    scored: bool = True
    """Whether to work out per-token probabilities, which costs a softmax for each prompt and token."""
    spare: int = 0
    """The task may ask for this many further samples, in a request that is otherwise the same."""
    top: int = 0
    """Each scored step lists this many of the likeliest tokens."""
    on_thought: Callable[[str], None] | None = None
    """Receives the thought as it grows, as `on_text` does the answer."""
    on_step: Callable[["Step"], None] | None = None
    """Receives each of the completion's `steps` as soon as it is known to belong to the answer."""
    on_done: Callable[["Completion"], None] | None = None
    """Receives each sample as it finishes. No callback hears of a spare until the task asks for it."""
    likely_spare: int = 0
    """This many of the spares are likely to be asked for, so they may be drafted in a narrow batch."""
    watched: Tokens = ()
    """Each scored step gives the probabilities of these tokens."""
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    """Added to these tokens' fused logits, outside a thought."""
    stop_on_loop: bool = False
    """Whether to end a thought or an answer that has fallen into an endless repetition."""
    on_retract: Callable[[], None] | None = None
    """Hears that the answer so far was a thought after all, and that `on_text` and `on_step` begin anew.

    Without it, an answer that is likely to turn out so is held back until it is sure. If another does,
    `on_text` goes on after a blank line.
    """
    stop_tokens: Tokens = ()
    """Outside a thought, these end the answer as the end of the turn does."""


@dataclass(frozen=True, slots=True)
class Step:
    """One chosen token, and what each prompt made of it."""

    token: int
    probabilities: NDArray[np.float64]
    preferred: Tokens
    ending: float = 0.0
    """For an answer of one line: the first prompt's probability that it ended in place of this token."""
    logprob: float = 0.0
    """The token's log-probability in the fused distribution at temperature 1."""
    top: tuple[tuple[int, float], ...] = ()
    """That distribution's likeliest tokens with their log-probabilities, best first."""
    watched: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The prompts' mean probability of each of the request's `watched` tokens."""


@dataclass(frozen=True)
class Completion:
    request: Request = field(repr=False)
    text: str
    finish: Finish
    tokens: Tokens
    """Everything generated, the thought too, but no end-of-turn token."""
    thought: str
    steps: Sequence[Step]
    """The answer's tokens, where the request was scored."""
    stop_step: Step | None
    computed: Tokens
    """The generated tokens that went through the model."""
    thought_cut: bool = False
    """Whether the thought reached its budget, so that the model was told to answer."""
    looped: bool = False
    """Whether a repetition was ended. A thought is then cut, and an answer finishes with `length`."""
    ended_by: int | None = None
    """The end of turn or the stop token that the model chose, which is not among `tokens`."""

    @property
    def probability(self) -> float:
        """The product, over the answer's tokens, of the prompts' mean probability at temperature 1."""
        weights = [prompt.weight for prompt in self.request.prompts]
        return float(np.prod([np.average(step.probabilities, weights=weights) for step in self.steps]))


Task = Generator[Sequence[Request], list[list[Completion]], T]
"""A method at work: it yields requests, is sent each one's samples, and returns its result."""


def together(tasks: Sequence[Task[T]]) -> Task[list[T]]:
    """The tasks' results. Their next requests share a batch, and a `TooLongError` goes to them all."""
    results: dict[int, T] = {}
    steps: dict[int, Callable[[], Sequence[Request]]] = dict(enumerate(task.__next__ for task in tasks))
    while True:
        asked = {}
        for index, step in steps.items():
            try:
                asked[index] = step()
            except StopIteration as end:
                results[index] = end.value
        if not asked:
            return [results[index] for index in range(len(tasks))]
        try:
            groups = iter((yield [request for own in asked.values() for request in own]))
            steps = {at: partial(tasks[at].send, [next(groups) for _ in own]) for at, own in asked.items()}
        except TooLongError as error:
            steps = {index: partial(tasks[index].throw, error) for index in asked}


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def tokens_computed(completions: Iterable[Completion]) -> int:
    """The tokens that one model computes for just these: shared ones once, fixed prefixes not at all."""
    paths: dict[Tokens, list[Tokens]] = {}
    for completion in completions:
        for prompt in completion.request.prompts:
            rest = prompt.tokens[prompt.fixed :] + completion.computed
            paths.setdefault(prompt.prefix, [()]).append(rest)
    ordered = [sorted(group) for group in paths.values()]
    return sum(
        len(group[index]) - shared_length(group[index], group[index - 1])
        for group in ordered
        for index in range(1, len(group))
    )
