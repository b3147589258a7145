"""The visible text of a web page, with its headings and the source line of each piece."""

import re
from collections.abc import Sequence
from itertools import chain

from lxml import etree

from collab_cli.documents.formats.plain import decode
from collab_cli.documents.limits import MAX_MARKUP_BYTES, Unreadable, check_size
from collab_cli.documents.sentences import Span
from collab_cli.documents.splitting import Heading, Table, Text

_UNSEEN = {"title", "script", "style", "template", "noscript", "svg", "nav", "iframe", "select"}
_EVENTS = ("start", "end", "comment", "pi")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = """
    address article aside blockquote body caption dd details div dl dt fieldset figcaption figure footer form
    header hr li main ol p pre section summary table tr ul
"""
# The stronger of two gaps that meet is the one that is written.
_GAPS = ("", " ", "\t", "\n", "\n\n")
_GAP_AROUND = dict.fromkeys([*_BLOCKS.split(), *_HEADINGS, "br"], "\n\n") | {
    "tr": "\n",
    "td": "\t",
    "th": "\t",
}
_SPACED_END_TAG = re.compile(rb"(</\w++)(\s++)>")
_DECLARES_ENCODING = re.compile(rb"\A(?:\xff\xfe|\xfe\xff)|<meta[^>]*charset\s*=\s*[\"']?(?!utf-?8)\w", re.I)


def read_html(data: bytes, name: str) -> Text:
    check_size(len(data), MAX_MARKUP_BYTES, "HTML")
    if _DECLARES_ENCODING.search(data[:2048]):
        return _read(data, None, name)
    return read_markup(decode(data), name)


def read_markup(markup: str, name: str) -> Text:
    return _read(markup.encode(), "utf-8", name)


def _read(data: bytes, encoding: str | None, name: str) -> Text:
    # The parser drops line breaks inside end tags, so they move to a comment, where they can be counted.
    data = _SPACED_END_TAG.sub(rb"\1><!--\2-->", data)
    parser = etree.HTMLParser(encoding=encoding, huge_tree=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.LxmlError as error:
        raise Unreadable("not readable as HTML; save it again as UTF-8") from error
    if parser.error_log.filter_types([etree.ErrorTypes.ERR_RESOURCE_LIMIT]):
        raise Unreadable("its tags are nested too deeply; save it as text or PDF")
    if root is None:
        return Text(name, "")
    page = _Page(Text((root.findtext("head/title") or "").strip() or name, ""))
    # Browsers also show what follows </html>, which the parser puts beside the root.
    walks = (etree.iterwalk(top, _EVENTS) for top in (root, *root.itersiblings("*")))
    for event, element in chain.from_iterable(walks):
        if event == "start":
            page.enter(element)
        elif event == "end":
            page.leave(element)
        else:
            page.pass_over(element)
    return page.finished()


class _Page:
    """Gathers the text during a walk through the tree."""

    def __init__(self, found: Text) -> None:
        self.found = found
        self.pieces: list[str] = []
        self.length = 0
        self.gap = ""
        self.line = 1
        self.hidden = self.preformatted = self.in_cell = 0
        self.starts: list[tuple[int, int]] = []
        """For each open element, the length of the text and the number of pieces before it."""

    def enter(self, element: etree._Element) -> None:
        self.line = max(self.line, element.sourceline or 0)
        self._separate(element.tag)
        self._count(element, 1)
        self.starts.append((self.length, len(self.pieces)))
        self._write(element.text)

    def leave(self, element: etree._Element) -> None:
        start, first_piece = self.starts.pop()
        if self.length > start:
            self._mark(element.tag, start, first_piece)
        self._count(element, -1)
        self._separate(element.tag)
        self._write(element.tail)

    def pass_over(self, comment: etree._Element) -> None:
        self.line += (comment.text or "").count("\n")
        self._write(comment.tail)

    def finished(self) -> Text:
        self.found.text = "".join(self.pieces)
        return self.found

    def _mark(self, tag: str, start: int, first_piece: int) -> None:
        """Notes the element that has just ended. Of two nested ones of a kind, the inner one counts."""
        found = self.found
        if tag in ("pre", "tr") and _is_after(found.rows, start):
            found.rows.append((start, self.length))
        elif tag in _HEADINGS and _is_after(found.headings, start):
            name = "".join(self.pieces[first_piece:]).strip().removesuffix("¶")
            found.headings.append(Heading(start, self.length, int(tag[1]), name))
        elif tag == "table" and _is_after(found.tables, start):
            rows = "".join(self.pieces[first_piece:]).lstrip()
            header = rows.partition("\n")[0].replace("\t", " | ")
            found.tables.append(Table(self.length - len(rows), self.length, header))

    def _count(self, element: etree._Element, step: int) -> None:
        self.hidden += step * (element.tag in _UNSEEN or element.get("hidden") is not None)
        self.preformatted += step * (element.tag == "pre")
        self.in_cell += step * (element.tag in ("td", "th"))

    def _separate(self, tag: str) -> None:
        gap = _GAP_AROUND.get(tag, "")
        # Paragraphs inside cells must not break up their row.
        self._widen(" " if self.in_cell and gap == "\n\n" else gap)

    def _widen(self, gap: str) -> None:
        self.gap = max(self.gap, gap, key=_GAPS.index)

    def _write(self, text: str | None) -> None:
        for number, line in enumerate(text.split("\n") if text else ()):
            if number:
                self.line += 1
                self._widen("\n" if self.preformatted else " ")
            if not self.hidden:
                self._write_line(line)

    def _write_line(self, line: str) -> None:
        words = line if self.preformatted else " ".join(line.split())
        if line[:1].isspace() and not self.preformatted:
            self._widen(" ")
        if not words:
            return
        marks = self.found.line_starts
        if not marks or marks[-1][1] != self.line:
            marks.append((self.length, self.line))
        self.pieces.append(self.gap + words)
        self.length += len(self.pieces[-1])
        self.gap = " " if line[-1].isspace() and not self.preformatted else ""


def _is_after(spans: Sequence[Span | Heading | Table], start: int) -> bool:
    return not spans or spans[-1][1] <= start
