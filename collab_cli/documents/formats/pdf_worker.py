"""A script that takes a PDF on stdin, and prints as JSON what its pages show, or the name of a problem.

PDFium gives each character with its place. What only the places tell is worked out here: which text is
hidden, struck or raised, which letter an accent is on, and where the values of a form stand.
"""

import ctypes
import json
import re
import runpy
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

if TYPE_CHECKING:
    from collab_cli.documents.formats import notation
else:
    # Importing the whole package would take longer than reading most files.
    notation = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("notation.py"))))

_ACCENTS = {"`": "\u0300", "^": "\u0302", "ˆ": "\u0302", "~": "\u0303", "ˉ": "\u0304", "ˇ": "\u030c"} | {
    accent: unicodedata.normalize("NFKD", accent).strip() for accent in "´˜¯˘˙¨˚˝¸˛"
}
_TICK_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WORD = re.compile(r"\S+")
_THICKEST_RULE = 3
"""In points. The other lengths are shares of the size of the font."""
_COLUMN_GAP = 0.8
_LEAST_RISE, _LEAST_DROP = 0.18, 0.08
_MOST_STAMP_CHARACTERS = 200


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top


class _Run(NamedTuple):
    """Characters that were drawn in one go."""

    places: list[int]
    size: float
    baseline: float
    is_level: bool
    drawn: Any


def extract(data: bytes, max_pages: int) -> list[dict[str, Any]] | str:
    try:
        document = pypdfium2.PdfDocument(data)
        if len(document) > max_pages:
            return "long"
        document.init_forms()
        return [_read(document, number) for number in range(len(document))]
    except pypdfium2.PdfiumError as error:
        return "encrypted" if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY) else "damaged"


def _read(document: Any, number: int) -> dict[str, Any]:
    with closing(document[number]) as source:
        page = _Page(source)
        page.remove_hidden()
        page.remove_struck()
        page.join_accents()
        page.mark_scripts()
        page.mark_raised_digits()
        for box, name, value in _filled_in(source, document.formenv):
            page.insert(box, name, value)
        lines = list(page.lines())
        return {"lines": lines, "is_scan": page.is_scan(), "label": document.get_page_label(number)}


