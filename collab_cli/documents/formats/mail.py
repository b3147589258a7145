"""A mail as a mail program shows it: its main headers, its body and its attachments."""

import email
import email.policy
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from email.message import EmailMessage
from itertools import takewhile
from mimetypes import guess_extension
from typing import cast

from collab_cli import stored
from collab_cli.documents.formats.html import read_markup
from collab_cli.documents.formats.plain import decode_as
from collab_cli.documents.limits import MAX_MARKUP_BYTES, check_size
from collab_cli.documents.passage import EARLIER_MAIL, TITLE_SEPARATOR
from collab_cli.documents.splitting import Heading, Text

Warn = Callable[[str], None]
ReadAttachment = Callable[[bytes, str], Iterable[Text]]

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_NEXT_IN_MAILBOX = re.compile(rb"^From \S+ .*\d:\d\d.*\n", re.MULTILINE)
# Mail programs word these lines in the user's language, so they are told by their shape.
_ENTRY = r"[\w ]{1,20}[:：].+\n+"
_COPIED_HEADERS = re.compile(
    rf"^(?:[-_]{{2}}.*\n+)?(?=.*\S@\S)(?:{_ENTRY}){{1,3}}(?=.*\d{{4}})(?=.*\d:\d\d)(?:{_ENTRY}){{2}}", re.M
)
_WHO_WROTE = re.compile(r"^(?=.*\d{4})(?=.*@[\w.-]+ ?>|.*\n+>).*[:：] ?$", re.M)


def read_mail(data: bytes, name: str, warn: Warn, read_attachment: ReadAttachment) -> Iterator[Text]:
    """One mail, or a mailbox with many."""
    data = stored.without_mark(data).lstrip(b"\r\n")
    for raw in _NEXT_IN_MAILBOX.split(data)[1:] if _NEXT_IN_MAILBOX.match(data) else [data]:
        message = email.message_from_bytes(raw, policy=email.policy.default)
        yield from _message(message, name, warn, read_attachment)


def _message(message: EmailMessage, name: str, warn: Warn, read_attachment: ReadAttachment) -> Iterator[Text]:
    headers = {key: _header(message, key) for key in _HEADERS if key in message}
    title = TITLE_SEPARATOR.join(filter(None, [name, headers.get("Subject")]))
    top = "".join(f"{key}: {value}\n" for key, value in headers.items()) + "\n"
    for part in _shown_parts(message):
        if part.get_content_maintype() == "message" and part.is_multipart():
            for inner in cast(list[EmailMessage], part.get_payload()):
                yield from _message(inner, title, warn, read_attachment)
            continue
        content = cast(bytes, part.get_payload(decode=True) or b"")
        kind, charset = part.get_content_type(), part.get_content_charset()
        if kind in ("text/plain", "text/html") and not part.get_filename():
            body = _body(top, decode_as(content, _encoding(charset), warn), kind, title)
            yield _with_history_apart(body, len(top))
            top = ""
        elif part.is_attachment() or part.get_content_maintype() != "image":
            file = stored.well_formed(part.get_filename() or f"attachment{guess_extension(kind) or ''}")
            if charset and kind != "text/html" and part.get_content_maintype() == "text":
                content = decode_as(content, _encoding(charset), warn).encode()
            for found in read_attachment(content, file):
                named = f"{title}{TITLE_SEPARATOR}{found.title}"
                yield replace(found, title=named, line=None, line_starts=[])
    if top:
        yield Text(title, top)


def _header(message: EmailMessage, key: str) -> str:
    """Some programs put plain UTF-8 in a header."""
    raw = str(message[key]).encode(errors="surrogateescape")
    return " ".join(stored.decode(raw, "replace").split())


def _encoding(charset: str | None) -> str:
    return "utf-8" if charset in (None, "us-ascii") else str(charset)


def _shown_parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """Of several forms of the same text, the last is the one that is shown."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children = cast(list[EmailMessage], part.get_payload())
    if part.get_content_subtype() == "alternative":
        forms = [one for one in children if one.get_body(("html", "plain")) is not None]
        children = (forms or children)[-1:]
    elif part.get_content_subtype() == "signed":
        children = children[:1]
    for child in children:
        yield from _shown_parts(child)


def _body(top: str, text: str, kind: str, title: str) -> Text:
    if kind == "text/plain":
        return Text(title, top + text, rows=[(0, len(top))])
    check_size(len(text), MAX_MARKUP_BYTES, "HTML")
    page, shift = read_markup(text, ""), len(top)
    return Text(
        title,
        top + page.text,
        rows=[(0, shift), *((start + shift, end + shift) for start, end in page.rows)],
        headings=[one._replace(start=one.start + shift, end=one.end + shift) for one in page.headings],
        tables=[one._replace(start=one.start + shift, end=one.end + shift) for one in page.tables],
    )


def _with_history_apart(body: Text, start: int) -> Text:
    """The mails that it repeats at its end get a heading. Answers between quoted lines stay with them."""
    text = body.text
    lines = list(re.finditer(r"^.*\S.*", text[start:], re.M))
    quoted_end = list(takewhile(lambda line: line[0].startswith(">"), reversed(lines)))
    starts = [start + line.start() for line in quoted_end[-1:]]
    if copied := _COPIED_HEADERS.search(text, start):
        starts.append(copied.start())
    if (wrote := _WHO_WROTE.search(text, start)) and _only_quotes_follow(text[wrote.end() :]):
        starts.append(wrote.start())
    if not starts:
        return body
    history = min(starts)
    own = [heading for heading in body.headings if heading.start < history]
    return replace(body, headings=[*own, Heading(history, history, 0, EARLIER_MAIL)])


def _only_quotes_follow(rest: str) -> bool:
    """In an HTML mail, no line has the mark."""
    return len({line.startswith(">") for line in rest.splitlines() if line.strip()}) == 1
