"""The passages that a row brings with it, and the titles of those that hold its answer."""

from typing import Any

from collab_cli.data.cells import structure, texts
from collab_cli.data.names import fold
from collab_cli.errors import InputError

Context = tuple[tuple[str, str], ...]

_TEXT_KEYS = ("text", "sentences", "paragraphtext", "passage", "content", "contents", "pagecontent", "body")
# PubMedQA's and MS MARCO's objects hold a list of passages under these.
_LIST_KEYS = ("contexts", "passagetext")


def read_context(value: Any) -> Context | None:
    """Titles and texts, or None for a value in no layout of passages."""
    found = _passages(_unpacked(value))
    if found is None and isinstance(value, str):
        found = [("", value)]
    if found is None:
        return None
    return tuple((_clean(title), _clean(text)) for title, text in found if text.strip())


def is_hotpotqa(value: Any) -> bool:
    """Its files pair each title with a list of sentences, and the hub's copy has two lists side by side."""
    value = structure(value)
    if isinstance(value, dict):
        return isinstance(value.get("title"), list) and "sentences" in value
    return isinstance(value, list) and any(_is_pair(item) and isinstance(item[1], list) for item in value)


def read_titles(value: Any) -> tuple[str, ...]:
    """From a title, a list of titles, or HotpotQA's supporting facts in either layout."""
    value = _unpacked(value)
    if isinstance(value, dict):
        value = value.get("title")
    items = value if isinstance(value, list) else [value]
    titles = (item[0] if _is_pair(item) else item for item in items)
    return tuple(dict.fromkeys(_clean(title) for title in titles if isinstance(title, str) and title.strip()))


def _unpacked(value: Any) -> Any:
    """A table's cell may spell a list as JSON, or as Python prints it."""
    value = structure(value)
    if isinstance(value, str) and value.startswith("["):
        try:
            return texts(value, "", "")
        except InputError:
            pass
    return value


def _passages(value: Any) -> list[tuple[str, str]] | None:
    if value is None or value != value:  # NaN is how pandas writes an empty cell.
        return []
    if isinstance(value, dict):
        value = _items({fold(key): item for key, item in value.items()})
    items = value if isinstance(value, list) else [value]
    found = [_passage(item) for item in items if item is not None]
    return None if None in found else [passage for passage in found if passage]


def _items(fields: dict[str, Any]) -> list[Any]:
    titles, bodies = fields.get("title"), _first(fields, _TEXT_KEYS)
    if isinstance(titles, list) and isinstance(bodies, list):
        return [list(pair) for pair in zip(titles, bodies, strict=False)]
    listed = _first(fields, _LIST_KEYS)
    return listed if isinstance(listed, list) else [fields]


def _passage(item: Any) -> tuple[str, str] | None:
    title, body = None, item
    if isinstance(item, dict):
        fields = {fold(key): value for key, value in item.items()}
        title, body = fields.get("title"), _first(fields, _TEXT_KEYS)
    elif _is_pair(item):
        title, body = item
    if isinstance(body, list) and all(isinstance(sentence, str) for sentence in body):
        body = " ".join(sentence.strip() for sentence in body)
    return ("" if title is None else str(title), body) if isinstance(body, str) else None


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str)


def _clean(text: str) -> str:
    """Half of a \\u escape pair, which cutting a text short leaves behind, cannot be printed."""
    return text.strip().encode(errors="replace").decode()
