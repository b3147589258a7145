"""Find where an output states its answer, whatever the kind of question."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

WINDOW = 600
"""Characters read at each statement. With the cap on statements, this keeps extraction linear."""
_MOST = 40

REASON = (
    r",? (?:because|since|as (?:it|this|they|he|she)|parce que|car (?:il|elle|c'est|l[ea]))\b"
    r"|, (?:which|as|car)\b"
)
"""Where an answer ends and its grounds begin."""

_ADVERB = r"""(?:therefore|thus|then|hence|still|indeed|actually|clearly|probably|definitely|obviously|simply
    |(?:most\ )?likely|of\ course|in\ fact|donc|alors)"""
_IS = rf"(?:,?\ {_ADVERB},?)?\ (?:is|are|(?:would|should|must|will|(?:has|seems|appears)\ to)\ be)\b"
_ABOUT = r"(?:\ (?:to|for|here|among|from|based\ on)\b(?!\ (?:\w+\ ){0,2}(?:part|step)\b)[^\n.:]{0,120}?)??"
_BEST = r"(?:correct|right|best|final|likely|appropriate|accurate|suitable|closest)"
_END = r"(?=[*_]{0,3}(?:[.,!;]|\ ?$|\ (?:because|since|as|here|to)\b))"
_PAUSE = r"(?:[,.:;!—\ ]|-(?!\d)){1,3}+"
_FLAGS = re.VERBOSE | re.IGNORECASE | re.MULTILINE

_STATEMENT = re.compile(
    rf"""
    (?P<box> \\(?:boxed|fbox)\ ?\{{ )
  | (?P<tag> <answer> )
  | (?P<hashes> \#(?<!\#\#)\#\#\#(?!\#) )
  | (?P<correction> [.!?,…—\n]\ ?
        (?: (?:(?:oh|hmm|but|no),?\ )?
            (?:wait|actually|no|sorry|oops|correction|my\ mistake|non|pardon)\b {_PAUSE}
        ){{1,3}}+
        (?: (?:that(?:['’]s|\ is)\ (?:wrong|not\ right|incorrect)
              | I\ (?:made\ a\ mistake|slipped|was\ wrong|mis\w{{1,12}}))
            {_PAUSE} )?
        (?: (?:it['’]s|it\ is|(?:it|that)\ (?:should|must)\ be|I\ meant?|make\ that|c['’]est)\b
          | (?=[*($-]{{0,3}}(?:\d|(?-i:[A-Z])\b)) ) )
  | \b(?:
        (?P<before> (?:is|est)\ (?-i:(?:the|my|la)\ (?:{_BEST}\ |bonne\ )?(?:answer|réponse)) {_END} )
      | (?: final\ answer | réponse\ finale ) [*_"']{{0,3}} (?:\ ?[:：=]|\ ?$)
      | (?P<label> (?:answer|réponse(?:\ correcte)?) (?:[*_"']{{1,3}}|</\w{{1,6}}>|\}})?
            (?:\ ?[:：=]|\ [-–—](?=\ ))
          | (?:^|(?<=^\*\*)|(?<=\#\ )) answer (?=[*_\ ]{{0,3}}\n) )
      | (?: answer(?:\ (?:choice|option|letter))? | final\ result ) [*_]{{0,3}} {_ABOUT} {_IS}
      | réponse(?:\ (?:finale|correcte|exacte))? [*_]{{0,3}} \ (?:est|serait)\b )
  | (?P<ahead> が(?:正解|答え)(?=です|だ|。|$) )
  | (?:答え?|正解|答案) \*{{0,2}}\ ?(?:は|[:：]|是)
    """,
    _FLAGS,
)
_PREFERENCE = re.compile(
    rf"""\b(?:
        (?P<before> (?:is|est)\ (?:the\ )?(?:most\ |only\ )?{_BEST}e?
            (?:\ (?:option|choice|one|answer|statement))? {_END} )
      | (?: {_BEST}\ (?:option|choice|letter|response|statement|one) | my\ choice )
        [*_]{{0,3}} (?:\ ?:|{_ABOUT}{_IS})
      | (?:I|we)(?:['’](?:d|ll)|\ would|\ will)?\ (?:choose|pick|select|go\ with)\b )
    """,
    _FLAGS,
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|suppose|assume|assuming|si|wrong|incorrect|tempting|mauvaise|each|previous|"
    r"(?:(?:do|does|did)n['’]t|not) (?:think|believe|mean)|(?:might|may|could) (?:think|say))"
    r"(?: that)?(?: the| my| la)?(?: correct| final)? \**$|不$",
    re.IGNORECASE,
)
# A colon after a space and right before a word belongs to the answer, as in "the answer is :wq".
_LEAD_IN = re.compile(
    rf"(?:[\s：,、}}]|(?<!\s):|:(?![^\s*_])"
    rf"|[*_]{{1,3}}(?=[\s：]|:(?![^\s*_]))|(?<![\s*_])[*_]{{1,3}}(?=:)|</\w+>|\\\[|\$\$|```\w*\n"
    rf"|\.\.\.|…|(?<=\n)[-*>]\ |{_ADVERB}\b)*",
    re.VERBOSE,
)

Form = Literal["prose", "label", "enclosed", "hashes", "before", "correction"]


class Statement(NamedTuple):
    """What is said to be the answer, with whatever follows it.

    prose: "the answer is X". label: "Answer: X", which may also head a whole worked solution.
    enclosed: a box or tag. hashes: "#### X", which may also be a heading. before: "X is the answer".
    correction: "No, wait, it's X".
    """

    text: str
    form: Form


def statements(text: str) -> Iterator[Statement]:
    """The last first, since a model that corrects itself means the last."""
    return _found(_STATEMENT, text)


def preferences(text: str) -> Iterator[Statement]:
    """Weaker statements that only a choice question has: "B is correct", "I pick B"."""
    return _found(_PREFERENCE, text)


def _found(pattern: re.Pattern[str], text: str) -> Iterator[Statement]:
    for found in reversed(deque(pattern.finditer(text), _MOST)):
        before = text[max(found.start() - WINDOW, 0) : found.start()]
        after = text[found.end() : found.end() + WINDOW]
        said = _LEAD_IN.sub("", after, count=1)
        match found.lastgroup:
            case "box":
                yield Statement(_braced(after), "enclosed")
            case "tag" if "</" in after:
                yield Statement(after.partition("</")[0].strip(), "enclosed")
            case "hashes":
                yield Statement(after.lstrip(" "), "hashes")
            case "before" | "ahead":
                yield Statement(before.rpartition("\n")[2], "before")
            case "correction":
                yield Statement(said, "correction")
            case "label" | None if not _SUPPOSED.search(before[-50:]):
                yield Statement(said, "label" if found.lastgroup else "prose")


def _braced(text: str) -> str:
    """What stands before the brace that closes the box; nothing if the box was cut off."""
    depth = 1
    for index, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return text[:index].strip()
    return ""


def sentences(text: str) -> list[str]:
    """A rough split, enough for numbers and letters. Never empty."""
    return [
        part for part in re.split(r"(?<=[.!?]) |(?<=。)|\n", text) if re.search(r"[\w\ue000-\ue1ff]", part)
    ] or [""]


def closes(text: str) -> bool:
    """Whether the first sentence of `text` ends the solution."""
    return len(sentences(re.split(r"(?i)\n\W{0,5}(?:explanation|reason|explication)", text)[0])) == 1
