"""How a model marks its thoughts, learnt from what its chat template renders."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from collab_cli.engine.request import Markers, shared_length
from collab_cli.errors import InputError

Turn = dict[str, Any]
Render = Callable[[Sequence[Turn], bool, bool], str]
"""A template's text for some messages, given whether to think and whether to begin a new reply."""

REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
"""The names under which templates look for a past reply's thought."""
_QUESTION, _THOUGHT, _ANSWER = "a-question", "a-thought", "an-answer"
_ASKED = {"role": "user", "content": _QUESTION}
_ANSWERED = {"role": "assistant", "content": _ANSWER}
_REASONED = _ANSWERED | dict.fromkeys(REASONING_KEYS, _THOUGHT)
_TAG_OR_CHARACTER = re.compile(r"<[^<>]*>|.", re.DOTALL)

_RESPONSE, _FINAL = "<|START_RESPONSE|>", "[BEGIN FINAL RESPONSE]"
_KNOWN = (
    Markers("<think>", "</think>", "\n</think>\n<response>", "<response>", "</response>"),
    Markers("<|channel>thought", "<channel|>", "\n<channel|>"),
    Markers("<|START_THINKING|>", "<|END_THINKING|>", f"<|END_THINKING|>{_RESPONSE}", _RESPONSE),
    Markers("<|inner_prefix|>", "<|inner_suffix|>", "<|inner_suffix|>"),
    Markers("[THINK]", "[/THINK]", "[/THINK]"),
    Markers("Here is my thought process:", "Here is my response:", "\n\nHere is my response:\n"),
    Markers("Here are my reasoning steps:", _FINAL, f"\n{_FINAL}\n", footer="[END FINAL RESPONSE]"),
)
"""For templates that never render a past thought, and only mention these markers."""


@dataclass(frozen=True)
class Thinking:
    markers: Markers
    switched: bool
    """The template has a switch for thinking."""
    always: bool
    """There is no switch, and the model thinks unless its reply is begun for it."""
    header: str
    """What the template puts before a past answer, but leaves out of the prompt for a new one."""

    def is_open(self, prompt: str) -> bool:
        return prompt.rstrip().endswith(self.markers.open)

    def is_denied(self, prompt: str) -> bool:
        """Whether skipping the thought of `prompt` goes against the model's training."""
        return self.is_open(prompt) or (self.always and not self.header)

    def skipped(self, prompt: str) -> str:
        """`prompt`, continued to where the answer begins."""
        markers = self.markers
        if self.is_open(prompt):
            return prompt + markers.closing
        if self.header:
            return prompt + self.header
        if prompt.rstrip().endswith(markers.close):
            return prompt + markers.closing.partition(markers.close)[2].strip()
        return prompt + markers.open + markers.closing if self.always else prompt


def study(source: str, render: Render) -> Thinking:
    """Compare the prompts for a new reply with how past replies are written, with a thought and without."""
    on, off = render([_ASKED], True, True), render([_ASKED], False, True)
    new_on, new_off = on.partition(_QUESTION)[2], off.partition(_QUESTION)[2]
    past = _up_to_answer(render, _ANSWERED, _ASKED)
    shown = _shown(_up_to_answer(render, _REASONED), past, new_on, new_off)
    markers = shown or _mentioned(source)
    header = (
        past.removeprefix(new_off) if past.startswith(new_off) and past.strip() != new_off.strip() else ""
    )
    # A template that writes an empty thought into every prompt never lets the model think.
    closed = markers.open in new_on and markers.close in new_on.rpartition(markers.open)[2]
    asks = markers.open in on or markers.close in on + header or bool(shown and header)
    return Thinking(markers, on != off, on == off and asks and not closed, header)


def _up_to_answer(render: Render, *later: Turn) -> str:
    """What stands between a question and its answer. Empty if the template will not say."""
    with suppress(InputError):
        after = render([_ASKED, *later], True, False).partition(_QUESTION)[2]
        return after.partition(_ANSWER)[0] if _ANSWER in after else ""
    return ""


def _shown(reasoned: str, past: str, new_on: str, new_off: str) -> Markers | None:
    """The markers around the thought of a finished reply, if the template rendered one."""
    before, _, closing = reasoned.partition(_THOUGHT)
    start = _shared_start(_shared_start(before, new_on), past or new_off)
    header = past.removeprefix(start).strip()
    close = closing.strip().removesuffix(header).strip() or closing.strip()
    # The opening is what a thought has and a plain answer lacks, in a past reply or else in a new one.
    # Where every reply has a thought, if only an empty one, it is the last tag before it.
    openings = (
        before.removeprefix(start),
        new_on.removeprefix(start),
        new_on.removeprefix(_shared_start(new_on, new_off)),
        *re.findall(r"<[^<>]*>$", before.rstrip()),
    )
    opening = next((one for one in map(str.strip, openings) if one not in ("", close)), "")
    return Markers(opening, close, closing, header) if opening and close else None


def _shared_start(first: str, second: str) -> str:
    parts = _TAG_OR_CHARACTER.findall(first)
    return "".join(parts[: shared_length(parts, _TAG_OR_CHARACTER.findall(second))])


def _mentioned(source: str) -> Markers:
    found = (known for known in _KNOWN if known.close in source and known.footer in source)
    return next(found, Markers())
