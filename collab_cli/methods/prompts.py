"""The prompt files: the bundled ones, each replaced by the user's file of the same name."""

import hashlib
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from collab_cli.errors import InputError
from collab_cli.paths import bundled, config_dir


class PromptFile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    instruction: str
    examples: tuple[tuple[str, str], ...] = ()
    lead: str = ""
    """The reply is made to begin so, unless examples show how it begins or a thought comes first."""

    def sha256(self) -> str:
        """Of the content, so that comments and line ends do not count."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


def load_prompts(folder: Path | None = None) -> dict[str, PromptFile]:
    """`folder` takes the place of the `prompts` folder beside the user's settings."""
    if folder and not folder.is_dir():
        raise InputError(f"--prompts: {folder} is not a folder.")
    files = {path.stem: path for path in sorted(bundled("prompts").glob("*.toml"))}
    for path in (folder or config_dir() / "prompts").glob("[!.]*.toml"):
        if path.stem not in files:
            raise InputError(f"{path} replaces no prompt; the names are {', '.join(files)}.")
        files[path.stem] = path
    return {name: _read(path) for name, path in files.items()}


def _read(path: Path) -> PromptFile:
    try:
        return PromptFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f'{path}: "{fault["loc"][0]}": {fault["msg"]}. '
            "A prompt has an instruction, and examples as pairs of texts."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
