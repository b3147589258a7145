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
_LOOP, _SHORT_LINE = 4, 40
_DENIES = re.compile(cue("denies"))
_UNFINISHED = re.compile(rf"(?: {cue('dangling')}|[,:(=×]| [-+*/])$", re.IGNORECASE)


def reply(output: str) -> str:
    """The output without its thoughts, and without the questions that a model goes on to ask itself."""
    text = _WRAPPER.sub("", _TURN_END.split(_without_thoughts(output), maxsplit=1)[0])
    text = "\n".join([" ".join(line.split()) for line in text.splitlines()]).strip()
    text = _without_restatements(text)
    new = next(filter(_is_new_question, islice(_HEADING.finditer(text), 5)), None)
    if new or len(text) < 40:
        return text[: new.start() + 1].rstrip() if new else text
    # A model that loops is cut off anywhere: "It is 18. It is 18. It is 1".
    *earlier, last = sentences(text[-WINDOW:])[-3:]
    loops = len(earlier) == 2 and earlier[0] == earlier[1] != last and earlier[0].startswith(last)
    return text.removesuffix(last).rstrip() if loops else text


def is_cut_off(text: str) -> bool:
    """Whether the text stops in the middle of a sentence or a box."""
    _, box, inside = text[-WINDOW:].rpartition("\\boxed{")
    if box and inside.count("{") >= inside.count("}"):
        return True
    return bool(_UNFINISHED.search(text[-20:])) and text.count(" ") > 2


def _without_restatements(text: str) -> str:
    """A model that cannot stop may end in line after line of "The answer is X". It meant its first."""
    lines = text.splitlines(keepends=True)
    written = [number for number, line in enumerate(lines) if line.strip()]
    if len(written) < _LOOP:
        return text
    # The last line may be cut off anywhere.
    first, opening, count = written.pop(), lines[written[-1]][:10], 1
    while written and lines[written[-1]].startswith(opening) and len(lines[written[-1]]) < _SHORT_LINE:
        first, count = written.pop(), count + 1
    # With nothing before them, they answer a prompt's examples in turn, and then its question.
    if count < _LOOP or not written or not lines[-1].startswith(opening[: len(lines[-1])]):
        return text
    if not any(statements(lines[first])) or _DENIES.search("".join(lines[first:])):
        return text
    stated_before = any(said.text for said in statements(lines[written[-1]][-WINDOW:]))
    return "".join(lines[: first if stated_before else first + 1]).rstrip()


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
