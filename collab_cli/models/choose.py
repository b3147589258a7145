"""From what the user typed, or did not, to a model on disk."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from collab_cli.errors import InputError
from collab_cli.models import store
from collab_cli.models.catalogue import Entry, catalogue, user_catalogue
from collab_cli.models.file import ModelFile
from collab_cli.models.refusal import RefusedError
from collab_cli.models.settings import save_default, saved_default
from collab_cli.models.sources import File, Folder, Repository, Source, parse_source, stored_source
from collab_cli.models.store import Notify
from collab_cli.paths import models_dir

DEFAULT = "qwen3-4b"
FALLBACK = "smollm2-1.7b"


@dataclass(frozen=True)
class Choice:
    """A model that may not be on disk yet. `spec` finds it again from any folder."""

    name: str
    spec: str
    source: Source
    entry: Entry

    @property
    def on_disk(self) -> bool:
        return self.source.path.is_file()

    def file(self) -> ModelFile:
        return ModelFile(self.name, self.source.path, self.entry.sampling, self.entry.think_sampling)


class Row(TypedDict):
    name: str
    source: str
    quant: str | None
    path: str | None
    bytes: int | None
    default: bool


def resolve(spec: str | None, notify: Notify) -> ModelFile:
    """The model that `spec` names, or the default one, fetched first if it is not on disk."""
    choice = default() if spec is None else find(spec)
    try:
        return _fetch(choice, notify)
    except RefusedError as refusal:
        if spec is not None or saved_default():
            raise
        notify(f"{DEFAULT} is not available: {refusal.reason}.")
        notify(f"Taking {FALLBACK} instead, a weaker model. Try again later: collab models pull {DEFAULT}")
        return _fetch(find(FALLBACK), notify)


def installed() -> list[ModelFile]:
    """The models on disk, the most preferred first."""
    return [choice.file() for choice in known() if choice.on_disk]


def describe(notify: Notify) -> list[Row]:
    """Every known model, and the default even where it is a file elsewhere."""
    choices = known()
    try:
        chosen = default()
    except InputError as error:
        notify(str(error))
        chosen = None
    if chosen and chosen not in choices:
        choices = [choice for choice in choices if choice.source.path != chosen.source.path] + [chosen]
    return [
        Row(
            name=choice.name,
            source=str(choice.source),
            quant=None if isinstance(choice.source, File) else choice.source.quant,
            path=str(choice.source.path) if choice.on_disk else None,
            bytes=choice.source.path.stat().st_size if choice.on_disk else choice.entry.bytes,
            default=choice == chosen,
        )
        for choice in choices
    ]


def known() -> list[Choice]:
    """The named models, then whatever else is in the models folder."""
    named = _named()
    others = sorted(set(models_dir().glob("[!.]*.gguf")) - {choice.source.path for choice in named})
    return named + [_unnamed(stored_source(path), named) for path in others]


def default() -> Choice:
    """The saved default, else the most preferred model on disk, else the one to download."""
    if not (saved := saved_default()):
        return next((choice for choice in known() if choice.on_disk), None) or find(DEFAULT)
    try:
        return find(saved)
    except InputError as error:
        raise InputError(
            f"{error}\nThat is your saved default; change it with `collab models default`."
        ) from None


def find(spec: str) -> Choice:
    if not (spec := spec.strip()):
        raise InputError("the model's name is empty; see `collab models list`")
    choices = known()
    for choice in choices:
        if choice.name.lower() == spec.lower():
            return choice
    source = parse_source(spec, Path())
    if isinstance(source, File) and not source.path.is_file():
        raise InputError(_not_found(spec, [choice.name for choice in choices]))
    return _unnamed(source, choices)


def set_default(spec: str) -> Choice:
    choice = find(spec)
    save_default(choice.spec)
    return choice


def remove(spec: str, notify: Notify) -> None:
    """Delete collab's copy of a model. The user's own files are never deleted."""
    choice = find(spec)
    path = choice.source.path
    if path.parent.resolve() != models_dir().resolve():
        raise InputError(f"{path} is your own file, and collab deletes only those in {models_dir()}")
    if not store.delete(path, notify):
        raise InputError(f"{choice.name} is not on disk; see `collab models list`")
    if choice.spec == saved_default():
        save_default(None)
        notify(f"{choice.name} is no longer your default.")


def _fetch(choice: Choice, notify: Notify) -> ModelFile:
    if not choice.on_disk:
        choice.source.fetch(choice.name, notify)
        if choice.entry.sha256 and choice.entry.sha256.lower() != choice.file().sha256():
            notify(
                f"The SHA-256 of {choice.name} is not the one in models.toml; its makers may have updated it."
            )
    return choice.file()


def _named() -> list[Choice]:
    choices = []
    for name, entry in catalogue().items():
        try:
            source = parse_source(entry.source, user_catalogue().parent, entry.files)
        except InputError as error:
            raise InputError(f"{user_catalogue()} [{name}]: {error}") from None
        choices.append(Choice(name, name, source, entry))
    return choices


def _unnamed(source: Source, others: list[Choice]) -> Choice:
    """A named model's repository is that model, and another quantisation of it shares its advice."""
    entry = Entry(source=str(source))
    if not isinstance(source, Repository):
        name = source.folder.name if isinstance(source, Folder) else source.path.stem
        return Choice(name, str(source), source, entry)
    for other in others:
        if isinstance(other.source, Repository) and other.source.repo.lower() == source.repo.lower():
            if source.quant == other.source.quant or (source.quant is None and other.entry.files):
                return other
            advice = {"sampling": other.entry.sampling, "think_sampling": other.entry.think_sampling}
            entry = entry.model_copy(update=advice)
    return Choice(str(source), str(source), source, entry)


def _not_found(spec: str, names: list[str]) -> str:
    if spec.count("/") == 1 and not spec.startswith((".", "/", "~")) and not spec.lower().endswith(".gguf"):
        return f'no file or folder "{spec}"; for a hub repository, write hf:{spec}'
    if "/" in spec or spec.lower().endswith(".gguf"):
        return f"no model file at {spec}; check the path, or see `collab models list`"
    close = difflib.get_close_matches(spec.lower(), names, n=1)
    hint = f"did you mean {close[0]}? See" if close else "see"
    return f'no model named "{spec}"; {hint} `collab models list`'
