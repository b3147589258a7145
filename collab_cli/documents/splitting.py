"""A document's text as passages of 100 to 150 words, which end with a sentence and keep to a section."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from semantic_text_splitter import TextSplitter

from collab_cli.documents.passage import TITLE_SEPARATOR, Passage
from collab_cli.documents.sentences import PARAGRAPH, Span, sentence_spans, trimmed

# Sizes are in bytes of UTF-8, which follow the number of tokens across scripts better than characters do.
_PASSAGE_BYTES = 900
_SCRAP_BYTES = 200
_RECORD_BYTES = 2000
# The splitter's time grows with the square of a stretch that has no breaks, so it sees a window at a time.
_WINDOW = 12_000
_LONGEST_NAME = 200
_LONGEST_HEADER = 600
_BEFORE_AN_OBJECT = re.compile(r"(?<=\},)(?:\n (?= *\{)| (?=\{))")
_VISIBLE = re.compile(r"\S")


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    name: str


class Table(NamedTuple):
    start: int
    end: int
    header: str


@dataclass(slots=True)
class Text:
    """What a reader found in a file, a page of a PDF or a JSONL record. See Passage for the fields."""

    title: str
    text: str
    line: int | None = None
    page: int | None = None
    headings: list[Heading] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    rows: list[Span] = field(default_factory=list)
    line_starts: list[tuple[int, int]] = field(default_factory=list)
    page_label: str | None = None
    is_record: bool = False
    """Someone has already made this a passage, so it is only split if it is long."""


def split(source: Text, path: str) -> Iterator[Passage]:
    text, line, counted = source.text, source.line, 0
    for names, section in _sections(source):
        for start, end in _pieces(source, *section):
            line_starts = _line_starts(source.line_starts, start, end)
            if line_starts:
                line = line_starts[0][1]
            elif line is not None:
                line += text.count("\n", counted, start)
                counted = start
            rows = _rows(source.rows, start, end)
            title = _title(source.title, names, _header_above(source.tables, start))
            yield Passage(
                path, title, text[start:end], line, source.page, 0.0, rows, line_starts, source.page_label
            )


def _sections(source: Text) -> Iterator[tuple[list[str], Span]]:
    """Each with the headings above it. A heading with nothing below it stays in the next section's text."""
    trail: list[Heading] = []
    start = body = 0
    for heading in source.headings:
        if _VISIBLE.search(source.text, body, heading.start):
            yield [above.name for above in trail], (start, heading.start)
            start = heading.start
        trail = [*(above for above in trail if above.level < heading.level), heading]
        body = heading.end
    yield [above.name for above in trail], (start, len(source.text))


def _header_above(tables: list[Table], start: int) -> str:
    """Rows mean little without their header, so a passage that starts inside a table has it in its title."""
    index = bisect_left(tables, start, key=itemgetter(0)) - 1
    return tables[index].header if index >= 0 and start < tables[index].end else ""


def _title(document: str, headings: list[str], header: str) -> str:
    names = [*document.split(TITLE_SEPARATOR), *headings]
    parts = [*(name[:_LONGEST_NAME] for name in names), header[:_LONGEST_HEADER]]
    return TITLE_SEPARATOR.join(dict.fromkeys(" ".join(part.split()) for part in parts if part.strip()))


def _pieces(source: Text, start: int, end: int) -> list[Span]:
    text = source.text
    whole = _RECORD_BYTES if source.is_record else _PASSAGE_BYTES
    if end - start <= whole and _size(text[start:end]) <= whole:
        return [trimmed(text, start, end)] if _VISIBLE.search(text, start, end) else []
    pieces: list[Span] = []
    for first, last in _chunks(source, start, end):
        if pieces and _belong_together(text, pieces[-1], (first, last)):
            first = pieces.pop()[0]
        pieces.append((first, last))
    return pieces


def _belong_together(text: str, before: Span, after: Span) -> bool:
    """A scrap, such as a heading or a paragraph's last words, is no use alone."""
    scrap = any(
        end - start < _SCRAP_BYTES and _size(text[start:end]) < _SCRAP_BYTES for start, end in (before, after)
    )
    return scrap and _size(text[before[0] : after[1]]) <= _PASSAGE_BYTES + _SCRAP_BYTES


def _chunks(source: Text, start: int, end: int) -> Iterator[Span]:
    while start < end:
        stop = min(start + _WINDOW, end)
        window = source.text[start:stop]
        capacity = _PASSAGE_BYTES * len(window) // _size(window)
        outline = _outline(window, _rows(source.rows, start, stop), capacity)
        found = TextSplitter(capacity).chunk_indices(outline)
        chunks = [(start + offset, start + offset + len(chunk)) for offset, chunk in found]
        # The window may have cut its last chunk short, so the next window starts with that one.
        if stop < end and chunks and chunks[-1][0] > start:
            stop = chunks.pop()[0]
        yield from (trimmed(source.text, *chunk) for chunk in chunks if _VISIBLE.search(source.text, *chunk))
        start = stop


def _outline(text: str, rows: tuple[Span, ...], capacity: int) -> str:
    """A copy of the same length, in which paragraphs too long for a passage break lines only after sentences.

    The splitter prefers to cut at line breaks, which in wrapped prose fall in mid-sentence.
    """

    def reflowed(paragraph: re.Match[str]) -> str:
        prose = paragraph[0]
        if len(prose) <= capacity:
            return prose
        lines, done = [], 0
        for start, end in sentence_spans(prose, _rows(rows, *paragraph.span())):
            gap = "\n".ljust(start - done) if start > done else ""
            lines += [gap, prose[start:end].replace("\n", " ")]
            done = end
        return "".join(lines).ljust(len(prose))

    # An object in a list of JSON stays whole if it fits.
    return _BEFORE_AN_OBJECT.sub(lambda gap: "\n" * len(gap[0]), PARAGRAPH.sub(reflowed, text))


def _size(text: str) -> int:
    return len(text.encode())


def _rows(rows: list[Span] | tuple[Span, ...], start: int, end: int) -> tuple[Span, ...]:
    """Those between `start` and `end`, counted from `start`."""
    inside = rows[bisect_right(rows, start, key=itemgetter(1)) : bisect_left(rows, end, key=itemgetter(0))]
    return tuple((max(first, start) - start, min(last, end) - start) for first, last in inside)


def _line_starts(marks: list[tuple[int, int]], start: int, end: int) -> tuple[tuple[int, int], ...]:
    first = max(bisect_right(marks, start, key=itemgetter(0)) - 1, 0)
    inside = marks[first : bisect_left(marks, end, key=itemgetter(0))]
    return tuple((max(offset - start, 0), line) for offset, line in inside)
