"""A file's bytes as text. Each format's library is imported when a file of that format is met."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from mimetypes import types_map
from pathlib import Path
from typing import BinaryIO

from collab_cli.documents import credentials
from collab_cli.documents.files import File
from collab_cli.documents.formats import code, plain, rst, tables
from collab_cli.documents.limits import MAX_FILE_BYTES, Unreadable, check_size
from collab_cli.documents.splitting import Text
from collab_cli.stored import without_mark

Warn = Callable[[str], None]

_MARKDOWN = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
_PROSE = (".txt", ".text", ".rst", ".adoc", ".org", ".tex", ".srt", ".vtt")
_JSON = (".json", ".jsonc", ".geojson", ".ipynb", ".har")
_JSONL = (".jsonl", ".ndjson")
_SETTINGS = (".yaml", ".yml", ".toml", ".properties")
_CSV = (".csv", ".tsv")
_TEXT = (
    *_MARKDOWN,
    *_PROSE,
    *_JSON,
    *_JSONL,
    *_SETTINGS,
    *_CSV,
    *code.ENDINGS,
    ".log",
    ".xml",
    ".ini",
    ".sql",
)
_HTML = (".html", ".htm", ".xhtml")
_MAIL = (".eml", ".mbox", ".mht", ".mhtml")
_WORD, _POWERPOINT, _EXCEL = (".docx", ".docm"), (".pptx", ".pptm", ".ppsx"), (".xlsx", ".xlsm")
_NOT_ONLY_UTF8 = (".pdf", *_HTML, *_MAIL, *_WORD, *_POWERPOINT, *_EXCEL)
_NOT_READ = (
    ".doc",
    ".odt",
    ".rtf",
    ".pages",
    ".epub",
    ".ppt",
    ".odp",
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".msg",
)
_HEAD = 8000
# For pipes, and files whose names have no ending.
_SIGNATURES = {
    ".pdf": re.compile(rb"%PDF-"),
    ".pptx": re.compile(rb"PK\x03\x04.*ppt/presentation\.xml", re.DOTALL),
    ".docx": re.compile(rb"PK\x03\x04.*word/document", re.DOTALL),
    ".xlsx": re.compile(rb"PK\x03\x04.*xl/workbook\.xml", re.DOTALL),
    ".html": re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE),
    ".eml": re.compile(rb"(?i)(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?(?:MIME-Version|Message-ID):"),
    ".jsonl": re.compile(rb'\s*\{ ?"'),
    ".json": re.compile(rb'\s*(?:\[\s*)?[\[{]\s*"'),
    ".py": re.compile(rb"#!.*python"),
    ".sh": re.compile(rb"#!"),
}


class _NotText(Unreadable):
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
        texts = read(file, name, warnings.append, named)
    except Unreadable as error:
        return Contents(problem=str(error) if named or not isinstance(error, _NotText) else "")
    return Contents(texts, "; ".join(dict.fromkeys(warnings)))


def is_text(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            head = file.read(_HEAD)
    except OSError:
        return False
    return b"\0" not in head and not _SIGNATURES[".pdf"].match(head)


def read(file: BinaryIO, name: str, warn: Warn, named: bool = True) -> list[Text]:
    """`warn` is told about parts that were left out. Secrets are read only from a file that was `named`."""
    if not named:
        credentials.check_name(name)
    head, ending = file.read(_HEAD), Path(name).suffix.lower()
    if ending in _NOT_READ:
        raise Unreadable(f"{ending} files are not read; save it as PDF, docx, xlsx, pptx or text")
    # Only the end of a zip file says what it holds.
    data = head + file.read(MAX_FILE_BYTES) if not ending and head.startswith(b"PK") else head
    guessed = ending or _guess_ending(name, data)
    if guessed not in _NOT_ONLY_UTF8:
        _check_text(head, ending)
    data, ending = data + file.read(MAX_FILE_BYTES), guessed
    check_size(len(data), MAX_FILE_BYTES, "a file")
    try:
        texts = [text for text in _parse(data, name, ending, warn, named) if text.text.strip()]
    except (Unreadable, ImportError, ChildProcessError):
        raise
    except Exception as error:  # The libraries have no error types of their own.
        raise Unreadable(f"damaged, or not a {ending} file; save it again") from error
    if not texts:
        raise (Unreadable if without_mark(data).strip() else _NotText)("it holds no text")
    return texts if named else credentials.without_secrets(texts, name, warn)


def _check_text(head: bytes, ending: str) -> None:
    if b"\0" in head:
        is_text_type = types_map.get(ending, "").startswith("text/")
        if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or ending in _TEXT or is_text_type:
            raise Unreadable("not UTF-8 text; save it as UTF-8")
        raise _NotText("a binary file; give text, HTML, PDF, Office files or mail")


def _guess_ending(name: str, data: bytes) -> str:
    if Path(name).name in ("Makefile", "Dockerfile"):
        return ".log"
    return next(
        (ending for ending, signature in _SIGNATURES.items() if signature.match(without_mark(data))), ".md"
    )


def _parse(data: bytes, name: str, ending: str, warn: Warn, named: bool) -> Iterable[Text]:
    if ending == ".pdf":
        from collab_cli.documents.formats.pdf import read_pdf

        return read_pdf(data, name, warn)
    if ending in _WORD:
        from collab_cli.documents.formats.docx import read_docx

        return [read_docx(data, name)]
    if ending in _POWERPOINT:
        from collab_cli.documents.formats.pptx import read_pptx

        return read_pptx(data, name, warn)
    if ending in _EXCEL:
        from collab_cli.documents.formats.xlsx import read_xlsx

        return read_xlsx(data, name, warn)
    if ending in _HTML:
        from collab_cli.documents.formats.html import read_html

        return [read_html(data, name, warn)]
    if ending in _MAIL:
        from collab_cli.documents.formats.mail import read_mail

        return read_mail(data, name, warn, partial(_read_attachment, warn, named))
    return _parse_text(plain.decode(data), name, ending)


def _read_attachment(warn: Warn, named: bool, data: bytes, name: str) -> list[Text]:
    try:
        return read(BytesIO(data), name, lambda warning: warn(f"in its attachment {name}, {warning}"), named)
    except Unreadable as error:
        warn(f"its attachment {name} is left out ({error})")
        return []


def _parse_text(text: str, name: str, ending: str) -> Iterable[Text]:
    if ending in _MARKDOWN:
        from collab_cli.documents.formats.markdown import read_markdown

        return [read_markdown(text, name)]
    if ending == ".rst":
        return [rst.read_rst(text, name)]
    if ending in _JSONL:
        return plain.read_jsonl(text, name)
    if ending in _JSON:
        return [plain.read_json(text, name)]
    if ending in _SETTINGS:
        return [plain.read_settings(text, name)]
    if ending in _CSV:
        return [tables.read_csv(text, name)]
    return [Text(name, text, line=1) if ending in _PROSE else code.read_code(text, name, ending)]
