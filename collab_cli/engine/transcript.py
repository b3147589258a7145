"""A sample's bytes become a thought and an answer."""

import codecs
from collections.abc import Sequence

OPEN, CLOSE = "<think>", "</think>"


class Transcript:
    def __init__(self, stop: Sequence[str], thinking: bool) -> None:
        self._stop = stop
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._streamed = 0
        self.thinking = thinking
        self.thought = ""
        self.answer = ""
        """Without leading white space or a colon, so that an opening line break is not taken for a stop."""
        self.stopped = False

    def add(self, piece: bytes) -> None:
        text = self._decoder.decode(piece)
        if self.thinking:
            self.thought, closed, text = (self.thought + text).partition(CLOSE)
            self.thinking = not closed
        self.answer = (self.answer + text).lstrip().removeprefix(":").lstrip()
        if self.answer.startswith(OPEN):
            self.thought += self.answer.removeprefix(OPEN)
            self.thinking, self.answer = True, ""
        elif CLOSE in self.answer:
            thought, _, answer = self.answer.partition(CLOSE)
            self.thought, self.answer, self._streamed = self.thought + thought, answer.lstrip(), 0
        if cuts := [cut for stop in self._stop if (cut := self.answer.find(stop)) >= 0]:
            self.answer, self.stopped = self.answer[: min(cuts)], True

    def fresh(self, final: bool) -> str:
        """The answer's text since the last call, less an ending that may yet become a stop or a tag."""
        marks = () if final else (*self._stop, OPEN, CLOSE)
        held = [size for mark in marks for size in range(1, len(mark)) if self.answer.endswith(mark[:size])]
        end = max(self._streamed, len(self.answer) - max(held, default=0))
        text, self._streamed = self.answer[self._streamed : end], end
        return text
