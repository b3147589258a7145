"""Plain text, source code, CSV and JSON Lines."""

import json
import re
from collections.abc import Iterator

from collab_cli import stored
from collab_cli.documents.limits import Unreadable
from collab_cli.documents.splitting import Table, Text
from collab_cli.stored import well_formed, with_newlines

_LINE = re.compile(r"^.*$", re.MULTILINE)
# A record without a title is a passage only if nothing else in it could be worth reading.
_UNTITLED_KEYS = {"text", "id", "_id", "url", "source", "metadata"}


def decode(data: bytes) -> str:
    try:
        return with_newlines(stored.decode(data))
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise Unreadable(f"line {line} is not UTF-8 text; save it as UTF-8") from error


def read_prose(data: bytes, name: str) -> Text:
    return Text(name, decode(data), line=1)


def read_code(data: bytes, name: str) -> Text:
    return _code(name, decode(data), line=1)


def read_table(data: bytes, name: str) -> Text:
    found = read_code(data, name)
    if header := re.search(r"\S.*", found.text):
        found.tables.append(Table(header.start(), len(found.text), header[0]))
    return found


def _code(name: str, text: str, line: int) -> Text:
    return Text(name, text, line, rows=[(0, len(text))])


def read_jsonl(data: bytes, name: str) -> Iterator[Text]:
    """Records with `title` and `text` are passages, and the lines between them are plain text."""
    return _records(decode(data), name)


def _records(text: str, name: str) -> Iterator[Text]:
    start, first = 0, 1
    for number, line in enumerate(_LINE.finditer(text), 1):
        if record := _record(line[0]):
            if line.start() > start:
                yield _code(name, text[start : line.start()], first)
            yield Text(*record, line_starts=[(0, number)], is_record=True)
            start, first = line.end() + 1, number + 1
    yield _code(name, text[start:], first)


def _record(line: str) -> tuple[str, str] | None:
    try:
        found = json.loads(line.rstrip().removesuffix(","), strict=False)
    except (ValueError, RecursionError):
        return None
    fields = {key.strip().lower(): value for key, value in found.items()} if isinstance(found, dict) else {}
    if not isinstance(fields.get("text"), str) or not ("title" in fields or fields.keys() <= _UNTITLED_KEYS):
        return None
    title = fields.get("title")
    return well_formed("" if title is None else str(title)), well_formed(fields["text"])
