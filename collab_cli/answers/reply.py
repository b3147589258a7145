"""The part of an output that replies to the question."""

import re
from itertools import islice

from collab_cli.answers.cues import cue, marker
from collab_cli.answers.statements import WINDOW, sentences, statements

_THOUGHT = re.compile(rf"(?=[<\[◁a])(?:({marker('thought_end')})|{marker('thought_start')})", re.IGNORECASE)
_TURN_END = re.compile(marker("turn_end"), re.IGNORECASE)
_WRAPPER = re.compile(marker("wrapper"), re.IGNORECASE)
_HEADING = re.compile(
    rf"(?:\n|[.。] ?(?=Q:|Question:|{cue('turn')}))(?:#+ |[*【\[]{{1,2}})?"
    rf"(?:(?P<turn>{cue('turn')})|(?P<q>Q)|{cue('question')})(?: ?\d{{0,3}}\** ?[:：】\]]| \d{{1,3}}\**[.\n])"
    rf"|\n(?P<preamble>{cue('preamble')})"
)
_BARE_ANSWER = re.compile(rf"(?!{cue('opening')}|#)(?:A: )?(?:[^\s:]+ ){{0,2}}\S*[^\s:!]\s*")
_REMARK = re.compile(rf"(?:\n|[.!] |。)\W{{0,4}}{cue('remark')}", re.IGNORECASE)
_RESUMED = re.compile(rf"(?:\n|\. )(?=[A-Z]){cue('therefore')}", re.IGNORECASE)
_UNFINISHED = re.compile(rf"(?: {cue('dangling')}|[,:(=×]| [-+*/])$", re.IGNORECASE)


def reply(output: str) -> str:
    """The output without its thoughts, and without the questions that a model goes on to ask itself."""
    text = _WRAPPER.sub("", _TURN_END.split(_without_thoughts(output), maxsplit=1)[0])
    text = "\n".join([" ".join(line.split()) for line in text.splitlines()]).strip()
    new = next(filter(_is_new_question, islice(_HEADING.finditer(text), 5)), None)
    if new or len(text) < 40:
        return text[: new.start() + 1].rstrip() if new else text
    # A model that loops is cut off anywhere: "It is 18. It is 18. It is 1".
    *earlier, last = sentences(text[-WINDOW:])[-3:]
    loops = len(earlier) == 2 and earlier[0] == earlier[1] != last and earlier[0].startswith(last)
    return text.removesuffix(last).rstrip() if loops else text


def without_remark(text: str) -> str:
    """Without a last paragraph or sentence that only checks the answer or comments on it."""
    remark = _REMARK.search(text, max(text.rfind("\n\n"), len(text) - WINDOW, 1))
    return text[: remark.start() + 1].rstrip() if remark and not _RESUMED.search(text, remark.end()) else text


def is_cut_off(text: str) -> bool:
    """Whether the text stops in the middle of a sentence or a box."""
    _, box, inside = text[-WINDOW:].rpartition("\\boxed{")
    if box and inside.count("{") >= inside.count("}"):
        return True
    return bool(_UNFINISHED.search(text[-20:])) and text.count(" ") > 2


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
    """Until an answer is given, `Question:` may restate the task, and `Q:` name a point or a claim."""
    before, after = heading.string[: heading.start() + 1], heading.string[heading.end() :][:WINDOW]
    if heading["q"] and re.search(r"(?m)^\W{0,2}(?:[PR]|Q1)\W{0,2}:", f"{before[-WINDOW:]}\n{after}"):
        return heading[0].strip() != "Q:" and any(said.text for said in statements(before))
    if heading["turn"] or _BARE_ANSWER.fullmatch(before) or any(said.text for said in statements(before)):
        return True
    finished = before.endswith(".\n\n") and not re.match(cue("opening"), before)
    answered = re.search(r"\nA(?:nswer)?:", after)
    return bool(finished or answered or re.match(r".*\?", after) if heading["q"] else finished and answered)
