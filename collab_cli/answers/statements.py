"""Find where an output states its answer, whatever the kind of question."""

import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from collab_cli.answers.cues import cue, marker

WINDOW = 600
"""Characters read at each statement. With the cap on statements, this keeps extraction linear."""
_MOST = 20

REASON = rf"(?<=.),? ?{cue('because')}|, {cue('which')}"
"""Where an answer ends and its grounds begin."""

_END = rf"(?=[*_]{{0,3}}(?:[.,!;。，]|\ ?$|\ (?:as|here|to)\b|\ ?{cue('because')}|{cue('copula')}))"
_PAUSE = r"(?:[,.:;!—\ ]|-(?!\d)){1,3}+"
# A cue starts a word of several letters, or is in another script. Saying so first makes the search faster.
_WORD_START = r"(?-i:(?<![a-zA-Z])(?=[a-zA-Z][^,.)\ ]|I\ )|(?=[^\x00-\x7f]))"
# Braces nested up to eight deep. As in LaTeX, one word after a space needs none.
_BRACED = r"(?:[^{}\\]|\\.|\{" * 8 + r"[^{}]*+" + r"\})*+" * 8
_BOX = rf"\\(?:boxed|fbox)(?:\ ?\{{{_BRACED}\}}|\ [^\s${{}}]+(?=\$|\Z))"
_GAP = r"(?:[$\ ]|\\[()\ ]|\\quad){0,9}+"
_BESIDE = rf"{_GAP}(?:,?\ ?(?:\\text\{{\ ?)?(?:and|or)(?:\ ?\}})?|,){_GAP}(?:[a-z](?:_\d)?\ ?=\ ?)?"
_BOXES = rf"{_BOX}(?:{_BESIDE}{_BOX}){{0,9}}"
_KEY = marker("answer_key")
_FLAGS = re.VERBOSE | re.IGNORECASE | re.MULTILINE

_STATEMENT = re.compile(
    rf"""(?=[^\w\ ]) (?:
    (?P<box> {_BOXES} )
  | (?P<tag> {marker("answer_start")} )
  # What the object's other fields say states nothing.
  | {_KEY} \ ?:\s? (?P<field> (?:(?!{_KEY})[^{{}}]){{0,{WINDOW}}}+ )
  | (?P<hashes> \#(?<!\#\#)\#\#\#(?!\#) )
  | (?P<correction> [.!?,…—\n]\ ? (?=\w\w) (?:{cue("hesitates")}{_PAUSE}){{1,3}}+ (?:{cue("admits")}{_PAUSE})?
        (?: {cue("restates")} | (?=[*($-]{{0,3}}(?:\d|(?-i:[A-Z])\b)) ) )
  ) | {_WORD_START} (?:
    (?P<before> {cue("follows")} {_END} )
  | {cue("final_label")} [*_"']{{0,3}} (?:\ ?[:：=]|\ ?$)
  | (?P<label> {cue("label")} (?: (?:[*_"']{{1,3}}|</\w{{1,6}}>|\}})? \ ?(?:[:：=]|[-–—](?=\ )) )
      | (?:^|(?<=^\*\*)|(?<=\#\ )) {cue("label")} (?=[*_\ ]{{0,3}}\n) )
  | {cue("states")} )
    """,
    _FLAGS,
)
_PREFERENCE = re.compile(
    rf"""{_WORD_START} (?:
    (?P<before> {cue("endorses")} {_END} ) | {cue("pick_label")} [*_]{{0,3}} \ ?: | {cue("picks")}
  | {cue("outcome")} [*_]{{0,3}} : (?=\W*(?-i:[A-Z])[)*]*(?:\.|$)) )
    """,
    _FLAGS,
)
_SUPPOSED = re.compile(rf"{cue('supposes')} ?\**$", re.IGNORECASE)
_COMMENT, _REFERS = re.compile(cue("comments")), re.compile(rf"{cue('refers')} $", re.IGNORECASE)
_ANSWER_END = re.compile(marker("answer_end"), re.IGNORECASE)
# A colon after a space and right before a word belongs to the answer, as in "the answer is :wq".
_LEAD_IN = re.compile(
    rf"""(?:\ ?\}}(?=\ ?[\w\\$(*])|(?<!\s)\}})?
    (?: [\s：,、] | (?<!\s):\}}? | :(?![^\s*_])
      | [*_]{{1,3}}(?=[\s：]|:(?![^\s*_])) | (?<![\s*_])[*_]{{1,3}}(?=:)
      | </\w+> | \\\[ | \$\$ | ```\w*\n | \.\.\. | … | (?<=\n)[-*>]\ (?=.*\w) | {cue("adverb")} )*""",
    re.VERBOSE,
)
_FIELD = re.compile(
    r"""(?: \[\s* (?=[^,]*\]) | \{\s* "\w+":\ ? )?
    (?: ("(?:[^"\\]|\\.)*") | '([^']*)' | null
      | (\[[^\]]*\] | [^\n}]*?) (?=,\ ?["'] | ,?$ | ,?\n | \]?\}) )""",
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=。)|\n")
_CONTENT = re.compile(r"[\w\ue000-\ue1ff]")
_EXPLANATION = re.compile(rf"\n\W{{0,5}}{cue('explanation')}", re.IGNORECASE)

