"""Where the sentences of a text start and end."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sentencex import get_sentence_boundaries

from collab_cli.stored import well_formed

Span = tuple[int, int]

_SPACE = re.compile(r"[^\S ]")
_LINE = re.compile(r"[^\n]+")
PARAGRAPH = re.compile(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*")
_ITEM = re.compile(r"[\s>]*(?:(?:[-*+–]|\(?(?:\d{1,3}|[a-z])[.)])\s|[•◦▪‣●・])\s*")
_STANDS_ALONE = re.compile(r"\s*(?:#{1,6}\s|\||```|~~~|[-=_*]{3,}\s*$|\S[^\t|]*(?:\t| \| ))")
# Two lines in a row that open with "Name:" or with a time are entries, as in a form or a log.
_ENTRY = re.compile(
    r"\s*(?:[*_]{0,2}\w[\w '-]{0,24}[*_]{0,2}(?::[*_]*\s|：| = )|.{0,12}\d\d[:-]\d\d[:-]\d\d)"
)
_PUNCTUATED = re.compile(r"(?<!\s)[.!?][\"'”’)\]*_]*(?:\s|$)|[。！？।]|[:：]\s*$")
# Many languages write "the 18th" so. Where it did end a sentence, a quote is merely longer.
_ORDINAL, _ORDINAL_REACH = re.compile(r"(?<![\w.,:/-])\d\d?\.\s+$"), 8
_LONGEST_ROW = 400
_NARROWEST_WRAP = 40


def sentence_spans(text: str, rows: Sequence[Span] = ()) -> list[Span]:
    """Inside `rows`, which are code and tables, each line counts as a sentence."""
    spans: list[Span] = []
    done = 0
    for start, end in [*rows, (len(text), len(text))]:
        for paragraph in PARAGRAPH.finditer(text, done, start):
            for run in _unwrapped(text, *paragraph.span()):
                spans += _sentences(text, *run)
        for line in _LINE.finditer(text, start, end):
            spans += _sentences(text, *line.span()) if len(line[0]) > _LONGEST_ROW else [line.span()]
        done = end
    return [trimmed(text, start, end) for start, end in spans if text[start:end].strip()]


def trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())


def _unwrapped(text: str, start: int, end: int) -> Iterator[Span]:
    """The runs of a paragraph's lines that belong together. Without a full stop, it is not prose."""
    is_prose = _PUNCTUATED.search(text, start, end)
    lines = text[start:end].split("\n")
    width = max(map(_width, lines))
    position = start
    for line, following in pairwise(lines):
        position += len(line) + 1
        if not (is_prose and _wraps(line, following, width)):
            yield start, position - 1
            start = position
    yield start, end


def _wraps(line: str, following: str, width: int) -> bool:
    """Whether the line was broken only because it was full."""
    if _STANDS_ALONE.match(line) or _STANDS_ALONE.match(following) or _ITEM.match(following):
        return False
    if _ENTRY.match(line) and _ENTRY.match(following):
        return False
    word = (following.lstrip("> \t").split() or [""])[0][:20]
    if word[:1].islower() or line.rstrip().endswith((",", "，", "、")):
        return True
    return _width(line) + len(word) >= max(_NARROWEST_WRAP, 0.8 * width)


def is_full_line(line: str) -> bool:
    """Whether it is long enough to have been broken for lack of room."""
    return _width(line) >= _NARROWEST_WRAP


def _width(line: str) -> int:
    """Chinese and Japanese characters take three bytes and two columns."""
    return (len(line) + len(line.encode(errors="replace"))) // 2


def _sentences(text: str, start: int, end: int) -> list[Span]:
    if end - start <= _LONGEST_ROW and _STANDS_ALONE.match(text, start, end):
        return [(start, end)]
    # The "1." of a list item is no sentence.
    marker = _ITEM.match(text, start, end)
    body = marker.end() if marker else start
    starts = (body + offset for offset in _later_starts(text[body:end]))
    cuts = [cut for cut in starts if not _ORDINAL.search(text, max(body, cut - _ORDINAL_REACH), cut)]
    return list(pairwise([start, *cuts, end]))


def _later_starts(prose: str) -> list[int]:
    """The splitter takes every space for one byte, and panics on a wider one."""
    try:
        found = get_sentence_boundaries("en", well_formed(_SPACE.sub(" ", prose)))
    except BaseException as error:
        # A panic in Rust is no Exception, and has no class to import. The text then stays in one piece.
        if type(error).__name__ != "PanicException":
            raise
        return []
    return [sentence["start_index"] for sentence in found[1:]]
