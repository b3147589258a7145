"""A Word document, read as the HTML that mammoth makes of it.

Mammoth keeps hidden text and drops numbering, equations and some fields, so these are first written out.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import mammoth
from lxml import etree
from lxml.etree import _Element as Element

from collab_cli.documents.formats import office
from collab_cli.documents.formats.html import read_markup
from collab_cli.documents.formats.notation import attribute, formula, local_name, numeral
from collab_cli.documents.limits import MAX_MARKUP_BYTES
from collab_cli.documents.splitting import Text

_STORY = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_STYLE_MAP = "p[style-name='Title'] => h1:fresh\n" + "".join(
    f"p.Heading{level} => h{level}:fresh\np[style-name='Heading {level}'] => h{level}:fresh\n"
    for level in range(1, 7)
)
_NUMERALS = {
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "decimalZero": "01",
}
_PLACEHOLDER = re.compile(r"%([1-9])")
_SHOWN = ("{*}t", "{*}sym", "{*}noBreakHyphen", "{*}footnoteReference", "{*}endnoteReference")
_LINK_BACK_FROM_A_NOTE = re.compile(r' <a href="#\w+note-ref-\d+">↑</a>')


def read_docx(data: bytes, name: str) -> Text:
    parts = office.unpack(data, MAX_MARKUP_BYTES)
    styles = _Styles(office.parse(parts.get("word/styles.xml", b"<none/>")))
    numbering = _Numbering(office.parse(parts.get("word/numbering.xml", b"<none/>")), styles)
    for part in filter(_STORY.fullmatch, list(parts)):
        story = office.parse(parts[part])
        _write_out(story, styles, numbering)
        parts[part] = etree.tostring(story)
    converted = mammoth.convert_to_html(
        office.pack(parts),
        style_map=_STYLE_MAP,
        convert_image=lambda _: [],
        include_default_style_map=False,
        include_embedded_style_map=False,
    )
    return replace(read_markup(_LINK_BACK_FROM_A_NOTE.sub("", converted.value), name), line_starts=[])


class _Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}

    def lineage(self, name: str | None) -> Iterator[Element]:
        """The style, and those that it is based on."""
        seen: set[str | None] = {None}
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = attribute(self._styles[name].find("{*}basedOn"))

    def of(self, element: Element) -> list[Element]:
        """What formats a paragraph or a run, the strongest first."""
        kind = local_name(element)
        return [element, *self.lineage(attribute(element.find(f"{{*}}{kind}Pr/{{*}}{kind}Style")))]


def _setting(formats: list[Element], path: str) -> Element | None:
    steps = "/".join(f"{{*}}{step}" for step in path.split("/"))
    return next((found for one in formats for found in one.iterfind(steps)), None)


def _is_on(formats: list[Element], path: str) -> bool:
    found = _setting(formats, path)
    return found is not None and attribute(found) not in ("0", "false", "off")


class _Numbering:
    """Counts the paragraphs of each list, as Word does when it shows them."""

    def __init__(self, root: Element, styles: _Styles) -> None:
        self._styles = styles
        self._lists = {attribute(one, "numId"): one for one in root.iterfind("{*}num")}
        self._schemes = {attribute(one, "abstractNumId"): one for one in root.iterfind("{*}abstractNum")}
        self._counts: dict[Element, dict[int, int]] = {}
        self._restarted: set[Element] = set()

    def next_label(self, formats: list[Element]) -> str:
        """Such as "2.1" or "(b)", for the paragraph with these formats."""
        own = self._lists.get(attribute(_setting(formats, "pPr/numPr/numId")) or "0")
        scheme = None if own is None else self._scheme(own)
        if own is None or scheme is None:
            return ""
        levels = {_level(one): one for one in (*scheme.iterfind("{*}lvl"), *own.iterfind("*/{*}lvl"))}
        depth = int(attribute(_setting(formats, "pPr/numPr/ilvl")) or _styled_level(formats, levels))
        if depth not in levels:
            return ""
        counts = self._count(own, scheme, levels, depth)
        sign = attribute(levels[depth].find("{*}lvlText")) or ""
        if attribute(levels[depth].find("{*}numFmt")) == "bullet":
            return sign if sign in ("☐", "☑", "☒") else ""

        def written(placeholder: re.Match[str]) -> str:
            shown = int(placeholder[1]) - 1
            level = levels.get(shown, levels[depth])
            style = "" if _is_on([levels[depth]], "isLgl") else attribute(level.find("{*}numFmt")) or ""
            return (
                ""
                if style == "none"
                else numeral(counts.get(shown, _start(level)), _NUMERALS.get(style, "1"))
            )

        return _PLACEHOLDER.sub(written, sign)

    def _scheme(self, own: Element) -> Element | None:
        scheme = self._schemes.get(attribute(own.find("{*}abstractNumId")))
        link = None if scheme is None else attribute(scheme.find("{*}numStyleLink"))
        linked = (one for one in self._schemes.values() if attribute(one.find("{*}styleLink")) == link)
        return next(linked, scheme) if link else scheme

    def _count(self, own: Element, scheme: Element, levels: dict[int, Element], depth: int) -> dict[int, int]:
        """Lists of one scheme count on together, unless one says where it starts."""
        counts = self._counts.setdefault(scheme, {})
        counts[depth] = counts[depth] + 1 if depth in counts else _start(levels[depth])
        for restart in own.iterfind("*/{*}startOverride"):
            if _level(restart.getparent()) == depth and restart not in self._restarted:
                self._restarted.add(restart)
                counts[depth] = int(attribute(restart) or 1)
        for other, level in levels.items():
            if other < depth:
                counts.setdefault(other, _start(level))
            elif other > depth and attribute(level.find("{*}lvlRestart")) != "0":
                counts.pop(other, None)
        return counts


def _level(element: Element) -> int:
    return int(attribute(element, "ilvl") or 0)


def _start(level: Element) -> int:
    return int(attribute(level.find("{*}start")) or 1)


def _styled_level(formats: list[Element], levels: dict[int, Element]) -> int:
    by_style = {attribute(level.find("{*}pStyle")): depth for depth, level in levels.items()}
    names = (attribute(style, "styleId") for style in formats[1:])
    return next((by_style[name] for name in names if name in by_style), 0)


def _write_out(story: Element, styles: _Styles, numbering: _Numbering) -> None:
    word = f"{{{etree.QName(story).namespace}}}"

    def run(text: str) -> Element:
        made = etree.Element(f"{word}r")
        etree.SubElement(made, f"{word}t").text = text
        return made

    # A text box is stored twice, and mammoth reads the second copy.
    for choice in story.findall(".//{*}Choice"):
        choice.clear()
    etree.strip_tags(story, f"{word}fldSimple", f"{word}dir", f"{word}bdo")
    for equation in (*story.findall(".//{*}oMathPara"), *story.findall(".//{*}oMath")):
        equation.getparent().replace(equation, run(formula(equation)))
    for menu in story.findall(".//{*}ddList"):
        place = int(attribute(_setting([menu], "result")) or attribute(_setting([menu], "default")) or 0)
        for entry in menu.findall("{*}listEntry")[place : place + 1]:
            next(menu.iterancestors(f"{word}r")).addprevious(run(attribute(entry) or ""))
    for line_break in story.iter(f"{word}br", f"{word}cr", f"{word}ptab"):
        line_break.tag = f"{word}br"
        line_break.attrib.clear()
    for gap in story.findall(".//{*}trPr/{*}gridBefore"):
        for _ in range(min(int(attribute(gap) or 0), 63)):
            gap.getparent().addnext(etree.Element(f"{word}tc"))
    for paragraph in list(story.iter(f"{word}p")):
        formats = styles.of(paragraph)
        for one in list(paragraph.iter(f"{word}r")):
            if _is_unseen(styles.of(one) + formats[1:], paragraph):
                etree.strip_elements(one, *_SHOWN)
        is_gone = _is_on([paragraph], "pPr/rPr/del") or _is_on([paragraph], "pPr/rPr/moveFrom")
        label = "" if is_gone or _is_on([paragraph], "pPr/rPr/vanish") else numbering.next_label(formats)
        if label and any(text.text for text in paragraph.iter(f"{word}t")):
            paragraph.insert(0, run(f"{label} "))


def _is_unseen(formats: list[Element], paragraph: Element) -> bool:
    if any(_is_on(formats, f"rPr/{name}") for name in ("vanish", "strike", "dstrike")):
        return True
    if attribute(_setting(formats[:1], "rPr/color")) != "FFFFFF":
        return False
    # White text is seen only on something else.
    grounds = ("rPr/shd", "rPr/highlight", "pPr/shd")
    is_shaded = any(_setting([paragraph, *formats], ground) is not None for ground in grounds)
    body = paragraph.getparent()
    is_on_paper = local_name(body) == "body" and body.getparent().find("{*}background") is None
    return is_on_paper and not is_shaded and paragraph.find(".//{*}anchor") is None