Form = Literal["prose", "label", "enclosed", "hashes", "before", "correction"]


class Statement(NamedTuple):
    """What is said to be the answer, with whatever follows it.

    prose: "the answer is X". label: "Answer: X", which may also head a whole worked solution.
    enclosed: a box, tag or JSON field. hashes: "#### X", which may also be a heading.
    before: "X is the answer". correction: "No, wait, it's X".
    """

    text: str
    form: Form
    start: int = 0
    """Where the cue of a statement in prose or after a label starts."""
    cue: str = ""


def statements(text: str) -> Iterator[Statement]:
    """The last first, since a model that corrects itself means the last."""
    return _found(_STATEMENT, text)


def preferences(text: str) -> Iterator[Statement]:
    """Weaker statements that only a choice question has: "B is correct", "I pick B"."""
    return _found(_PREFERENCE, text)


def last_box(text: str) -> str | None:
    """What the last box holds. Boxes side by side are one answer with several values."""
    boxes = re.findall(_BOX, "".join(re.findall(_BOXES, text)[-1:]))
    held = (re.sub(r"\A\\\w+ ?\{?|\}\Z", "", box).strip() for box in boxes)
    return ", ".join(filter(None, dict.fromkeys(held))) or None


def _found(pattern: re.Pattern[str], text: str) -> Iterator[Statement]:
    """A statement that a looping model repeats word for word is read once."""
    seen = set()
    for found in islice(_last_first(pattern, text), _MOST):
        before = text[max(found.start() - WINDOW, 0) : found.start()]
        after = text[found.end() : found.end() + WINDOW]
        if (context := (before[-60:], found[0], after[:60])) not in seen:
            seen.add(context)
            if statement := _statement(found, before, after):
                yield statement


def _last_first(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The answer is mostly in the last sentences, and then the rest is never searched."""
    tail = max(text.rfind(". ", 0, -WINDOW), text.rfind("\n\n", 0, -WINDOW), 0)
    yield from reversed(deque(pattern.finditer(text, tail), _MOST))
    if tail:
        yield from reversed(deque(pattern.finditer(text, 0, tail + 2), _MOST))


def _statement(found: re.Match[str], before: str, after: str) -> Statement | None:
    inside, *closed = _ANSWER_END.split(after, maxsplit=1)
    match cue_type := found.lastgroup:
        case "box":
            return Statement(last_box(found[0]) or "", "enclosed") if len(found[0]) < 2 * WINDOW else None
        case "tag" if closed:
            return Statement(inside.strip(), "enclosed")
        case "field":
            return Statement(_field(found.string[found.start("field") :][:WINDOW]), "enclosed")
        case "hashes":
            return Statement(after.lstrip(" "), "hashes")
        case "before":
            return Statement(before.rpartition("\n")[2], "before")
    said = _LEAD_IN.sub("", inside, count=1)
    if cue_type == "correction":
        return Statement(said, "correction")
    # "This answer is short" and "the answer is based on" speak of an answer without giving it.
    comments = not cue_type and (_REFERS.search(before[-20:]) or _COMMENT.match(said))
    if comments or _SUPPOSED.search(before[-50:]):
        return None
    return Statement(said, "label" if cue_type else "prose", found.start(), found[0])


def _field(text: str) -> str:
    """The value with which `text` opens, in JSON or as Python prints it."""
    value = _FIELD.match(text)
    if not value:
        return ""
    # LaTeX is seldom escaped, and JSON would take the start of \frac or \times for a control character.
    if value[1] and not re.search(r"(?<!\\)\\[bft][a-z]{2}", value[1]):
        with suppress(ValueError):
            return str(json.loads(value[1])).strip()
    return value[1][1:-1] if value[1] else value[2] or value[3] or ""


def sentences(text: str) -> list[str]:
    """A rough split, enough for numbers and letters. Never empty."""
    return [part for part in _SENTENCE_END.split(text) if _CONTENT.search(part)] or [""]


def closes(text: str) -> bool:
    """Whether the first sentence of `text` ends the solution."""
    return len(sentences(_EXPLANATION.split(text)[0])) == 1
