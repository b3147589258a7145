"""The saved default model."""

from pathlib import Path

from pydantic import BaseModel

from collab_cli.errors import CollabError, InputError
from collab_cli.models.validation import parse, validate
from collab_cli.paths import config_dir
from collab_cli.stored import refuse_newer, write_json

FORMAT = 1


class _Settings(BaseModel):
    format: int = FORMAT
    default_model: str | None = None


def _path() -> Path:
    return config_dir() / "settings.json"


def saved_default() -> str | None:
    if not _path().is_file():
        return None
    try:
        data = parse(_path())
    except InputError as error:
        raise InputError(f"{error}\nMend it or delete it.") from None
    refuse_newer(_path(), data.get("format"), FORMAT)
    return validate(_Settings, data, str(_path())).default_model


def save_default(spec: str | None) -> None:
    saved_default()  # A newer collab's file must not be overwritten.
    try:
        write_json(_path(), _Settings(default_model=spec))
    except OSError as error:
        raise CollabError(f"cannot write {_path()}: {error.strerror}; pass -m instead") from None
