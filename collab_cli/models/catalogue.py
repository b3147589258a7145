"""The named models and how to sample from each: the bundled `models.toml`, then the user's own."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)
from pydantic.dataclasses import dataclass

from collab_cli.errors import InputError
from collab_cli.paths import bundled, config_dir
from collab_cli.stored import parse, validate


@dataclass(frozen=True, slots=True, config=ConfigDict(allow_inf_nan=False))
class Sampling:
    """How the next token is drawn. A `temperature` of 0 is greedy, and a `top_k` of 0 is off.

    The penalties fall on tokens that the answer already holds. A thought counts its own.
    """

    temperature: NonNegativeFloat = 0.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    top_k: NonNegativeInt = 0
    presence_penalty: float = 0.0
    """Taken from such a token's logit."""
    frequency_penalty: float = 0.0
    """Taken from its logit for each time that it occurs."""
    repetition_penalty: PositiveFloat = 1.0
    """Divides its logit, or multiplies a negative one."""


_WARM = Sampling(temperature=0.7, top_p=0.9)


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    source: str = Field(min_length=1)
    files: tuple[str, ...] = ()
    bytes: PositiveInt | None = None
    sha256: str | None = None
    sampling: Sampling = _WARM
    think_sampling: Sampling = Sampling(temperature=0.6, top_p=0.95, top_k=20)

    @field_validator("sampling", "think_sampling", mode="before")
    @classmethod
    def _completed(cls, table: object) -> object:
        """A table that gives only some keys must not turn greedy, or votes would never differ."""
        if not isinstance(table, dict):
            return table
        if unknown := table.keys() - asdict(_WARM).keys():
            raise ValueError(f'unknown key "{min(unknown)}"')
        return asdict(_WARM) | table


def user_catalogue() -> Path:
    return config_dir() / "models.toml"


def catalogue() -> dict[str, Entry]:
    """Entries by lower-case name, the most preferred first."""
    entries: dict[str, Entry] = {}
    for path in filter(Path.is_file, (bundled("models.toml"), user_catalogue())):
        for name, table in _tables(parse(path), path):
            if "source" not in table and name in entries:
                table = _amended(entries[name].model_dump(), table)
            entries[name] = validate(Entry, table, f"{path} [{name}]")
    return entries


def of_family(name: str) -> Entry | None:
    """The first bundled entry whose family, such as qwen3, is a word of `name`."""
    words = re.split(r"[\W_]+", name.lower())
    path = bundled("models.toml")
    tables = (table for own, table in _tables(parse(path), path) if own.partition("-")[0] in words)
    return next((validate(Entry, table, str(path)) for table in tables), None)


def _tables(document: dict[str, Any], path: Path, prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """TOML reads an unquoted `[qwen3-1.7b]` as the table `7b` inside `qwen3-1`; join such names again."""
    for key, table in document.items():
        if not isinstance(table, dict):
            raise InputError(f'{path}: "{key}" is outside any model; put a line like [my-model] above it')
        name = prefix + key.lower()
        inner = {part: rest for part, rest in table.items() if part[:1].isdigit() and isinstance(rest, dict)}
        own = {field: value for field, value in table.items() if field not in inner}
        if own or not inner:
            yield name, own
        yield from _tables(inner, path, f"{name}.")


def _amended(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    tables = [key for key in new if isinstance(new[key], dict) and isinstance(old.get(key), dict)]
    return old | new | {key: old[key] | new[key] for key in tables}
