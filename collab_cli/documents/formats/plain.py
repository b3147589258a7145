"""Bytes as text, and JSON and its relatives."""

import json
import re
from collections.abc import Callable, Iterator

import webencodings

from collab_cli import stored
from collab_cli.documents.limits import Unreadable
from collab_cli.documents.passage import TITLE_SEPARATOR
from collab_cli.documents.splitting import Text
from collab_cli.stored import well_formed, with_newlines

_LINE = re.compile(r"^.*$", re.MULTILINE)
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\(?:x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|["\\/nrt])')
_DOUBLE_QUOTED = re.compile(r'''"(?:[^"\\\n]|\\.)*+"''')
# A record without a title is a passage only if nothing else in it could be worth reading.
_UNTITLED_KEYS = {"text", "id", "_id", "url", "source", "metadata"}


def decode(data: bytes) -> str:
    try:
        return with_newlines(stored.decode(data))
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise Unreadable(f"line {line} is not UTF-8 text; save it as UTF-8") from error


def decode_as(data: bytes, encoding: str, warn: Callable[[str], None]) -> str:
    """As a browser does, which reads each declared encoding with its common extensions."""
    text: str = webencodings.decode(data, webencodings.lookup(encoding) or "utf-8")[0]
    if "\ufffd" in text:
        warn(f"some characters are not {encoding} as declared, and read as \ufffd; save it as UTF-8")
    return with_newlines(text)


def read_json(text: str, name: str, line: int = 1) -> Text:
    """As typed, but with each escape as the character that it stands for."""
    text = _ESCAPE.sub(_unescaped, text)
    return Text(name, text, line, rows=[(0, len(text))])


def read_settings(text: str, name: str) -> Text:
    """YAML and TOML have JSON's escapes between double quotes, and Java's properties have them anywhere."""
    if name.lower().endswith(".properties"):
        return read_json(text, name)
    text = _DOUBLE_QUOTED.sub(lambda quoted: _ESCAPE.sub(_unescaped, quoted[0]), text)
    return Text(name, text, line=1, rows=[(0, len(text))])


def _unescaped(escape: re.Match[str]) -> str:
    """Line breaks become spaces, so that lines keep their numbers."""
    code = escape[0][1:]
    if len(code) == 1:
        return " " if code in "nrt" else code
    if code[0] == "u":
        text = well_formed(json.loads(f'"{escape[0]}"'))
    else:
        text = well_formed(chr(int(code[1:], 16)))
    return "".join(character if character >= " " else " " for character in text)


def read_jsonl(text: str, name: str) -> Iterator[Text]:
    """Records with `title` and `text` are passages, and the lines between them are read as JSON."""
    folder = name.rpartition("/")[0]
    start, first = 0, 1
    for number, line in enumerate(_LINE.finditer(text), 1):
        if record := _record(line[0]):
            if line.start() > start:
                yield read_json(text[start : line.start()], name, first)
            title = TITLE_SEPARATOR.join(filter(None, [folder, record[0]]))
            yield Text(title, record[1], line_starts=[(0, number)], is_record=True)
            start, first = line.end() + 1, number + 1
    yield read_json(text[start:], name, first)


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
