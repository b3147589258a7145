"""One sample of a request, from its first token to its completion."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from collab_cli.engine.loops import ANSWER_SPAN, THOUGHT_SPAN, LoopDetector
from collab_cli.engine.request import Completion, Finish, Prompt, Request, Step
from collab_cli.engine.sampling import (
    LogitsProcessor,
    biased,
    choose,
    constrained,
    fuse,
    log_probabilities,
    penalised,
    softmax,
    top,
)
from collab_cli.engine.transcript import Part, Transcript
from collab_cli.llama import Tokens
from collab_cli.llama.context import Logits
from collab_cli.llama.vocabulary import Vocabulary

HAND_OVER = "\n\nTime is up, so I'll answer."
"""Ends a thought that is cut, so that the model does not meet the closing marker in mid-sentence."""
_MOST_ROWS = 128
"""For one lane in one step. A row of logits takes half a megabyte."""
Place = tuple[tuple[Prompt, ...], Tokens]


@dataclass
class _Stretch:
    """The tokens of a thought or of an answer. Each has its own penalties, loops and limit."""

    loops: LoopDetector | None
    tokens: list[int] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    steps_sent: int = 0

    @property
    def loops_for_ever(self) -> bool:
        return bool(self.loops and self.loops.found)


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
        self._matcher = request.constraint.start() if request.constraint else None
        self._transcript = Transcript(request.prompts[0], request.stop, literal=bool(self._matcher))
        self._continuation = list(request.continuation)
        self._marker: list[int] = []
        """The tokens still to be written for the model, to open or close its thought."""
        self._thought = self._stretch(THOUGHT_SPAN)
        self._answer = self._before_late_marker = self._stretch(ANSWER_SPAN)
        self._thought_cut = self._looped = False
        self._thought_room = room - min(request.max_tokens, room // 2)
        self._computed: Tokens = ()
        self._stop_step: Step | None = None
        self._ended_by: int | None = None
        self._asked = self._text_sent = False
        self._retractions_sent = 0
        self._open_invited_thought()
        self._close_long_thought()

    @property
    def ahead(self) -> Tokens:
        """Coming tokens that are known already, so that one pass can give the logits after each."""
        known = self._continuation[:-1] or self._marker
        if not known and self._matcher and not self._transcript.thinking:
            known = list(self._matcher.forced())
        return tuple(known[: min(_MOST_ROWS, self.room - len(self.tokens)) - 1])

    @property
    def draftable(self) -> int:
        """How many tokens it may still take after its next one, if it chooses them itself."""
        request = self.request
        if request.continuation or self.ahead:
            return 0
        left = request.max_tokens - len(self._answer.tokens)
        left += request.thought_tokens * self._transcript.thinking
        return max(0, min(left, self.room - len(self.tokens)) - 1)

    @property
    def place(self) -> Place:
        """Samples in the same place are waiting for the same logits."""
        return tuple(self.request.prompts), self.tokens

    def ask(self, request: Request) -> None:
        """The task now wants this sample, and hears what it has done so far as a spare."""
        self.request, self._asked = request, True
        self._report()

    def advance(self, rows: Sequence[Logits]) -> None:
        """Take one token, given a row for each prompt on the first model, then on the second, and so on."""
        self._computed = self.tokens
        if self._marker:
            self._write_marker()
        else:
            logits = self._fuse(rows)
            token = self._continuation.pop(0) if self._continuation else self._choose(logits)
            scored = self.request.scored and not self._transcript.thinking
            self._take(token, self._score(token, rows, logits) if scored else None)
        if self.finish:
            self._transcript.end()
            if self._transcript.closed_late:
                self._answer = self._before_late_marker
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
            self._answer.steps,
            self._stop_step,
            self._computed,
            self._thought_cut,
            self._looped,
            self._ended_by,
        )

    def _stretch(self, loop_span: int) -> _Stretch:
        watches = self.request.stop_on_loop and not self.request.continuation
        return _Stretch(LoopDetector(loop_span) if watches else None)

    def _report(self) -> None:
        request, transcript = self.request, self._transcript
        if self._retractions_sent < transcript.retractions:
            self._retractions_sent = transcript.retractions
            self._report_retraction()
        if request.on_thought and (text := transcript.unsent_thought.take()):
            request.on_thought(text)
        # Until the answer has begun, a token may still turn out to be part of a marker.
        if self.finish or (transcript.answering and not self._holds_back):
            self._report_answer()
        if request.on_done and self.finish:
            request.on_done(self.completion())

    @property
    def _holds_back(self) -> bool:
        """A model whose thought was closed for it often thinks on, and closes the thought again."""
        if self.request.on_retract or self._matcher or self._transcript.retractions:
            return False
        return self._thought_cut or self.request.prompts[0].denies_thought

    def _report_retraction(self) -> None:
        sent, self._text_sent = self._text_sent, False
        if self.request.on_retract:
            self.request.on_retract()
        elif sent and self.request.on_text:
            self.request.on_text("\n\n")

    def _report_answer(self) -> None:
        request, answer = self.request, self._answer
        if request.on_step:
            for step in answer.steps[answer.steps_sent :]:
                request.on_step(step)
            answer.steps_sent = len(answer.steps)
        if request.on_text and (text := self._transcript.unsent_answer.take()):
            self._text_sent = True
            request.on_text(text)

    def _fuse(self, rows: Sequence[Logits]) -> Logits:
        prompts = self.request.prompts
        weights = [prompt.weight for prompt in prompts] * (len(rows) // len(prompts))
        return fuse(rows, weights, self.request.fusion)

    def _choose(self, logits: Logits) -> int:
        request, thinking = self.request, self._transcript.thinking
        written = self._thought if thinking else self._answer
        for process in self._thought_processors if thinking else self._answer_processors:
            logits = process(written.tokens, logits)
        if request.ranked and not thinking and not self.tokens:
            rank = self._index % np.isfinite(logits).sum()
            return int(np.argpartition(-logits, rank)[rank])
        return choose(logits, request.thought_sampling if thinking else request.sampling, self._stream)

    @cached_property
    def _thought_processors(self) -> list[LogitsProcessor]:
        return penalised(self.request.thought_sampling)

    @cached_property
    def _answer_processors(self) -> list[LogitsProcessor]:
        request, end = self.request, self._vocabulary.eos
        return penalised(request.sampling) + biased(request.logit_bias) + constrained(self._matcher, end)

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
        watched = np.array([row[list(self.request.watched)] for row in shares], np.float64).mean(axis=0)
        likeliest = tuple(zip(best, logs, strict=True))
        return Step(token, by_model.mean(axis=0), preferred, ending, own, likeliest, watched)

    def _take(self, token: int, step: Step | None) -> None:
        transcript, thinking = self._transcript, self._transcript.thinking
        is_stop = token in self.request.stop_tokens and not thinking
        if (is_stop or self._vocabulary.ends_generation(token)) and not self._continuation:
            if thinking and self._matcher:
                # The answer is still owed.
                transcript.close_thought("")
                self._marker = list(self._vocabulary.encode(self.request.prompts[0].markers.closing))
                self._write_marker()
            else:
                self.finish, self._stop_step, self._ended_by = "stop", step, token
            return
        self.tokens += (token,)
        if self._matcher and not thinking:
            self._matcher.accept(token)
        self._note(transcript.add(self._visible(token)), token, step)
        if self._matcher and thinking and not transcript.thinking:
            self._marker = list(self._vocabulary.encode(transcript.rest_of_closing()))
        self._close_long_thought()
        self.finish = self._finish()

    def _note(self, part: Part, token: int, step: Step | None) -> None:
        if part == "stop":
            self._stop_step = step
            return
        if part == "late marker":
            self._before_late_marker = self._answer
        if part == "answer":
            self._answer.steps += [step] if step else []
        elif self._answer.tokens:
            self._answer = self._stretch(ANSWER_SPAN)
        written = self._answer if part == "answer" else self._thought
        written.tokens.append(token)
        if written.loops:
            written.loops.add(token)

    def _write_marker(self) -> None:
        self.tokens += (self._marker.pop(0),)
        self.finish = "length" if len(self.tokens) >= self.room else None

    def _open_invited_thought(self) -> None:
        """A constraint would forbid the opening marker, so that is written for the model."""
        prompt = self.request.prompts[0]
        if self._matcher and prompt.invites_thought and self.request.thought_tokens:
            self._transcript.open_thought()
            self._marker = list(self._vocabulary.encode(prompt.markers.open))

    def _visible(self, token: int) -> bytes:
        vocabulary = self._vocabulary
        hidden = vocabulary.is_control(token) and not self._transcript.expects(vocabulary.text(token))
        return b"" if hidden else vocabulary.piece(token)

    def _close_long_thought(self) -> None:
        """At its budget or in a loop, or sooner if its ending and the answer would not fit after it."""
        request, transcript = self.request, self._transcript
        if not transcript.thinking or request.continuation:
            return
        last_words, ending = self._ending
        fits = len(self.tokens) + len(self._marker) + len(ending) < self._thought_room
        # A closing marker that the model has begun by itself is not interrupted.
        within_budget = len(self.tokens) < request.thought_tokens or transcript.in_marker
        if fits and within_budget and not self._thought.loops_for_ever:
            return
        transcript.close_thought(last_words)
        self._marker += ending
        self._thought_cut = request.thought_tokens > 0
        self._looped |= self._thought.loops_for_ever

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
        if self._matcher and self._answer.tokens and self._matcher.finished:
            return "stop"
        if self._answer.loops_for_ever:
            self._looped = True
            return "length"
        # A marker of several tokens must not use up a short answer's limit.
        may_be_marker = request.thought_tokens > 0 and self._transcript.in_marker
        full = len(self._answer.tokens) >= request.max_tokens and not may_be_marker
        if full and self._matcher and self._matcher.may_end:
            return "stop"
        return "length" if full or len(self.tokens) >= self.room else None


def _likeliest(logits: Logits, count: int) -> list[int]:
    if count <= 0:
        return []
    best = top(logits, min(count, logits.size))
    return [int(token) for token in best[np.argsort(-logits[best], kind="stable")[:count]]]
