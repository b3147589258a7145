"""One sample of a request, from its first token to its completion."""

import random
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from collab_cli.engine.fusion import fuse, log_probabilities, softmax
from collab_cli.engine.request import Completion, Finish, Prompt, Request, Step
from collab_cli.engine.sampling import choose, fits_shortlist, top
from collab_cli.engine.transcript import Transcript
from collab_cli.llama import Tokens
from collab_cli.llama.context import Logits, Row
from collab_cli.llama.shortlists import Shortlist
from collab_cli.llama.vocabulary import Vocabulary

HAND_OVER = "\n\nTime is up, so I'll answer."
"""Ends a thought that is cut, so that the model does not meet the closing marker in mid-sentence."""
_MOST_ROWS = 128
"""For one lane in one step. A row of logits takes half a megabyte."""
Place = tuple[tuple[Prompt, ...], Tokens]


class Sample:
    def __init__(self, request: Request, index: int, room: int, vocabulary: Vocabulary) -> None:
        """`room` is how many tokens the context can hold after the prompts."""
        self.request = request
        self.room = room
        self.tokens: Tokens = ()
        self.finish: Finish | None = None
        self._index = index
        self._vocabulary = vocabulary
        self._stream = random.Random(f"{request.seed}/{index}")
        self._transcript = Transcript(request.prompts[0], request.stop)
        self._continuation = list(request.continuation)
        self._closing: list[int] = []
        """The tokens still to be written for the model, to end its thought."""
        self._thought_cut = False
        self._thought_room = room - min(request.max_tokens, room // 2)
        self._computed: Tokens = ()
        self._answer_tokens = 0
        self._steps: list[Step] = []
        self._stop_step: Step | None = None
        self._asked = False
        self._steps_sent = 0
        self._close_long_thought()

    @property
    def ahead(self) -> Tokens:
        """Coming tokens that are known already, so that one pass can give the logits after each."""
        return tuple(self._continuation[:_MOST_ROWS][:-1])

    @property
    def draftable(self) -> int:
        """How many tokens it may still take after its next one, if it chooses them freely."""
        request = self.request
        if request.continuation or request.allowed:
            return 0
        left = request.max_tokens - self._answer_tokens + request.thought_tokens * self._transcript.thinking
        return max(0, min(left, self.room - len(self.tokens)) - 1)

    @property
    def needs_whole_rows(self) -> bool:
        """Whether its next token, or that token's score, can depend on more than a shortlist."""
        request = self.request
        if len(request.prompts) > 1 or request.continuation:
            return True
        if self._transcript.thinking:
            return not fits_shortlist(request.thought_sampling)
        special = request.scored or request.allowed or (request.ranked and not self.tokens)
        return bool(special) or not fits_shortlist(request.sampling)

    @property
    def place(self) -> Place:
        """Samples in the same place are waiting for the same logits."""
        return tuple(self.request.prompts), self.tokens

    def ask(self, request: Request) -> None:
        """The task now wants this sample, and hears what it has done so far as a spare."""
        self.request, self._asked = request, True
        self._report()

    def advance(self, rows: Sequence[Row]) -> None:
        """Take one token, given a row for each prompt on the first model, then on the second, and so on."""
        self._computed = self.tokens
        if self._closing:
            self.tokens += (self._closing.pop(0),)
            self.finish = "length" if len(self.tokens) >= self.room else None
        elif isinstance(short := rows[0], Shortlist):
            self._take(int(short.tokens[self._choose(short.logits)]), None)
        else:
            whole = cast(Sequence[Logits], rows)
            logits = self._fuse(whole)
            token = self._continuation.pop(0) if self._continuation else self._choose(logits)
            scored = self.request.scored and not self._transcript.thinking
            self._take(token, self._score(token, whole, logits) if scored else None)
        if self.finish:
            self._transcript.end()
        if self._asked:
            self._report()

    def completion(self) -> Completion:
        assert self.finish
        text, thought = self._transcript.answer.rstrip(), self._transcript.thought.strip()
        return Completion(
            self.request,
            text,
            self.finish,
            self.tokens,
            thought,
            self._steps,
            self._stop_step,
            self._computed,
            self._thought_cut,
        )

    def _report(self) -> None:
        request, transcript = self.request, self._transcript
        if request.on_thought and (text := transcript.unsent_thought.take()):
            request.on_thought(text)
        # Until the answer has begun, a token may still turn out to be part of a marker.
        if request.on_step and (transcript.answering or self.finish):
            for step in self._steps[self._steps_sent :]:
                request.on_step(step)
            self._steps_sent = len(self._steps)
        if request.on_text and (text := transcript.unsent_answer.take()):
            request.on_text(text)
        if request.on_done and self.finish:
            request.on_done(self.completion())

    def _fuse(self, rows: Sequence[Logits]) -> Logits:
        prompts = self.request.prompts
        weights = [prompt.weight for prompt in prompts] * (len(rows) // len(prompts))
        return fuse(rows, weights, self.request.fusion)

    def _choose(self, logits: Logits) -> int:
        request, thinking = self.request, self._transcript.thinking
        if thinking:
            return choose(logits, request.thought_sampling, self._stream)
        if request.ranked and not self.tokens:
            return int(np.argpartition(-logits, self._index)[self._index])
        if request.allowed:
            return request.allowed[choose(logits[list(request.allowed)], request.sampling, self._stream)]
        return choose(logits, request.sampling, self._stream)

    def _score(self, token: int, rows: Sequence[Logits], fused: Logits) -> Step:
        """An answer of one line ends as surely as all its endings together, whichever the model prefers."""
        prompts, shares = len(self.request.prompts), [softmax(row) for row in rows]
        endings = self._vocabulary.line_endings if "\n" in self.request.stop else []
        alike = endings if token in endings else [token]
        by_model = np.array([row[alike].sum() for row in shares], np.float64).reshape(-1, prompts)
        preferred = tuple(int(row.argmax()) for row in rows[:prompts])
        best = _likeliest(fused, self.request.top)
        own, *logs = log_probabilities(
            fused, [token, *best], softmax(fused) if rows[1:] else shares[0]
        ).tolist()
        ending = float(shares[0][endings].sum())
        watched = np.mean([row[list(self.request.watched)] for row in shares], axis=0, dtype=np.float64)
        likeliest = tuple(zip(best, logs, strict=True))
        return Step(token, by_model.mean(axis=0), preferred, ending, own, likeliest, watched)

    def _take(self, token: int, step: Step | None) -> None:
        if self._vocabulary.ends_generation(token) and not self._continuation:
            self.finish, self._stop_step = "stop", step
            return
        self.tokens += (token,)
        match self._transcript.add(self._visible(token)):
            case "thought":
                self._answer_tokens, self._steps = 0, []
            case "stop":
                self._stop_step = step
            case "answer":
                self._answer_tokens += 1
                self._steps += [step] if step else []
        self._close_long_thought()
        self.finish = self._finish()

    def _visible(self, token: int) -> bytes:
        vocabulary = self._vocabulary
        hidden = vocabulary.is_control(token) and not self._transcript.expects(vocabulary.text(token))
        return b"" if hidden else vocabulary.piece(token)

    def _close_long_thought(self) -> None:
        """At its budget, or sooner if its ending and the answer would not fit after it."""
        request, transcript = self.request, self._transcript
        if not transcript.thinking or request.continuation:
            return
        last_words, ending = self._ending
        fits = len(self.tokens) + len(ending) < self._thought_room
        # A closing marker that the model has begun by itself is not interrupted.
        if fits and (len(self.tokens) < request.thought_tokens or transcript.in_marker):
            return
        transcript.close_thought(last_words)
        self._closing, self._thought_cut = list(ending), request.thought_tokens > 0

    @cached_property
    def _ending(self) -> tuple[str, Tokens]:
        """A cut thought's last words, if it was asked for and they fit, and all the tokens that end it."""
        closing = self.request.prompts[0].markers.closing
        with_words = self._vocabulary.encode(HAND_OVER + closing)
        if self.request.thought_tokens and len(with_words) < self._thought_room:
            return HAND_OVER, with_words
        return "", self._vocabulary.encode(closing)

    def _finish(self) -> Finish | None:
        request = self.request
        if request.continuation:
            return None if self._continuation else "stop"
        if self._transcript.stopped:
            return "stop"
        if request.check and not request.check(self._transcript.answer):
            return "cancelled"
        # A marker of several tokens must not use up a short answer's limit.
        may_be_marker = request.thought_tokens > 0 and self._transcript.in_marker
        full = self._answer_tokens >= request.max_tokens and not may_be_marker
        if request.allowed and full:
            return "stop"
        if full or len(self.tokens) >= self.room:
            return "length"
        return None


def _likeliest(logits: Logits, count: int) -> list[int]:
    if count <= 0:
        return []
    best = top(logits, min(count, logits.size))
    return [int(token) for token in best[np.argsort(-logits[best], kind="stable")[:count]]]
