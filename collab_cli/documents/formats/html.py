"""The text that a web page shows, with its headings and the source line of each piece.

Word and PowerPoint files are read as the pages that they convert to.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import webencodings
from lxml import etree
from lxml.etree import _Element as Element

from collab_cli.documents.formats import notation, tables
from collab_cli.documents.formats.plain import decode, decode_as
from collab_cli.documents.formats.styles import Style, is_unseen, styles_of
from collab_cli.documents.limits import MAX_MARKUP_BYTES, Unreadable, check_cells, check_size
from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.documents.sentences import Span
from collab_cli.documents.splitting import Heading, Table, Text

_UNSEEN = {"title", "script", "style", "template", "noscript", "svg", "nav", "iframe", "datalist", "rt", "rp"}
_STRUCK = {"del", "s", "strike"}
_EVENTS = ("start", "end", "comment", "pi")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = """
    address article aside blockquote body caption dd details div dl dt fieldset figcaption figure footer form
    header hr legend li main ol p pre section summary table td th ul
"""
# The stronger of two gaps that meet is the one that is written.
_GAPS = ("", " ", "\n", "\n\n")
_GAP_AROUND = dict.fromkeys([*_BLOCKS.split(), *_HEADINGS, "br"], "\n\n") | {"tr": "\n"}
_LIST_STYLES = {
    **{"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"},
    **{"lower-roman": "i", "upper-roman": "I", "decimal": "1", "none": ""},
}
_LONGEST_CELL = 2000
"""A table with more in one cell lays out a page, and holds no data."""
_WIDEST_CELL = 1000
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SPACED_END_TAG = re.compile(r"(</\w++)(\s++)>")
_DECLARED_ENCODING = re.compile(rb"<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*[\"']?([\w:.-]+)", re.I)


def read_html(data: bytes, name: str, warn: Callable[[str], None]) -> Text:
    check_size(len(data), MAX_MARKUP_BYTES, "HTML")
    declared = _DECLARED_ENCODING.search(data[:8192])
    encoding = webencodings.lookup(declared[1].decode()) if declared else None
    # A declaration that could be read byte by byte is not in UTF-16, whatever it says.
    if (encoding and not encoding.name.startswith("utf-")) or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return read_markup(decode_as(data, encoding.name if encoding else "utf-16", warn), name)
    return read_markup(decode(data), name)


def read_markup(markup: str, name: str) -> Text:
    root = _parse(markup)
    if root is None:
        return Text(name, "")
    title = " ".join((root.findtext("head/title") or "").split())
    styles = styles_of(root)
    _remove_unseen(root, styles)
    _spell_out(root, styles)
    page = _Page(TITLE_SEPARATOR.join(filter(None, [name, title])))
    for table in reversed(list(root.iter("table"))):
        page.headers |= _join_cells(table)
    return page.read(root)


def _parse(markup: str) -> Element | None:
    # The parser drops line breaks inside end tags, so they move to a comment, where they can be counted.
    markup = _SPACED_END_TAG.sub(r"\1><!--\2-->", _CONTROLS.sub(" ", markup))
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    try:
        root = etree.fromstring(markup.encode(errors="replace"), parser)
    except etree.LxmlError as error:
        raise Unreadable("not readable as HTML; save it again as UTF-8") from error
    if parser.error_log.filter_types([etree.ErrorTypes.ERR_RESOURCE_LIMIT]):
        raise Unreadable("its tags are nested too deeply; save it as text or PDF")
    if root is not None:
        # Browsers also show what follows </html>, which the parser puts beside the root.
        root.extend(list(root.itersiblings("*")))
    return root


def _rewrite(element: Element, text: str, tag: str = "span") -> None:
    """Puts `text` in place of its content. A comment keeps its line breaks, so that later lines are right."""
    breaks = etree.tostring(element, with_tail=False).count(b"\n")
    element[:] = []
    element.tag, element.text = tag, _CONTROLS.sub(" ", text).replace("\n", " ")
    element.append(etree.Comment("\n" * breaks))


def _text_of(element: Element) -> str:
    text = element.text or "" if len(element) == 0 else _Page("").read(element).text
    return " ".join(notation.plain_glyphs(text).split())


def _remove_unseen(root: Element, styles: dict[Element, Style]) -> None:
    for element in list(root.iterdescendants("*")):
        hidden = element.get("hidden") not in (None, "until-found") or is_unseen(element, styles)
        if element.tag == "span" and (hidden or element.get("aria-hidden") == "true"):
            # A formula often comes twice: as hidden MathML, and as a drawing that would read as nonsense.
            parent = element.getparent()
            if parent is not None and parent.find("span/math") is not None:
                hidden = element.find("math") is None
        is_closed = element.tag == "dialog" and element.get("open") is None
        if hidden or is_closed or element.tag in _UNSEEN or element.tag in _STRUCK:
            takes_room = element.get("hidden") is None and styles.get(element, {}).get("display") != "none"
            _rewrite(element, "", element.tag if takes_room and element.tag in ("td", "th", "li") else "span")


def _spell_out(root: Element, styles: dict[Element, Style]) -> None:
    """Writes into the tree what a browser shows although it stands in no text."""
    for element in list(root.iter("math", "input", "select", "ol")):
        if element.tag == "ol":
            _number_items(element, styles)
        elif element.tag == "math":
            _rewrite(element, notation.formula(element), "p" if element.get("display") == "block" else "span")
        else:
            _rewrite(element, f" {_value_of(element)} ")
    for element, style in styles.items():
        if element.tag in ("span", "a") and style.get("vertical-align") in ("super", "sub"):
            element.tag = style["vertical-align"][:3]
    for element in reversed(list(root.iter("sup"))):
        text = _text_of(element)
        is_note = text.isalnum() and element.xpath("(.//a | parent::a)[contains(@href, '#')]")
        after = (
            " " if (element.tail or "")[:1].isalnum() or "".join(element.itertext())[-1:].isspace() else ""
        )
        _rewrite(element, (f"[{text}]" if is_note else notation.raised(text)) + after, "sup")


def _value_of(field: Element) -> str:
    if field.tag == "select":
        chosen = field.findall(".//option[@selected]") or field.findall(".//option")[:1]
        return ", ".join(map(_text_of, chosen))
    kind = field.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return notation.UNTICKED if field.get("checked") is None else notation.TICKED
    return "" if kind in ("hidden", "password") else str(field.get("value", ""))


def _number_items(items: Element, styles: dict[Element, Style]) -> None:
    style = _LIST_STYLES.get(styles.get(items, {}).get("list-style", "?"), items.get("type", "1"))
    step = 1 if items.get("reversed") is None else -1
    number = _integer(items, "start", 1 if step > 0 else len(items.findall("li")))
    for item in items.iterfind("li") if style else ():
        number = _integer(item, "value", number)
        first = item
        while not (first.text or "").strip() and len(first) and first[0].tag in ("p", "div", *_HEADINGS):
            first = first[0]
        first.text = f"{notation.numeral(number, style)}. {_CONTROLS.sub(' ', first.text or '')}"
        number += step


def _integer(element: Element, name: str, default: int) -> int:
    with suppress(ValueError):
        return int(element.get(name, ""))
    return default


def _join_cells(table: Element) -> dict[Element, str]:
    """Makes each row one line. Returns the rows that are headers, with their `Row.header`."""
    rows = table.xpath("tr | */tr")
    cells = [[(cell, _text_of(cell)) for cell in row.iterchildren("td", "th")] for row in rows]
    lays_out = table.get("role") == "presentation" or all(len(row) < 2 for row in cells)
    if lays_out or any(len(text) > _LONGEST_CELL for row in cells for _, text in row):
        return {}
    headers = {}
    for element, row in zip(rows, tables.with_headers(_grid(cells)), strict=True):
        _rewrite(element, row.line, "tr")
        headers[element] = row.header
    return headers


def _grid(rows: list[list[tuple[Element, str]]]) -> Iterator[list[str]]:
    """A merged cell's text stands in each place that it covers, unless it is alone in its row."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    count = 0
    for number, row in enumerate(rows):
        column, is_alone = 0, len(row) == 1 and not grid[number]
        for cell, text in row:
            while column in grid[number]:
                column += 1
            width = 1 if is_alone else min(max(_integer(cell, "colspan", 1), 1), _WIDEST_CELL)
            below = grid[number : number + max(_integer(cell, "rowspan", 1) or len(rows), 1)]
            count += width * len(below)
            check_cells(count)
            for places in below:
                places.update(dict.fromkeys(range(column, column + width), tables.repeated(text)))
            grid[number][column] = text
        yield [grid[number].get(column, "") for column in range(max(grid[number], default=-1) + 1)]


