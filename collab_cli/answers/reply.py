"""The part of an output that replies to the question."""

import re
from itertools import islice

from collab_cli.answers.cues import cue, marker
from collab_cli.answers.statements import WINDOW, statements

_THOUGHT = re.compile(rf"(?=[<\[◁a])(?:({marker('thought_end')})|{marker('thought_start')})", re.IGNORECASE)
_TURN_END = re.compile(marker("turn_end"), re.IGNORECASE)
_WRAPPER = re.compile(marker("wrapper"), re.IGNORECASE)
_HEADING = re.compile(
    rf"\n(?:#+ |[*【\[]{{1,2}})?(?:(?P<turn>{cue('turn')}|Q(?=\d))|{cue('question')})"
    r" ?\d{0,3}\** ?[:：】\]]"
)
_BARE_ANSWER = re.compile(r"(?!Let|Sure|O[Kk]|Solution|#)(?:\S+ ){0,2}\S*[^\s:!]\s*")
_REMARK = re.compile(rf"(?:\n|[.!] |。)\W{{0,4}}{cue('remark')}", re.IGNORECASE)
_RESUMED = re.compile(r"(?:\n|\. )(?:So|Thus|Therefore|Hence)\b")
_DANGLING = re.compile(rf"(?: {cue('dangling')}|[,(=×]| [-+*/])$")


def reply(output: str) -> str:
    """The output without its thoughts, and without the questions that a model goes on to ask itself."""
    text = _WRAPPER.sub("", _TURN_END.split(_without_thoughts(output), maxsplit=1)[0])
    text = "\n".join([" ".join(line.split()) for line in text.splitlines()]).strip()
    for heading in islice(_HEADING.finditer(text), 5):
        if _is_new_question(heading):
            return text[: heading.start()].rstrip()
    return text


def without_remark(text: str) -> str:
    """Without a last paragraph or sentence that only checks the answer or comments on it."""
    remark = _REMARK.search(text, max(text.rfind("\n\n"), len(text) - WINDOW, 1))
    if not remark or _RESUMED.search(text, remark.end()):
        return text
    return text[: remark.start() + 1].rstrip()


def is_cut_off(text: str) -> bool:
    """Whether the text stops in the middle of a sentence or a box."""
    _, box, inside = text[-WINDOW:].rpartition("\\boxed{")
    if box and inside.count("{") >= inside.count("}"):
        return True
    return bool(_DANGLING.search(text[-20:])) and text.count(" ") > 2


def _without_thoughts(output: str) -> str:
    first, *rest = _THOUGHT.split(output)
    kept, thinking = [first], False
    for closing, text in zip(rest[::2], rest[1::2], strict=True):
        if closing:
            # The chat template may have opened the thought, so that the output only closes it.
            if not thinking:
                kept.clear()
            kept.append(text)
        thinking = not closing
    return "\n".join(kept)


def _is_new_question(heading: re.Match[str]) -> bool:
    before, after = heading.string[: heading.start()], heading.string[heading.end() :][:WINDOW]
    if heading["turn"] == "Q" and _names_something(before, after):
        return False
    return bool(heading["turn"] or _BARE_ANSWER.fullmatch(before) or any(s.text for s in statements(before)))


def _names_something(before: str, after: str) -> bool:
    """Whether a `Q:` is a point or a claim of the solution, as it is beside `P:` or `R:`."""
    if re.search(r"(?m)^\W{0,2}[PR]\W{0,2}:", f"{before[-WINDOW:]}\n{after}"):
        return True
    asks = re.match(r"[^\n]*\?|(?s:.*)\nA(?:nswer)?:", after)
    return not (asks or before.endswith("\n") or _BARE_ANSWER.fullmatch(before) or any(statements(before)))
