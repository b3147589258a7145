"""A sample's bytes become a thought and an answer.

Only the newest text is looked at, so a token costs the same however long the answer is.
"""

import codecs
from collections.abc import Iterable, Sequence
from typing import Literal

from collab_cli.engine.request import Prompt

Part = Literal["thought", "answer", "stop", "late marker"]
"""What a token turned out to be. Markers count as thought; a stop adds nothing to the answer."""
_QUOTATION_MARKS = ("`", "'", '"', "“", "‘", "„", "«", "「")


class _Unsent:
    """Text on its way to a listener. White space waits until something follows it."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._sendable = 0

    def add(self, text: str) -> None:
        if visible := text.rstrip():
            self._pieces.append(visible)
            self._sendable = len(self._pieces)
        self._pieces.append(text[len(visible) :])

    def take(self) -> str:
        text = "".join(self._pieces[: self._sendable])
        del self._pieces[: self._sendable]
        self._sendable = 0
        return text


class Transcript:
    def __init__(self, prompt: Prompt, stop: Sequence[str], literal: bool = False) -> None:
        """In a `literal` answer nothing is taken for a marker."""
        self._literal = literal
        self._quotes_markers = prompt.quotes_markers
        self._markers = prompt.markers
        self._stop = stop
        self._colon_may_follow = not prompt.opens_reply and not literal
        self._keeps_indent = prompt.opens_reply and not stop
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._thought: list[str] = []
        self._answer: list[str] = []
        self._held = ""
        """The newest text, while it may yet become a marker or a stop string."""
        self.unsent_thought, self.unsent_answer = _Unsent(), _Unsent()
        self.answering = prompt.continues_reply
        self.thinking = prompt.opens_thought
        self.closed_late = False
        """Whether a closing marker came after the answer. If more follows, that answer was a thought."""
        self.retractions = 0
        self.stopped = False

    @property
    def thought(self) -> str:
        return "".join(self._thought)

    @property
    def answer(self) -> str:
        return "".join(self._answer) + (self._held if self.answering else "")

    @property
    def in_marker(self) -> bool:
        """Whether the newest text may be the first part of a marker before the answer."""
        return not self.answering and bool(self._held.strip())

    def expects(self, control: str) -> bool:
        """Whether a control token with this spelling means something here. Others are left out."""
        markers = self._markers
        if self.answering:
            return control in (markers.open, markers.close, markers.footer)
        return any(control in marker for marker in (markers.open, markers.close, markers.header))

    def add(self, piece: bytes) -> Part:
        text = self._decoder.decode(piece)
        self._held += text
        part: Part = "thought" if self.thinking else "answer"
        while True:
            if not self.answering:
                if self._read_thought() if self.thinking else self._read_opening():
                    part = "thought" if part == "answer" else part
                elif not self.answering:
                    return part
            elif self._read_late_marker():
                part = "late marker"
            else:
                visible = self._read_answer(len(text))
                return part if visible or part != "answer" else "stop"

    def open_thought(self) -> None:
        self.thinking = True

    def rest_of_closing(self) -> str:
        """What is still to stand between a thought that has just ended and the answer."""
        begun, self._held = self._held, ""
        return self._markers.closing.partition(self._markers.close)[2].removeprefix(begun)

    def close_thought(self, last_words: str) -> None:
        self._keep_thought(self._held + last_words)
        self._held, self.thinking = "", False
        self._decoder.reset()

    def end(self) -> None:
        """No more will come, so what was held back is text after all."""
        if self.thinking:
            self.close_thought("")
        elif self.answering:
            self._keep(self._held.rstrip().removesuffix(self._markers.footer))
        elif not self.closed_late:
            self._keep(self._held.strip().removeprefix(":" if self._colon_may_follow else ""))
        self._held = ""

    def _read_thought(self) -> bool:
        """Whether the thought has ended."""
        close = self._markers.close
        thought, closed, rest = self._held.partition(close)
        settled = len(thought) if closed else _settled(thought, [close])
        self._keep_thought(thought[:settled])
        self._held, self.thinking = thought[settled:] + rest, not closed
        return bool(closed)

    def _read_opening(self) -> bool:
        """Skip what comes before the answer, and say whether that was a marker."""
        text = self._held.lstrip()
        if self._colon_may_follow and text[:1] == ":" and text[1:2].isspace():
            # This colon ends a lead such as "The answer is". That of ":wq" belongs to the answer.
            self._colon_may_follow, self._held, text = False, text[1:], text[1:].lstrip()
        markers = [mark for mark in (self._markers.open, self._markers.close, self._markers.header) if mark]
        if self._literal:
            markers = []
        for marker in markers:
            if text.startswith(marker):
                self._held, self.thinking = text.removeprefix(marker), marker == self._markers.open
                return True
        indent = self._held.removesuffix(text).rpartition("\n")[2]
        # A single space is the tokeniser's, not an indent.
        self._held = indent + text if self._keeps_indent and (indent != " " or not text) else text
        undecided = not text or any(marker.startswith(text) for marker in markers)
        self.answering = not undecided and not (self._colon_may_follow and text == ":")
        if self.answering and self.closed_late:
            self._retract()
        return False

    def _read_late_marker(self) -> bool:
        """Whether the model has closed a thought in what was taken for its answer."""
        text, close = self._held, self._markers.close
        start = -1 if self._literal else text.find(close)
        while start >= 0 and self._is_quoted("".join(self._answer) + text[:start]):
            start = text.find(close, start + 1)
        if start < 0 or any(stop in text[:start] for stop in self._stop):
            return False
        self._keep(text[:start])
        self._held, self.answering, self.closed_late = text[start + len(close) :], False, True
        return True

    def _is_quoted(self, before: str) -> bool:
        """Whether a closing marker after this much of the answer is only being spoken of."""
        if self._markers.open in before or before.endswith(_QUOTATION_MARKS):
            return True
        in_code_block = before.count("```") % 2 == 1
        return self._quotes_markers and (in_code_block or not before.endswith("\n"))

    def _retract(self) -> None:
        self._keep_thought("\n\n" * bool(self._thought) + "".join(self._answer))
        self._answer, self.unsent_answer, self.closed_late = [], _Unsent(), False
        self.retractions += 1

    def _read_answer(self, new: int) -> bool:
        """False if the `new` characters met a stop string and added nothing before it."""
        text, footer = self._held, self._markers.footer
        if cuts := [cut for stop in self._stop if (cut := text.find(stop)) >= 0]:
            self._held, self.stopped = text[: min(cuts)], True
            return bool(self._held[max(len(text) - new, 0) :].strip())
        settled = _settled(text, [*self._stop, footer, self._markers.close])
        for ending in (text, text[:settled]):
            if footer and ending.rstrip().endswith(footer):
                settled = ending.rindex(footer)
        self._keep(text[:settled])
        self._held = text[settled:]
        return True

    def _keep(self, text: str) -> None:
        self._answer.append(text)
        self.unsent_answer.add(text)

    def _keep_thought(self, text: str) -> None:
        if text := text if self._thought else text.lstrip():
            self._thought.append(text)
            self.unsent_thought.add(text)


def _settled(text: str, marks: Iterable[str]) -> int:
    """The length of `text` without an ending that may yet become one of `marks`."""
    begun = (size for mark in marks for size in range(1, len(mark)) if text.endswith(mark[:size]))
    return len(text) - max(begun, default=0)
