"""Markdown stays as it was typed, except where that would say something other than the page that it makes."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt

from collab_cli.documents.formats.tables import labelled, labels_of
from collab_cli.documents.sentences import trimmed
from collab_cli.documents.splitting import Heading, Table, Text

_FRONT_MATTER = re.compile(r"---\n(?=[\w-]+:)(?:.*\n){1,100}?---\n")
_REACH = 5000
"""How far the end of a comment or a tag is looked for."""
_INLINE = re.compile(
    rf"""(?P<code>\\.|(?<!`)(?P<ticks>`++)(?:(?!\n\n).){{1,{_REACH}}}?(?<!`)(?P=ticks)(?!`))
    | (?<!~)~~(?![~\s])(?:(?!\n\n|~~).){{1,{_REACH}}}+(?<!\s)~~(?!~)
    | <!--(?:(?!<!--).){{0,{_REACH}}}?-->
    | <(?P<tag>del|s|strike|sup|sub|(?:span|div|p)(?=\s[^<>]*(?:hidden|style)))(?:\s[^<>]*)?>
      (?:(?!<(?P=tag)\b).){{0,{_REACH}}}?</(?P=tag)>""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_REPEATS_A_NUMBER = re.compile(r"^([ >]*\d{1,9}[.)] ).*\n(?:(?: .*)?\n){0,20}\1", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_ROWS = ("fence", "code_block", "table_open")
# The parser needs about a hundred bytes for each that it reads, so it sees a window at a time.
_WINDOW = 500_000

_parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])


def read_markdown(text: str, name: str) -> Text:
    found = _parse(text, name)
    shown = "".join(_as_shown(found))
    return found if shown == text else _parse(shown, name)


def _as_shown(typed: Text) -> Iterator[str]:
    """The text in pieces, with every line in its place. Code is left alone."""
    tables = {table.end for table in typed.tables}
    prose, done = "", 0
    for start, end in typed.rows:
        prose += typed.text[done:start]
        block, done = typed.text[start:end], end
        in_comment = prose.rfind("\n<!--") > prose.rfind("-->")
        if in_comment and "-->" in typed.text[start : start + _REACH]:
            prose += block
            continue
        yield _numbered(_inline(prose))
        yield _table(block) if trimmed(typed.text, start, end)[1] in tables else block
        prose = ""
    yield _numbered(_inline(prose + typed.text[done:]))


def _inline(text: str) -> str:
    return _INLINE.sub(_inline_shown, text)


def _inline_shown(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    shown = ""
    if found["tag"]:
        from collab_cli.documents.formats.html import read_markup

        # The character before it is read too, since a subscript depends on it.
        before = "0" if found.string[found.start() - 1 : found.start()].isdigit() else "a"
        shown = " ".join(read_markup(before + found[0], "").text.lstrip()[1:].split())
        if shown and found["tag"].lower() not in ("sup", "sub"):
            return found[0][0] + _inline(found[0][1:])
    return shown + "\n" * found[0].count("\n")


def _numbered(text: str) -> str:
    """A list that is typed as 1. 1. 1. is shown as 1. 2. 3."""
    if not _REPEATS_A_NUMBER.search(text):
        return text
    lines = text.split("\n")
    numbers: list[int] = []
    for token in _parser.parse(text):
        if token.type == "ordered_list_open":
            numbers.append(int(token.attrs.get("start", 1)))
        elif token.type == "ordered_list_close":
            numbers.pop()
        elif token.type == "list_item_open" and token.info and token.map:
            lines[token.map[0]] = lines[token.map[0]].replace(token.info, str(numbers[-1]), 1)
            numbers[-1] += 1
    return "\n".join(lines)


def _table(text: str) -> str:
    header, rule, *lines = map(_inline, text.split("\n"))
    labels = labels_of(_cells(header))
    for number, line in enumerate(lines):
        cells = _cells(line)
        shown = labelled(cells, labels)
        if shown != cells:
            lines[number] = f"{line[: len(line) - len(line.lstrip('> '))]}| {' | '.join(shown)} |"
    return "\n".join([header, rule, *lines])


def _cells(line: str) -> list[str]:
    return [
        cell.strip() for cell in _BAR.split(line.lstrip("> ").rstrip().removeprefix("|").removesuffix("|"))
    ]


def _parse(text: str, name: str) -> Text:
    found = Text(name, text, line=1)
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
