"""One sample of a request, from its first token to its completion."""

import random
from collections.abc import Sequence

import numpy as np

from collab_cli.engine.fusion import fuse, softmax
from collab_cli.engine.request import Completion, Finish, Prompt, Request, Step
from collab_cli.engine.sampling import choose
from collab_cli.engine.transcript import CLOSE, Transcript
from collab_cli.llama import Tokens
from collab_cli.llama.context import Logits
from collab_cli.llama.vocabulary import Vocabulary

CLOSING = f"\n{CLOSE}\n\n"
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
        self._transcript = Transcript(request.stop, request.prompts[0].opens_thought)
        self._queued = list(request.given)
        self._computed: Tokens = ()
        self._answer_tokens = 0
        self._steps: list[Step] = []
        self._stop_step: Step | None = None
        self._close_long_thought()

    @property
    def ahead(self) -> Tokens:
        """Coming tokens that are known already, so that one pass can give the logits after each."""
        return tuple(self._queued[:-1])

    @property
    def place(self) -> Place:
        """Samples in the same place are waiting for the same logits."""
        return tuple(self.request.prompts), self.tokens

    def advance(self, rows: Sequence[Logits]) -> None:
        """Take one token, given a row for each prompt on the first model, then on the second, and so on."""
        self._computed = self.tokens
        token = self._queued.pop(0) if self._queued else self._choose(rows)
        step = self._score(token, rows) if self.request.scored and not self._transcript.thinking else None
        if self._vocabulary.ends_generation(token):
            self.finish, self._stop_step = "stop", step
        else:
            self._append(token, step)
        if self.request.on_text and (text := self._transcript.fresh(final=self.finish is not None)):
            self.request.on_text(text)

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
        )

    def _choose(self, rows: Sequence[Logits]) -> int:
        request, thinking = self.request, self._transcript.thinking
        weights = [prompt.weight for prompt in request.prompts] * (len(rows) // len(request.prompts))
        logits = fuse(rows, weights, request.fusion)
        if thinking:
            return choose(logits, request.thought_sampling, self._stream)
        if request.ranked and not self.tokens:
            return int(np.argpartition(-logits, self._index)[self._index])
        if request.allowed:
            return request.allowed[choose(logits[list(request.allowed)], request.sampling, self._stream)]
        return choose(logits, request.sampling, self._stream)

    def _score(self, token: int, rows: Sequence[Logits]) -> Step:
        prompts = len(self.request.prompts)
        alike = self._alike(token)
        by_model = np.array([softmax(row)[alike].sum() for row in rows], np.float64).reshape(-1, prompts)
        return Step(token, by_model.mean(axis=0), tuple(int(row.argmax()) for row in rows[:prompts]))

    def _alike(self, token: int) -> list[int]:
        """An answer of one line ends as surely as all its endings together, whichever the model prefers."""
        endings = self._vocabulary.line_endings if "\n" in self.request.stop else []
        return endings if token in endings else [token]

    def _append(self, token: int, step: Step | None) -> None:
        transcript = self._transcript
        was_thinking, before, thought = transcript.thinking, transcript.answer, transcript.thought
        self.tokens += (token,)
        piece = self._vocabulary.piece(token)
        if not self._vocabulary.is_special(token) or not piece.startswith(b"<|"):
            transcript.add(piece)
        if was_thinking or transcript.thinking or transcript.thought != thought:
            self._answer_tokens, self._steps = 0, []
        elif transcript.stopped and len(transcript.answer.rstrip()) <= len(before.rstrip()):
            self._stop_step = step
        else:
            self._answer_tokens += 1
            self._steps += [step] if step else []
        self._close_long_thought()
        self.finish = self._finish()

    def _close_long_thought(self) -> None:
        for_answer = min(self.request.max_tokens, self.room // 2) + len(CLOSING)
        budget = min(self.request.thought_tokens, self.room - for_answer)
        if self._transcript.thinking and not self._queued and len(self.tokens) >= budget:
            self._queued = list(self._vocabulary.encode(CLOSING))

    def _finish(self) -> Finish | None:
        request = self.request
        if request.given:
            return None if self._queued else "stop"
        if self._transcript.stopped:
            return "stop"
        if request.check and not request.check(self._transcript.answer):
            return "cancelled"
        if request.allowed and self._answer_tokens >= request.max_tokens:
            return "stop"
        if self._answer_tokens >= request.max_tokens or len(self.tokens) >= self.room:
            return "length"
        return None
