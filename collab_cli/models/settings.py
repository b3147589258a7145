"""The saved default model."""

from pathlib import Path

from pydantic import BaseModel

from collab_cli.errors import CollabError
from collab_cli.paths import config_dir
from collab_cli.stored import WriteError, read, write_json

FORMAT = 1


class _Settings(BaseModel):
    format: int = FORMAT
    default_model: str | None = None


def _path() -> Path:
    return config_dir() / "settings.json"


def saved_default() -> str | None:
    if not _path().is_file():
        return None
    return read(_path(), _Settings, newest=FORMAT, remedy="mend it or delete it").default_model


def save_default(spec: str | None) -> None:
    saved_default()  # A newer collab's file must not be overwritten.
    try:
        write_json(_path(), _Settings(default_model=spec))
    except WriteError as error:
        raise CollabError(f"{error}; pass -m instead") from None
