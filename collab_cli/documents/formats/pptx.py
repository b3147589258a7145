"""A PowerPoint presentation. Each slide is read as a small web page, and counts as a page."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from html import escape
from typing import Any

from lxml.etree import _Element as Element
from pptx.package import Package

from collab_cli.documents.formats import office
from collab_cli.documents.formats.html import read_markup
from collab_cli.documents.formats.notation import attribute, formula, local_name, numeral
from collab_cli.documents.limits import MAX_MARKUP_BYTES
from collab_cli.documents.splitting import Text

_TITLES = ("title", "ctrTitle")
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_ON = ("1", "true")


def read_pptx(data: bytes, name: str, warn: Callable[[str], None]) -> Iterator[Text]:
    package: Any = Package.open(office.pack(office.unpack(data, MAX_MARKUP_BYTES)))
    deck = package.main_document_part.presentation
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show", "1") not in _ON:
            warn("its hidden slides are left out")
            continue
        shapes = [one for one in slide.element.find("{*}cSld/{*}spTree") if not _is_off_slide(one, deck)]
        shapes.sort(key=lambda shape: _role(shape) not in _TITLES)
        markup = "".join(_shapes(shapes, slide.part))
        notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
        if notes is not None and notes.text_frame.text.strip():
            markup += f"<p>Speaker notes:</p>{_paragraphs(notes.element)}"
        found = replace(read_markup(markup, name), page=number, line_starts=[])
        if not found.text and slide.element.find(".//{*}pic") is not None:
            warn("some slides hold only pictures, which are not read")
        yield found


def _is_off_slide(shape: Element, deck: Any) -> bool:
    corner, size = shape.find("*/{*}xfrm/{*}off"), shape.find("*/{*}xfrm/{*}ext")
    if corner is None or size is None or not deck.slide_width:
        return False
    left, top = int(corner.get("x")), int(corner.get("y"))
    right, bottom = left + int(size.get("cx")), top + int(size.get("cy"))
    return left > deck.slide_width or top > deck.slide_height or right < 0 or bottom < 0


def _role(shape: Element) -> str | None:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "type")


def _shapes(shapes: Iterable[Element], part: Any) -> Iterator[str]:
    for shape in shapes:
        kind = local_name(shape)
        if attribute(shape.find("*/{*}cNvPr"), "hidden") in _ON or _role(shape) == "sldNum":
            continue
        if kind == "grpSp":
            yield from _shapes(shape, part)
        elif kind == "AlternateContent":
            yield from _shapes(shape[0], part)
        elif kind == "graphicFrame":
            yield from map(_table, shape.iter("{*}tbl"))
            for chart in shape.iter("{*}chart"):
                yield _chart(office.parse(part.related_part(attribute(chart, "id")).blob))
            for diagram in shape.iter("{*}relIds"):
                yield _paragraphs(office.parse(part.related_part(attribute(diagram, "dm")).blob))
        else:
            yield (
                f"<h1>{_paragraphs(shape, tag='span')}</h1>"
                if _role(shape) in _TITLES
                else _paragraphs(shape)
            )


def _paragraphs(shape: Element, tag: str = "p") -> str:
    markup = ""
    counts: dict[int, int] = {}
    for paragraph in shape.iter("{*}p"):
        if not any(text.text for text in paragraph.iter("{*}t")):
            continue
        depth = int(attribute(paragraph.find("{*}pPr"), "lvl") or 0)
        numbered = paragraph.find("{*}pPr/{*}buAutoNum")
        counts = {level: count for level, count in counts.items() if level < depth + (numbered is not None)}
        label = ""
        if numbered is not None:
            counts[depth] = counts.get(depth, 0) + 1
            label = _label(counts[depth] - 1 + int(numbered.get("startAt", 1)), numbered.get("type", ""))
        text = "".join(map(_run, paragraph))
        markup += f"<{tag}>{label}{text}</{tag}> " if text else ""
    return markup


def _label(number: int, scheme: str) -> str:
    written = numeral(number, _NUMERALS.get(scheme[:7], "1"))
    if scheme.endswith("ParenBoth"):
        return f"({written}) "
    return f"{written}) " if scheme.endswith("ParenR") else f"{written}. "


def _run(run: Element) -> str:
    if local_name(run) == "br":
        return "<br>"
    if local_name(run) == "m":
        return escape(formula(run))
    text, look = escape(run.findtext("{*}t") or ""), run.find("{*}rPr")
    if attribute(look, "strike") not in (None, "noStrike"):
        return ""
    height = float((attribute(look, "baseline") or "0").rstrip("%"))
    return f"<sup>{text}</sup>" if height > 0 else f"<sub>{text}</sub>" if height < 0 else text


def _table(table: Element) -> str:
    def cell(one: Element) -> str:
        if one.get("hMerge") in _ON or one.get("vMerge") in _ON:
            return ""
        width, height = int(one.get("gridSpan", 1)), int(one.get("rowSpan", 1))
        return f"<td colspan={width} rowspan={height}>{_paragraphs(one)}</td>"

    rows = ("".join(map(cell, row.iterfind("{*}tc"))) for row in table.iterfind("{*}tr"))
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _chart(chart: Element) -> str:
    """Its titles, and its figures as a table with a column for each series."""
    series = list(chart.iter("{*}ser"))
    rows: dict[int, list[str]] = {-1: ["", *(one.findtext("{*}tx//{*}v") or "" for one in series)]}
    for column, one in enumerate(series, 1):
        for place, paths in ((0, ("cat", "xVal")), (column, ("val", "yVal"))):
            for point in (point for path in paths for point in one.iterfind(f"{{*}}{path}//{{*}}pt")):
                row = rows.setdefault(int(point.get("idx")), [""] * (len(series) + 1))
                row[place] = row[place] or point.findtext("{*}v") or ""
    lines = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for _, row in sorted(rows.items()))
    return f"{_paragraphs(chart)}<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
