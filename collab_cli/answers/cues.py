"""The words and marks of cues.toml, as patterns."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

_DATA = tomllib.loads(files(__package__).joinpath("cues.toml").read_text(encoding="utf-8"))


def marker(name: str) -> str:
    """A pattern for any marker of this name."""
    return _any(_DATA["markers"][name])


@cache
def cue(name: str) -> str:
    """A pattern for this cue in any language. In a language with spaces, it matches whole words."""
    spaced: list[str] = []
    unspaced: list[str] = []
    for language in _DATA["languages"].values():
        entries = spaced if language.get("spaced", True) else unspaced
        entries += [_expanded(entry, language) for entry in language.get(name, ())]
    words, others = rf"\b{_any(spaced)}\b", rf"(?=[^\x00-\x7f]){_any(unspaced)}"
    return _any([words] * bool(spaced) + [others] * bool(unspaced))


def tables(name: str) -> list[Any]:
    """What each language has under this name, for data that is no pattern."""
    return [language[name] for language in _DATA["languages"].values() if name in language]


def _expanded(entry: str, language: dict[str, Any]) -> str:
    """`{name}` stands for another list of the same language."""
    return re.sub(r"\{([a-z_]+)\}", lambda found: _expanded(_any(language[found[1]]), language), entry)


def _any(entries: list[str]) -> str:
    # The escape keeps a space in verbose patterns.
    return "(?:" + "|".join(entries).replace(" ", r"\x20") + ")"
