"""A file's bytes as text. Each format's library is imported when a file of that format is met."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from collab_cli.documents import credentials
from collab_cli.documents.files import File
from collab_cli.documents.formats.plain import read_code, read_jsonl, read_prose, read_table
from collab_cli.documents.limits import MAX_FILE_BYTES, Unreadable, check_size
from collab_cli.documents.splitting import Text

_MARKDOWN = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
_HTML = (".html", ".htm", ".xhtml")
_PROSE = (".txt", ".text", ".rst", ".adoc", ".org", ".tex", ".eml", ".srt", ".vtt")
_NOT_READ = (".doc", ".odt", ".rtf", ".pages", ".epub", ".ppt", ".pptx", ".odp", ".xls", ".xlsx", ".ods")
_HEAD = 8000
# For pipes, and files whose names have no ending.
_SIGNATURES = {
    ".pdf": re.compile(rb"%PDF-"),
    ".docx": re.compile(rb"PK\x03\x04.*word/", re.DOTALL),
    ".html": re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE),
    ".jsonl": re.compile(rb'(?:\xef\xbb\xbf)?\s*\{ ?"'),
    ".sh": re.compile(rb"#!"),
}


class Binary(Unreadable):
    """Worth a notice only when the user named the file."""


@dataclass(frozen=True)
class Contents:
    texts: Sequence[Text] = ()
    problem: str = ""
    """Why the file, or a part of it, was not read, if that is worth a notice."""
    may_pass: bool = False
    """The problem may go without any change to the file."""


def read_file(file: File) -> Contents:
    try:
        with Path(file.real).open("rb") as content:
            return _contents(content, file.name, file.named)
    except OSError as error:
        return Contents(problem=error.strerror or str(error), may_pass=True)


def read_piped(data: bytes) -> Contents:
    return _contents(BytesIO(data), "", named=True)


def _contents(file: BinaryIO, name: str, named: bool) -> Contents:
    warnings: list[str] = []
    try:
        texts = [text for text in read(file, name, warnings.append, named) if text.text.strip()]
    except Unreadable as error:
        return Contents(problem=str(error) if named or not isinstance(error, Binary) else "")
    if not texts and named:
        warnings.append("it holds no text")
    return Contents(texts, "; ".join(dict.fromkeys(warnings)))


def is_text(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            head = file.read(_HEAD)
    except OSError:
        return False
    return b"\0" not in head and not _SIGNATURES[".pdf"].match(head)


def read(file: BinaryIO, name: str, warn: Callable[[str], None], named: bool = True) -> Iterable[Text]:
    """Raises Unreadable before it gives any text. `warn` is told about parts that were left out."""
    if not named:
        credentials.check_name(name)
    head = file.read(_HEAD)
    ending = Path(name).suffix.lower() or _guess_ending(name, head)
    if ending in _NOT_READ:
        raise Unreadable(f"{ending} files are not read; save it as PDF, docx or text")
    if ending not in (".pdf", ".docx", *_HTML) and b"\0" in head:
        if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or ending in (".txt", *_MARKDOWN):
            raise Unreadable("not UTF-8 text; save it as UTF-8")
        raise Binary("a binary file; give text, Markdown, HTML, PDF or docx")
    data = head + file.read(MAX_FILE_BYTES)
    check_size(len(data), MAX_FILE_BYTES, "a file")
    texts = _parse(data, name, ending, warn)
    return texts if named else credentials.without_secrets(texts, name, warn)


def _guess_ending(name: str, head: bytes) -> str:
    if name in ("Makefile", "Dockerfile"):
        return ".sh"
    return next((ending for ending, signature in _SIGNATURES.items() if signature.match(head)), ".md")


def _parse(data: bytes, name: str, ending: str, warn: Callable[[str], None]) -> Iterable[Text]:
    if ending == ".pdf":
        from collab_cli.documents.formats.pdf import read_pdf

        return read_pdf(data, name, warn)
    if ending == ".docx":
        from collab_cli.documents.formats.docx import read_docx

        return [read_docx(data, name)]
    if ending in _HTML:
        from collab_cli.documents.formats.html import read_html

        return [read_html(data, name)]
    if ending in _MARKDOWN:
        from collab_cli.documents.formats.markdown import read_markdown

        return [read_markdown(data, name)]
    if ending in (".jsonl", ".ndjson"):
        return read_jsonl(data, name)
    if ending in (".csv", ".tsv"):
        return [read_table(data, name)]
    return [read_prose(data, name) if ending in _PROSE else read_code(data, name)]
