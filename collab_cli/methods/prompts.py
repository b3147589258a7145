"""The prompt files: the bundled ones, each replaced by the user's file of the same name."""

import hashlib
from pathlib import Path
from string import Formatter

from pydantic import BaseModel, ConfigDict, field_validator

from collab_cli.errors import InputError
from collab_cli.paths import bundled, config_dir
from collab_cli.stored import read


class PromptFile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    instruction: str
    examples: tuple[tuple[str, str], ...] = ()
    lead: str = ""
    """The reply is made to begin so, unless examples show how it begins or a thought comes first."""
    wordings: tuple[str, ...] = ()
    """For a decision: the ways of putting it, each with a place for the {text}."""

    @field_validator("wordings")
    @classmethod
    def _have_places(cls, wordings: tuple[str, ...]) -> tuple[str, ...]:
        for wording in wordings:
            places = [name for _, name, _, _ in Formatter().parse(wording) if name is not None]
            if places.count("text") != 1 or not set(places) <= {"text", "question", "options"}:
                raise ValueError("each needs {text} once, and may have {question} and {options}")
        return wordings

    def sha256(self) -> str:
        """Of the content, so that comments and line ends do not count."""
        unused = set() if self.wordings else {"wordings"}
        return hashlib.sha256(self.model_dump_json(exclude=unused).encode()).hexdigest()


def prompt_files(folder: Path | None = None) -> dict[str, Path]:
    """`folder` takes the place of the `prompts` folder beside the user's settings."""
    if folder and not folder.is_dir():
        raise InputError(f"--prompts: {folder} is not a folder.")
    files = _bundled_files()
    for path in (folder or config_dir() / "prompts").glob("[!.]*.toml"):
        if path.stem not in files:
            raise InputError(f"{path} replaces no prompt; the names are {', '.join(files)}.")
        files[path.stem] = path
    return files


def load_prompts(folder: Path | None = None) -> dict[str, PromptFile]:
    return {name: _read(path) for name, path in prompt_files(folder).items()}


def bundled_prompts() -> dict[str, PromptFile]:
    return {name: _read(path) for name, path in _bundled_files().items()}


def _bundled_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("prompts").glob("*.toml"))}


def _read(path: Path) -> PromptFile:
    return read(path, PromptFile, remedy="a prompt has an instruction, and examples as pairs of texts")
