"""The parts of a JSON value: where each stands in its text, and when two are the same."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from collab_cli.errors import CollabError
from collab_cli.schemas.shape import Place

_ATOM = re.compile(rb'"(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s,:\[\]{}"]+')


class Part(NamedTuple):
    place: Place
    start: int
    end: int
    """Like `start`, in bytes."""


def parts(text: bytes) -> list[Part]:
    """Of valid JSON. A list or an object comes after what it holds."""
    atoms, found = _ATOM.finditer(text), []

    def read(first: re.Match[bytes], place: Place) -> None:
        last = first
        if first[0] in (b"[", b"{"):
            for index, last in enumerate(atoms):
                if last[0] in (b"]", b"}"):
                    break
                key = index if first[0] == b"[" else json.loads(last[0])
                read(last if first[0] == b"[" else next(atoms), (*place, key))
        found.append(Part(place, first.start(), last.end()))

    read(next(atoms), ())
    return found


def places(value: Any, place: Place = ()) -> Iterator[Place]:
    """The value's own, then those of all that it holds."""
    yield place
    if isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(part, (*place, step))


def at(value: Any, place: Place) -> Any:
    """None where there is no such part."""
    for step in place:
        if isinstance(value, dict):
            value = value.get(step)
        else:
            value = (
                value[step]
                if isinstance(value, list) and isinstance(step, int) and step < len(value)
                else None
            )
    return value


def replaced(value: Any, place: Place, new: Any) -> Any:
    """A copy, or the value as it is where it has nothing to hold that place."""
    if not place:
        return new
    step, rest = place[0], place[1:]
    if isinstance(value, dict) and (step in value or not rest):
        return value | {step: replaced(value.get(step), rest, new)}
    if isinstance(value, list):
        return [replaced(part, rest, new) if index == step else part for index, part in enumerate(value)]
    return value


def normal_form(value: Any) -> str:
    """The same whatever the letter case, the spacing, the marks around a text and the order of a list."""
    if isinstance(value, list):
        return json.dumps(sorted(map(normal_form, value))) if value else ""
    if isinstance(value, dict):
        filled = {key: form for key, part in value.items() if (form := normal_form(part))}
        return json.dumps(filled, sort_keys=True) if filled else ""
    if isinstance(value, str):
        text = "".join(unicodedata.normalize("NFKC", value).casefold().split())
        return text.rstrip(".,;:") or text
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else json.dumps(value)


class UnfitError(CollabError):
    """What the model wrote is not a whole, valid value."""


def loaded(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_finite, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise UnfitError("The model's output is not whole JSON.") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise UnfitError("The model's output has a key twice.")
    return value
