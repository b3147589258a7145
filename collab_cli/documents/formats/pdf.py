"""The text layer of a PDF, a page at a time.

A small PDF can unpack to gigabytes or crash its reader, so the reading is done in a process with limits.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from collab_cli.documents.formats.tables import Row, labelled, labels_of
from collab_cli.documents.limits import MAX_PDF_MEMORY, MAX_PDF_PAGES, MAX_PDF_SECONDS, Unreadable
from collab_cli.documents.sentences import is_full_line, sentence_spans
from collab_cli.documents.splitting import Table, Text
from collab_cli.stored import well_formed

# PDFium puts this in place of most hyphens that end a line, and of their line breaks.
_LINE_END_HYPHEN = "\x02"
_WHOLE_WORD = re.compile(r"\w++(?:-\w++)*+")
_BROKEN_WORD = re.compile(
    rf"(?<![\w-])({_WHOLE_WORD.pattern})(?:\x02|-\n)({_WHOLE_WORD.pattern})([^\w\s]*)( ?)"
)
_TABLE = re.compile(r"^(.*\| .*)(?:\n.*\| .*)+", re.MULTILINE)
_DIGITS = re.compile(r"\d+")
_ENDS_SENTENCE = re.compile(r"[.!?。！？।][\"'”’)\]]*(?:\^\d+)?$")
_LONGEST_SENTENCE = 1000
_PROBLEMS = {
    "encrypted": "an encrypted PDF; save a copy without the password",
    "damaged": "damaged, or not a PDF; export it again",
    "long": f"over the limit of {MAX_PDF_PAGES:,} pages; split it into several files",
    "slow": f"over the limit of {MAX_PDF_SECONDS} seconds to read a PDF; split it into several files",
    "died": f"damaged, or over the limit of {MAX_PDF_MEMORY // 2**30} GiB of memory; export it again",
}


class _Stretch(NamedTuple):
    left: float
    right: float
    text: str


class _Line(NamedTuple):
    size: float
    text: str


def read_pdf(data: bytes, name: str, warn: Callable[[str], None]) -> list[Text]:
    found = _extract(data)
    pages = [list(_lines(page["lines"])) for page in found]
    if not any(pages):
        raise Unreadable("a PDF with no text, probably scanned; run OCR on it first")
    if scans := sum(page["is_scan"] for page in found):
        warn(
            f"only images on {scans} of its {len(pages)} pages, with few words or none; "
            "if they are scans, run OCR on it"
        )
    _finish_sentences(pages)
    texts = ["\n".join(line.text for line in lines) for lines in pages]
    words = set(_WHOLE_WORD.findall(_BROKEN_WORD.sub(" ", " ".join(texts)).lower()))
    return [
        _page(name, _mended(text, words), number, page["label"])
        for number, (text, page) in enumerate(zip(texts, found, strict=True), 1)
    ]


def _page(name: str, text: str, number: int, printed: str) -> Text:
    tables = [Table(*table.span(), table[1]) for table in _TABLE.finditer(text)]
    label = None if printed in ("", str(number)) else well_formed(printed)
    return Text(name, text, page=number, tables=tables, page_label=label)


def _lines(found: list[Any]) -> Iterator[_Line]:
    """Lines whose stretches stand in three or more columns are written as the rows of a table."""
    rows = [[_Stretch(*stretch) for stretch in stretches] for _, stretches in found]
    columns: list[_Stretch] = []
    for (size, _), (row, following) in zip(found, pairwise([*rows, []]), strict=True):
        cells = _cells(row, columns)
        if cells is None:
            columns = _columns(row, following)
            text = " | ".join(column.text for column in columns) or " ".join(one.text for one in row)
        elif len(row) == 1:
            text = row[0].text
        else:
            text = Row(labelled(cells, labels_of([column.text for column in columns]))).line
        yield _Line(size, text.strip())


def _columns(header: list[_Stretch], following: list[_Stretch]) -> list[_Stretch]:
    """None at all unless the next line fits them. The first may have no name."""
    if len(following) > 1 and following[0].right < header[0].left:
        header = [_Stretch(following[0].left, header[0].left - 1, ""), *header]
    return header if len(header) > 2 and len(following) > 1 and _cells(following, header) else []


def _cells(row: list[_Stretch], columns: list[_Stretch]) -> list[str] | None:
    """None unless each stretch stands under a column of its own."""
    if len(row) == len(columns):
        return [stretch.text for stretch in row]
    cells = [""] * len(columns)
    for stretch in row:
        under = [
            at for at, one in enumerate(columns) if one.left < stretch.right and stretch.left < one.right
        ]
        if len(under) != 1 or cells[under[0]]:
            return None
        cells[under[0]] = stretch.text
    return cells


def _finish_sentences(pages: list[list[_Line]]) -> None:
    """A sentence that goes on over the page is also given whole on the page where it starts."""
    edges = Counter(edge for lines in pages for edge in {_form(line) for line in (*lines[:2], *lines[-2:])})
    running = {edge for edge, count in edges.items() if count >= max(2, len(pages) // 3)}
    bodies = [_body(lines, running) for lines in pages]
    for (lines, body), (later, later_body) in pairwise(zip(pages, bodies, strict=True)):
        if body and later_body and round(lines[body[-1]].size) == round(later[later_body[0]].size):
            last = lines[body[-1]]
            rest = _rest_of_sentence(last.text, "\n".join(later[place].text for place in later_body))
            if rest:
                is_broken = last.text.endswith("-") and last.text[-2:-1].isalnum()
                start = last.text[:-1] + _LINE_END_HYPHEN if is_broken else f"{last.text} "
                lines[body[-1]] = last._replace(text=start + rest)


def _form(line: _Line) -> str:
    return _DIGITS.sub("0", line.text)


def _body(lines: list[_Line], running: set[str]) -> list[int]:
    """The places of the lines, without running heads, page numbers and notes in small type."""
    sizes: Counter[int] = Counter()
    for line in lines:
        sizes[round(line.size)] += len(line.text)
    usual = max(sizes, key=lambda size: sizes[size], default=0)
    return [
        place
        for place, line in enumerate(lines)
        if round(line.size) >= usual and _form(line) not in running and any(map(str.isalpha, line.text))
    ]


def _rest_of_sentence(last_line: str, next_page: str) -> str:
    start, end = next(iter(sentence_spans(next_page[:_LONGEST_SENTENCE])), (0, 0))
    rest = " ".join(next_page[start:end].split())
    goes_on = rest[:1].islower() or (is_full_line(last_line) and _ENDS_SENTENCE.search(rest))
    is_closed = _ENDS_SENTENCE.search(last_line) or last_line.endswith((":", ";")) or " | " in last_line
    return rest if goes_on and not is_closed else ""


def _mended(text: str, words: set[str]) -> str:
    """A word broken over two lines keeps its hyphen only if the document suggests that it has one."""

    def mend(found: re.Match[str]) -> str:
        first, second = found[1].lower(), found[2].lower()
        is_compound = f"{first}-{second}" in words or {first, second} <= words or "-" in first + second
        is_code = not (found[1][-1].isalpha() and found[2][0].isalpha()) or (
            found[2][0].isupper() and not (found[1] + found[2]).isupper()
        )
        hyphen = "-" if first + second not in words and (is_compound or is_code) else ""
        return f"{found[1]}{hyphen}{found[2]}{found[3]}" + "\n" * bool(found[4])

    return _BROKEN_WORD.sub(mend, text).replace(_LINE_END_HYPHEN, "-")


def _extract(data: bytes) -> list[dict[str, Any]]:
    # -P keeps this folder, whose html.py would hide Python's own, off the worker's import path.
    worker = [sys.executable, "-P", str(Path(__file__).with_name("pdf_worker.py"))]
    limits = [str(MAX_PDF_PAGES), str(MAX_PDF_MEMORY)]
    try:
        done = subprocess.run(worker + limits, input=data, capture_output=True, timeout=MAX_PDF_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise Unreadable(_PROBLEMS["slow"]) from error
    if done.returncode == 1 and b"MemoryError" not in done.stderr:
        # Python itself failed, which is no fault of the file.
        raise ChildProcessError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    result: list[dict[str, Any]] | str = "died" if done.returncode else json.loads(done.stdout)
    if isinstance(result, str):
        raise Unreadable(_PROBLEMS[result])
    return result
