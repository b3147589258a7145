"""Markdown stays as it was typed. The parser only says where its headings, code and tables are."""

import re
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt

from collab_cli.documents.formats.plain import decode
from collab_cli.documents.sentences import trimmed
from collab_cli.documents.splitting import Heading, Table, Text

_FRONT_MATTER = re.compile(r"---\n(?=[\w-]+:)(?:.*\n){1,100}?---\n")
_ROWS = ("fence", "code_block", "table_open")
# The parser needs about a hundred bytes for each that it reads, so it sees a window at a time.
_WINDOW = 500_000

_parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])


def read_markdown(data: bytes, name: str) -> Text:
    found = Text(name, decode(data), line=1)
    start = 0
    if front_matter := _FRONT_MATTER.match(found.text):
        found.rows.append(front_matter.span())
        start = front_matter.end()
    while start < len(found.text):
        start = _mark_window(found, start)
    return found


def _mark_window(found: Text, start: int) -> int:
    """Adds the headings and rows of a window to `found`, and returns where the next window starts."""
    window = found.text[start : start + _WINDOW]
    stop = start + len(window)
    offsets = list(accumulate((len(line) + 1 for line in window.split("\n")), initial=start))
    tokens = _parser.parse(window)
    if stop < len(found.text):
        # The last block may go on beyond the window, so it is left for the next.
        last = max((token.map[0] for token in tokens if token.map and token.level == 0), default=0)
        stop = offsets[last] if last else stop
    for token, following in pairwise([*tokens, *tokens[-1:]]):
        if token.map and offsets[token.map[0]] < stop:
            span = offsets[token.map[0]], min(offsets[token.map[1]], stop)
            if token.type in _ROWS:
                found.rows.append(span)
            if token.type == "table_open":
                header = found.text[span[0] : offsets[token.map[0] + 1]]
                found.tables.append(Table(*trimmed(found.text, *span), header))
            if token.type == "heading_open" and token.level == 0:
                found.headings.append(Heading(*span, int(token.tag[1]), following.content))
    return stop