class _Page:
    """`text` has an entry for each of PDFium's characters. The steps edit it in place."""

    def __init__(self, page: Any) -> None:
        self._page, self._layer = page, page.get_textpage()
        codes = (
            raw.FPDFText_GetUnicode(self._layer.raw, place) for place in range(self._layer.count_chars())
        )
        self.text = [chr(code) if 0 < code <= sys.maxunicode and code != ord("\r") else "" for code in codes]
        self._extra: list[str] = []
        self._box = cache(lambda place: Box(*self._layer.get_charbox(place, loose=True)))
        self._sheet = Box(*page.get_bbox())
        self._runs = list(self._find_runs())
        kinds = (
            raw.FPDF_PAGEOBJ_PATH,
            raw.FPDF_PAGEOBJ_IMAGE,
            raw.FPDF_PAGEOBJ_SHADING,
            raw.FPDF_PAGEOBJ_FORM,
        )
        self._drawings = [(one.type, Box(*one.get_bounds())) for one in page.get_objects(kinds, max_depth=1)]
        self._pictured = sum(map(_area_on_page, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))) / (
            self._sheet.area or 1
        )

    def _find_runs(self) -> Iterator[_Run]:
        layer = self._layer.raw

        def drawn_by(place: int) -> bytes:
            return bytes(raw.FPDFText_GetTextObject(layer, place))

        for _, group in groupby((place for place, text in enumerate(self.text) if text.strip()), drawn_by):
            places = list(group)
            matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
            raw.FPDFText_GetMatrix(layer, places[0], matrix)
            raw.FPDFText_GetCharOrigin(layer, places[0], x, y)
            size = abs(raw.FPDFText_GetFontSize(layer, places[0]) * complex(matrix.c, matrix.d))
            is_level = matrix.a > 0 and abs(matrix.b) < matrix.a / 100
            yield _Run(places, size, y.value, is_level, raw.FPDFText_GetTextObject(layer, places[0]))

    def is_scan(self) -> bool:
        """A scan may have a stamp or a page number in real text."""
        length = len("".join("".join(self.text).split()))
        return (
            self._pictured > (0.5 if length else 0)
            and length < _MOST_STAMP_CHARACTERS
            and not self._has_ocr()
        )

    def _has_ocr(self) -> bool:
        return any(map(_is_invisible, self._runs))

    def remove_hidden(self) -> None:
        """Invisible text over a picture is kept, since that is how OCR stores what the picture says."""
        for run in self._runs:
            ends = [self._box(place).middle for place in (run.places[0], run.places[-1])]
            colour = [ctypes.c_uint() for _ in "rgba"]
            has_colour = raw.FPDFText_GetFillColor(self._layer.raw, run.places[0], *colour)
            is_white = has_colour and min(part.value for part in colour[:3]) > 250 and _is_only_filled(run)
            is_clear = _is_invisible(run) or (has_colour and colour[3].value == 0 and _is_only_filled(run))
            beneath = (
                {kind for kind, box in self._drawings if box.holds(*ends[0])}
                if is_white or is_clear
                else set()
            )
            on_picture = self._pictured and beneath - {raw.FPDF_PAGEOBJ_PATH}
            is_off_page = not any(self._sheet.holds(*end) for end in ends)
            if (is_white and not beneath) or (is_clear and not on_picture) or is_off_page:
                self._remove(run.places)
        self._runs = [run for run in self._runs if self.text[run.places[0]]]

    def _remove(self, places: list[int]) -> None:
        for place in places:
            self.text[place] = ""

    def remove_struck(self) -> None:
        """A rule strikes out the letters that it crosses if it ends with them, as a table's does not."""
        rules = [box for kind, box in self._drawings if kind == raw.FPDF_PAGEOBJ_PATH and _is_rule(box)]
        level = [run for run in self._runs if run.is_level]
        for rule in rules + list(_strike_marks(self._page)):
            height = rule.middle[1]
            crossed = [run for run in level if 0.15 * run.size < height - run.baseline < 0.55 * run.size]
            places = [
                at for run in crossed for at in run.places if rule.left < self._box(at).middle[0] < rule.right
            ]
            if places:
                left, right = (
                    min(self._box(at).left for at in places),
                    max(self._box(at).right for at in places),
                )
                if max(left - rule.left, rule.right - right) < crossed[0].size:
                    self._remove(places)

    def join_accents(self) -> None:
        accents = [place for place, text in enumerate(self.text) if text in _ACCENTS]
        letters = [place for place, text in enumerate(self.text) if text.isalpha() and text not in _ACCENTS]
        for place in accents if len(accents) < len(letters) else ():
            x, y = self._box(place).middle
            nearby = [
                at for at in (place + 1, place - 1) if 0 <= at < len(self.text) and self.text[at].isalpha()
            ]
            # Only a mark that is never typed by itself is looked for all over the page.
            candidates = nearby + ([] if self.text[place].isascii() else letters)
            letter = next((at for at in candidates if self._box(at).holds(x, y)), None)
            if letter is not None:
                self.text[letter] = self.text[letter].replace("ı", "i") + _ACCENTS[self.text[place]]
                self.text[place] = ""
                self._close_up(place)

    def _close_up(self, place: int) -> None:
        """Removes the spaces and line breaks that PDFium made up around a character that was out of line."""
        before = next((at for at in range(place, -1, -1) if self.text[at].strip()), None)
        after = next((at for at in range(place, len(self.text)) if self.text[at].strip()), None)
        if before is not None and after is not None:
            self._join(before, after)

    def _join(self, before: int, after: int) -> None:
        left, right = self._box(before), self._box(after)
        height = max(left.top - left.bottom, right.top - right.bottom)
        if abs(left.middle[1] - right.middle[1]) < 0.7 * height and right.left > left.left:
            gap = " " if right.left - left.right > 0.12 * height else ""
            for place in range(before + 1, after):
                self.text[place], gap = gap, ""

    def mark_scripts(self) -> None:
        """A script is set right against the text before it, in smaller type and off its line."""
        runs = [
            run for run in self._runs if run.is_level and all(self.text[run.places[end]] for end in (0, -1))
        ]
        base = None
        for before, run in pairwise(runs):
            last, first = before.places[-1], run.places[0]
            touches = -0.5 < (self._box(first).left - self._box(last).right) / (before.size or 1) < 0.3
            if base and touches and abs(run.baseline - before.baseline) < _LEAST_DROP * before.size:
                continue
            if base:
                self._join(last, first)
                self.text[last] += " " * (self.text[last].isalnum() and self.text[first].isdigit())
            anchor, base = base or before, None
            rise = (run.baseline - anchor.baseline) / (anchor.size or 1)
            is_smaller = run.size < 0.9 * anchor.size
            is_raised = _LEAST_RISE < rise < 0.8 and (is_smaller or self.text[first].isdigit())
            is_lowered = _LEAST_DROP < -rise < 0.6 and is_smaller
            if touches and anchor.size < 0.9 * run.size and rise < -_LEAST_RISE:
                # The number of a footnote, before its text.
                self.text[last] += " "
            if touches and (is_raised or is_lowered):
                base = anchor
                self._join(last, first)
                script = "".join(self.text[place] for place in run.places)
                marked = notation.raised(script) if is_raised else notation.lowered(script, self.text[last])
                self.text[first] = marked.removesuffix(script) + self.text[first]

    def mark_raised_digits(self) -> None:
        """Some fonts have superscripts of their own, which are set on the line and at full size."""

        def is_raised(place: int, size: float) -> bool:
            x, y = ctypes.c_double(), ctypes.c_double()
            raw.FPDFText_GetCharOrigin(self._layer.raw, place, x, y)
            return bool(self._layer.get_charbox(place)[1] - y.value > _LEAST_RISE * size)

        for run in (run for run in self._runs if run.is_level):
            for place in (at for at in run.places if at and self.text[at].isdecimal()):
                follows_digit = self.text[place - 1].isdecimal()
                if follows_digit and is_raised(place, run.size) and not is_raised(place - 1, run.size):
                    self.text[place] = notation.raised(self.text[place])

    def insert(self, field: Box, name: str, value: str) -> None:
        """Puts a field's value where it is seen: in its line, or else under the words above it."""
        middles = [(at, *self._box(at).middle) for run in self._runs for at in run.places if self.text[at]]
        beside = [(x, at) for at, x, y in middles if field.bottom <= y <= field.top]
        left = [pair for pair in beside if pair[0] < field.left]
        near = field.top + 2 * min(field.top - field.bottom, 15)
        above = [
            (-round(y), x, at)
            for at, x, y in middles
            if field.top < y < near and field.left < x < field.right
        ]
        if left:
            self.text[max(left)[1]] += f" {value}"
        elif beside and (value in (notation.TICKED, notation.UNTICKED) or not above):
            self.text[min(beside)[1]] = f"{value} {self.text[min(beside)[1]]}"
        elif above:
            self.text[max(above)[2]] += f" {value}"
        else:
            self._extra.append(f"{name}: {value}" if name else value)

    def lines(self) -> Iterator[tuple[float, list[tuple[float, float, str]]]]:
        """Each with its size of type, and its stretches between wide gaps with their left and right."""
        sizes = {place: run.size for run in self._runs for place in run.places}
        shape = "".join("\n" if text == "\n" else "x" if text.strip() else " " for text in self.text)
        for line in re.finditer("x(?:.*x)?", shape):
            words = [word.span() for word in _WORD.finditer(shape, *line.span())]
            size = max(sizes.get(start, 0) for start, _ in words)
            cuts = [
                (end, start)
                for (_, end), (start, _) in pairwise(words)
                if self._box(start).left - self._box(end - 1).right > _COLUMN_GAP * size
            ]
            bounds = [line.start(), *(place for cut in cuts for place in cut), line.end()]
            yield size, [self._stretch(*span) for span in zip(bounds[::2], bounds[1::2], strict=True)]
        yield from ((0.0, [(0.0, 0.0, text)]) for text in self._extra)

    def _stretch(self, start: int, end: int) -> tuple[float, float, str]:
        text = "".join(self.text[start:end]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        shown = " ".join(notation.plain_glyphs(unicodedata.normalize("NFC", text)).split())
        return self._box(start).left, self._box(end - 1).right, shown


def _is_invisible(run: _Run) -> bool:
    return bool(raw.FPDFTextObj_GetTextRenderMode(run.drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def _is_only_filled(run: _Run) -> bool:
    return bool(raw.FPDFTextObj_GetTextRenderMode(run.drawn) == raw.FPDF_TEXTRENDERMODE_FILL)


def _is_rule(box: Box) -> bool:
    return box.top - box.bottom <= _THICKEST_RULE < box.right - box.left


def _area_on_page(picture: Any) -> float:
    area, inside = Box(*picture.get_bounds()).area, picture.container
    while inside is not None:
        matrix = inside.get_matrix()
        area, inside = area * abs(matrix.a * matrix.d - matrix.b * matrix.c), inside.container
    return area


def _annotations(page: Any, *kinds: int) -> Iterator[tuple[Any, Box]]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note, place = raw.FPDFPage_GetAnnot(page, number), raw.FS_RECTF()
        is_hidden = raw.FPDFAnnot_GetFlags(note) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        if raw.FPDFAnnot_GetSubtype(note) in kinds and not is_hidden and raw.FPDFAnnot_GetRect(note, place):
            bottom, top = sorted([place.bottom, place.top])
            yield note, Box(place.left, bottom, place.right, top)
        raw.FPDFPage_CloseAnnot(note)


def _strike_marks(page: Any) -> Iterator[Box]:
    for note, box in _annotations(page, raw.FPDF_ANNOT_STRIKEOUT):
        count, corners = raw.FPDFAnnot_CountAttachmentPoints(note), raw.FS_QUADPOINTSF()
        for number in range(count):
            raw.FPDFAnnot_GetAttachmentPoints(note, number, corners)
            across, up = sorted([corners.x1, corners.x2]), sorted([corners.y1, corners.y3])
            yield Box(across[0], up[0], across[1], up[1])
        if not count:
            yield box


def _filled_in(page: Any, form: Any) -> list[tuple[Box, str, str]]:
    """The place, name and value of each field and typed note, from left to right."""
    found = []
    for note, box in _annotations(page, raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
        name = ""
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT:
            value = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        elif not form:
            name, value = (_string(raw.FPDFAnnot_GetStringValue, note, key) for key in (b"T", b"V"))
        else:
            name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
            name, value = name or _string(raw.FPDFAnnot_GetFormFieldName, form, note), _value(form, note)
        if value.strip():
            found.append((box, name, " ".join(value.split())))
    return sorted(found)


def _value(form: Any, field: Any) -> str:
    if raw.FPDFAnnot_GetFormFieldType(form, field) in _TICK_BOXES:
        return notation.TICKED if raw.FPDFAnnot_IsChecked(form, field) else notation.UNTICKED
    options = range(raw.FPDFAnnot_GetOptionCount(form, field))
    chosen = [number for number in options if raw.FPDFAnnot_IsOptionSelected(form, field, number)]
    labels = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, field, number) for number in chosen)
    return labels or _string(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _limit_memory(size: int) -> None:
    """Windows has no such limit, and macOS refuses it."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


if __name__ == "__main__":
    max_pages, max_memory = map(int, sys.argv[1:])
    _limit_memory(max_memory)
    json.dump(extract(sys.stdin.buffer.read(), max_pages), sys.stdout)