class _Page:
    """Gathers the text during a walk through the tree."""

    def __init__(self, title: str) -> None:
        self.found = Text(title, "")
        self.headers: dict[Element, str] = {}
        """Each row of a table of data, with its `Row.header`."""
        self.pieces: list[str] = []
        self.length = 0
        self.gap = ""
        self.line = 1
        self.preformatted = self.lowered = 0
        self.starts: list[tuple[int, int]] = []
        """For each open element, the length of the text and the number of pieces before it."""

    def read(self, top: Element) -> Text:
        for event, element in etree.iterwalk(top, _EVENTS):
            if event == "start":
                self._enter(element)
                continue
            if event == "end":
                self._leave(element)
            else:
                self.line += (element.text or "").count("\n")
            if element is not top:
                self._write(element.tail)
        self.found.text = "".join(self.pieces)
        return self.found

    def _enter(self, element: Element) -> None:
        self.line = max(self.line, element.sourceline or 0)
        self._pass(element, 1)
        self.starts.append((self.length, len(self.pieces)))
        self._write(element.text)

    def _leave(self, element: Element) -> None:
        start, first_piece = self.starts.pop()
        if self.length > start:
            self._mark(element, start, first_piece)
        self._pass(element, -1)

    def _pass(self, element: Element, step: int) -> None:
        self.preformatted += step * (element.tag == "pre")
        self.lowered += step * (element.tag == "sub")
        self._widen(_GAP_AROUND.get(element.tag, ""))

    def _mark(self, element: Element, start: int, first_piece: int) -> None:
        """Notes the element that has just ended. Of two nested ones of a kind, the inner one counts."""
        found, is_row = self.found, element in self.headers
        if (is_row or element.tag == "pre") and _is_after(found.rows, start):
            found.rows.append((start, self.length))
        elif element.tag in _HEADINGS and _is_after(found.headings, start):
            name = "".join(self.pieces[first_piece:]).strip().removesuffix("¶")
            found.headings.append(Heading(start, self.length, int(element.tag[1]), name))
        if is_row and self.headers[element]:
            text = "".join(self.pieces[first_piece:]).lstrip()
            found.tables.append(Table(self.length - len(text), self.length, self.headers[element]))
        elif is_row and found.tables and found.tables[-1].end == start:
            found.tables[-1] = found.tables[-1]._replace(end=self.length)

    def _widen(self, gap: str) -> None:
        self.gap = max(self.gap, gap, key=_GAPS.index)

    def _write(self, text: str | None) -> None:
        for number, line in enumerate(text.split("\n") if text else ()):
            if number:
                self.line += 1
                self._widen("\n" if self.preformatted else " ")
            self._write_line(notation.plain_glyphs(line))

    def _write_line(self, line: str) -> None:
        words = line if self.preformatted else " ".join(line.split())
        if line[:1].isspace() and not self.preformatted:
            self._widen(" ")
        if not words:
            return
        if self.lowered and self.pieces and not self.gap:
            words = notation.lowered(words, self.pieces[-1])
        marks = self.found.line_starts
        if not marks or marks[-1][1] != self.line:
            marks.append((self.length, self.line))
        self.pieces.append(self.gap + words)
        self.length += len(self.pieces[-1])
        self.gap = " " if line[-1].isspace() and not self.preformatted else ""


def _is_after(spans: Sequence[Span | Heading | Table], start: int) -> bool:
    return not spans or spans[-1][1] <= start
