"""Find where an output states its answer, whatever the kind of question."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

WINDOW = 400
"""Characters read at each statement. With the cap on statements, this keeps extraction linear."""
_MOST = 40

_HEDGE = r"(?:therefore|thus|then|hence|also|actually|clearly|probably|definitely|likely|most\ likely|donc)"
_IS = rf"(?:,?\ {_HEDGE},?)?\ (?:is|are|was|(?:would|should|must|will|has\ to|seems\ to|appears\ to)\ be)\b"
_BEST = r"(?:correct|right|best|final|true|likely|appropriate|accurate|suitable|closest)"
_STATEMENT = re.compile(
    rf"""
    (?P<box> \\(?:boxed|fbox)\ ?\{{ )
  | (?P<tag> <answer> )
  | (?P<hashes> (?<!\#)\#{{4}}(?!\#) )
  | (?P<before> \b(?:is|est)\ (?:the\ |la\ )?(?:most\ |only\ )?
        (?: (?:{_BEST}\ )?answer | {_BEST}\ (?:option|choice|one) | correcte? | bonne\ réponse )
        (?=[*_]{{0,3}}(?:[.,!;\n]|$|\ (?:because|since|as|here|to)\b)) | が(?:正解|答え) )
  | (?P<correction> \b(?:wait|actually|no|sorry|oops|correction|mistake|wrong|non|pardon)\b[^\n\d]{{0,30}}?
        \b(?:it's|it’s|it\ is|(?:it|that)\ (?:should|must)\ be|I\ meant?|make\ that|c['’]est)\b )
  | (?: \banswers?(?:\ (?:choice|option|letter))? | \b{_BEST}\ (?:option|choice|letter|response|result) )
        (?: [*_"']{{0,3}} (?: \ ?[:：=] | \ [-–—](?=\ ) )
          | (?:\ (?:to|for|of|here|among|from)\b[^\n.:]{{0,200}}?)?? [*_]{{0,3}} {_IS} (?!n['’]t) )
  | (?:^|(?<=[#*]\ )|(?<=\*\*)) (?:final\ )?answer [*_]{{0,3}}\ {{0,3}}$
  | \bI(?:'d|'ll|\ would|\ will)?\ (?:choose|pick|select|go\ with)\b(?=\ [*(]{{0,3}}(?:option|(?-i:[A-Z])\b))
  | \bréponse(?:\ (?:finale|correcte|exacte))?[*_]{{0,3}}(?:\s?:|\ (?:est|serait)\b)
  | (?:答え|解答|回答|正解|答案|答)[*]{{0,2}}\ ?(?:は、?|[:：]|是)
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|suppose|assume|assuming|si|wrong|incorrect|tempting|mauvaise|your|each|"
    r"previous|earlier|this|sure)(?: that)?(?: the| my| la)?(?: correct| final)? \**$|不$",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(rf"(?:[\s:：,、]|[*_]{{1,3}}(?=[\s:：])|\\\[|\$\$|```\w*\n|{_HEDGE}\b)*", re.VERBOSE)


class Statement(NamedTuple):
    text: str
    form: Literal["prose", "enclosed", "hashes", "before", "correction"]
    """`enclosed` is all answer, as in a box. `before` is the X of "X is correct"."""


def statements(text: str) -> Iterator[Statement]:
    """What each statement says, the last first, since a model that corrects itself means the last."""
    for found in reversed(deque(_STATEMENT.finditer(text), _MOST)):
        before = text[max(found.start() - WINDOW, 0) : found.start()]
        after = text[found.end() : found.end() + WINDOW]
        if found["box"]:
            yield Statement(_braced(after), "enclosed")
        elif found["tag"]:
            yield Statement(after.partition("</")[0], "enclosed")
        elif found["hashes"]:
            yield Statement(after, "hashes")
        elif found["before"]:
            yield Statement(before.rpartition("\n")[2], "before")
        elif not _SUPPOSED.search(before[-40:]):
            yield Statement(_LEAD_IN.sub("", after, count=1), "correction" if found["correction"] else "prose")


def _braced(text: str) -> str:
    """What stands before the brace that closes the box; nothing if the box was cut off."""
    depth = 1
    for index, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return text[:index]
    return ""
