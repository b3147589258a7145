"""Reading JSON and TOML files into pydantic models, and writing any file whole or not at all."""

import os
import shutil
import tomllib
from codecs import BOM_UTF8
from collections.abc import Iterable
from errno import EACCES
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import pydantic_core
from pydantic import BaseModel, ValidationError

from collab_cli.errors import CollabError, InputError

Model = TypeVar("Model", bound=BaseModel)


class WriteError(CollabError, OSError):
    """A file could not be written. The message names it."""


def read(file: Path, shape: type[Model], *, newest: int | None = None, remedy: str = "") -> Model:
    """A TOML or JSON file as a `shape`. Any fault is an InputError that names the file and ends in `remedy`.

    A file whose `format` is above `newest` is refused before its other fields are checked.
    """
    data = parse(file, remedy)
    if newest is not None and "format" in data:
        refuse_newer(file, validate(_Versioned, data, str(file), remedy).format, newest)
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise _refusal(f"{file}{_line_of(file, error)}: {explain(error)}", remedy) from None


def _line_of(file: Path, error: ValidationError) -> str:
    """Where the faulty key is in JSON that was written with an indent of 2, as `write_json` does."""
    starts = tuple(f'  "{key}":' for key in error.errors()[0]["loc"][:1])
    lines = enumerate(read_text(file).split("\n"), 1)
    return next((f" line {number}" for number, line in lines if line.startswith(starts)), "")


def without_mark(data: bytes) -> bytes:
    """Windows programs start UTF-8 with a byte order mark."""
    return data.removeprefix(BOM_UTF8)


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, with or without a byte order mark. Raises UnicodeDecodeError."""
    return without_mark(data).decode(errors=errors)


def with_newlines(text: str) -> str:
    """With one kind of line ending."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def well_formed(text: str) -> str:
    """Halves of surrogate pairs, which JSON and file names can hold, cannot be stored or printed."""
    return text.encode(errors="replace").decode()


def read_text(file: Path) -> str:
    try:
        return with_newlines(decode(file.read_bytes()))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def parse(file: Path, remedy: str = "") -> dict[str, Any]:
    """The top-level table of a file that is named *.toml, or the top-level object of any other."""
    language = "TOML" if file.suffix.lower() == ".toml" else "JSON"
    text = read_text(file)
    try:
        data = tomllib.loads(text) if language == "TOML" else pydantic_core.from_json(text)
    except (ValueError, RecursionError) as error:
        raise _refusal(f"{file} is not valid {language}: {error}", remedy) from None
    if not isinstance(data, dict):
        raise _refusal(f"{file} does not hold a JSON object", remedy)
    return data


def parse_line(line: bytes, shape: type[Model]) -> Model:
    """A line of JSON Lines. Raises ValidationError, as only the caller can tell a torn line from damage."""
    return shape.model_validate_json(without_mark(line))


def validate(shape: type[Model], data: object, where: str, remedy: str = "") -> Model:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise _refusal(f"{where}: {explain(error)}", remedy) from None


def explain(error: ValidationError, *, flags: bool = False) -> str:
    """The first fault in plain words. With `flags`, a field such as top_p is called --top-p."""
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if flags and key:
        key = "--" + str(first["loc"][0]).replace("_", "-")
    match first["type"]:
        case "json_invalid":
            return "not valid JSON in UTF-8"
        case "extra_forbidden":
            return f'unknown key "{key}"'
        case "missing":
            return f'"{key}" is missing'
        case "value_error":
            return f"{key}: " * bool(key) + str(first["ctx"]["error"])
    rule = first["msg"].replace("Input", "it", 1)
    return f"{key or 'the value'} is {first['input']!r:.60}; {rule[0].lower()}{rule[1:]}"


def refuse_newer(file: Path, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise InputError(f"{file} has format {version} and this collab reads {newest}; upgrade collab")


def _refusal(fault: str, remedy: str) -> InputError:
    return InputError(f"{fault}; {remedy}" if remedy else fault)


class _Versioned(BaseModel):
    format: int


def write_json(file: Path, content: BaseModel, *, private: bool = False) -> None:
    write_whole(file, content.model_dump_json(indent=2).encode(), b"\n", private=private)


def write_whole(file: Path, *chunks: bytes | memoryview, private: bool = False) -> None:
    write_chunks(file, chunks, private=private)


def write_chunks(file: Path, chunks: Iterable[bytes | memoryview], *, private: bool = False) -> None:
    """A reader finds the old file or the new one. A killed writer may leave a draft beside it.

    A link is followed, and a file keeps its permissions. A device or a pipe is simply written to.
    A `private` file, and any folder made for it, is its owner's alone from the start.
    """
    try:
        if _is_stream(file):
            with file.open("ab") as stream:
                stream.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(file)), chunks, private)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WriteError(f"cannot write {file}: {error.strerror or error}") from error


def make_folder(folder: Path, *, private: bool = False) -> None:
    """With any missing parents. A folder that is already there keeps its permissions."""
    if not folder.parent.exists():
        make_folder(folder.parent, private=private)
    folder.mkdir(0o700 if private else 0o777, exist_ok=True)


def _is_stream(file: Path) -> bool:
    # /dev/stdout leads to a regular file after `> out`, and the shell has that file open.
    descriptor = os.path.realpath(file.parent) in ("/dev", os.path.realpath("/dev/fd"))
    return descriptor or (file.exists() and not file.is_file())


def _replace(file: Path, chunks: Iterable[bytes | memoryview], private: bool) -> None:
    if file.exists() and not os.access(file, os.W_OK):
        raise PermissionError(EACCES, os.strerror(EACCES))
    if not file.parent.exists():
        make_folder(file.parent, private=private)
    draft = file.with_name(f"{_draft_prefix(file.name)}{uuid4().hex[:8]}.part")
    out = open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666))  # noqa: SIM115
    try:
        with out:
            if file.exists() and not private:
                shutil.copymode(file, draft)
            out.writelines(chunks)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def is_draft(name: str, of: str) -> bool:
    return name.startswith(_draft_prefix(of)) and name.endswith(".part")


def _draft_prefix(name: str) -> str:
    """Cut short, so that a file with the longest name allowed can have a draft too."""
    return f".{name[:50]}."
