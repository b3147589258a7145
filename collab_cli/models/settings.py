"""The saved default model."""

import os
from pathlib import Path

from pydantic import BaseModel

from collab_cli.errors import CollabError, InputError
from collab_cli.models.validation import parse, validate
from collab_cli.paths import config_dir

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
    if isinstance(found := data.get("format"), int) and found > FORMAT:
        raise InputError(
            f"{_path()} has format {found} and this collab reads format {FORMAT}; upgrade collab"
        )
    return validate(_Settings, data, str(_path())).default_model


def save_default(spec: str | None) -> None:
    saved_default()  # A newer collab's file must not be overwritten.
    draft = _path().with_suffix(f".{os.getpid()}")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(_Settings(default_model=spec).model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.replace(_path())
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise CollabError(f"cannot write {_path()}: {error.strerror}; pass -m instead") from None
