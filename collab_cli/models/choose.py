"""From what the user typed, or did not, to a model on disk."""

import difflib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from collab_cli.errors import InputError
from collab_cli.llama.parts import is_first_part, require_parts, total_size
from collab_cli.models import store
from collab_cli.models.catalogue import Entry, catalogue, of_family, user_catalogue
from collab_cli.models.elsewhere import Kept, kept_files
from collab_cli.models.file import ModelFile
from collab_cli.models.ollama import Ollama, ollama_models
from collab_cli.models.settings import save_default, saved_default
from collab_cli.models.sources import (
    File,
    Folder,
    RefusedError,
    Repository,
    Source,
    of_quant,
    parse_source,
    stored_source,
)
from collab_cli.models.store import Notify, readable_size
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
    kept: Kept | None = None
    """Another program's copy of the file, which is used in place."""

    @property
    def path(self) -> Path:
        return self.kept.path if self.kept else self.source.path

    @property
    def on_disk(self) -> bool:
        return self.path.is_file()

    @property
    def keeper(self) -> str | None:
        """The program that the file belongs to, if that is not collab."""
        if self.kept:
            return self.kept.keeper
        return "Ollama" if isinstance(self.source, Ollama) else None

    def file(self) -> ModelFile:
        return ModelFile(self.name, self.path, self.entry.sampling, self.entry.think_sampling)

    def fault(self) -> str | None:
        """Why another program's model cannot be used, as far as its header tells."""
        from collab_cli.llama.header import require_chat_model

        try:
            path = self.source.blob() if isinstance(self.source, Ollama) else self.path
            require_chat_model(path, self.name)
        except InputError as error:
            return str(error)
        return None


def resolve(spec: str | None, notify: Notify) -> ModelFile:
    """The model that `spec` names, or the default one, fetched first if it is not on disk."""
    choice = located(default() if spec is None else find(spec))
    if spec is None and not choice.on_disk and not saved_default():
        _offer_others(notify)
    try:
        return _fetch(choice, notify)
    except RefusedError as refusal:
        if spec is not None or saved_default():
            raise
        notify(f"{DEFAULT} is not available: {refusal.reason}.")
        notify(f"Taking {FALLBACK} instead, a weaker model. Try again later: collab models pull {DEFAULT}")
        return _fetch(located(find(FALLBACK)), notify)


def installed() -> list[ModelFile]:
    """collab's own models on disk, the most preferred first."""
    return [choice.file() for choice in known() if choice.on_disk]


def known() -> list[Choice]:
    """The named models, then whatever else is in the models folder."""
    named = _named()
    files = set(filter(is_first_part, models_dir().glob("[!.]*.gguf"))) - {choice.path for choice in named}
    return named + [_unnamed(stored_source(path), named) for path in sorted(files)]


def others() -> list[Choice]:
    """The models of Ollama, LM Studio and the Hugging Face cache.

    A file goes by its stem, or by its whole path where another model has the same name.
    """
    own, files = known(), kept_files()
    names = Counter([choice.name.lower() for choice in own] + [kept.path.stem.lower() for kept in files])
    choices = [_unnamed(source, own) for source in ollama_models()]
    for kept in files:
        choice = replace(_unnamed(File(kept.path), own), kept=kept)
        choices.append(choice if names[choice.name.lower()] == 1 else replace(choice, name=choice.spec))
    return choices


def located(choice: Choice) -> Choice:
    """A hub model that collab lacks, with another program's copy of the same file if there is one."""
    if choice.on_disk or not isinstance(source := choice.source, Repository):
        return choice
    copies = {
        kept.path.name: kept for kept in kept_files() if (kept.repo or "").lower() == source.repo.lower()
    }
    names = [name for name in copies if not source.files or name in source.files]
    matches = of_quant(names, source.quant)
    return replace(choice, kept=copies[matches[0]]) if len(matches) == 1 else choice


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
    if choice := _called(spec, choices):
        return choice
    source = parse_source(spec, Path())
    if isinstance(source, File) and not source.path.is_file():
        theirs = others()
        if choice := _called(spec, theirs):
            return choice
        raise InputError(_not_found(spec, [choice.name for choice in choices + theirs]))
    if isinstance(source, File):
        require_parts(source.path)
    if isinstance(source, Ollama):
        source.blob()
    return _unnamed(source, choices)


def set_default(spec: str) -> Choice:
    choice = find(spec)
    _require_usable(choice)
    save_default(choice.spec)
    return choice


def remove(spec: str, notify: Notify) -> None:
    """Delete collab's copy of a model. The user's own files and other programs' are never deleted."""
    choice = find(spec)
    _require_own(choice)
    if not store.delete(choice.path, notify):
        _require_own(located(choice))
        raise InputError(f"{choice.name} is not on disk; see `collab models list`")
    if choice.spec == saved_default():
        save_default(None)
        notify(f"{choice.name} is no longer your default.")


def _require_own(choice: Choice) -> None:
    if choice.keeper:
        how = (
            f"run `ollama rm {choice.source.name}`"
            if isinstance(choice.source, Ollama)
            else "delete it there"
        )
        raise InputError(f"{choice.name} belongs to {choice.keeper}, so collab leaves it alone; {how}")
    if choice.path.parent.resolve() != models_dir().resolve():
        raise InputError(f"{choice.path} is your own file, and collab deletes only those in {models_dir()}")


def _require_usable(choice: Choice) -> None:
    """Loading checks this too, but would name a blob where the user typed a model."""
    if choice.keeper and (fault := choice.fault()):
        raise InputError(fault)


def _offer_others(notify: Notify) -> None:
    if usable := [choice for choice in others() if not choice.fault()]:
        lines = [
            f"  {choice.name} ({readable_size(total_size(choice.path))}, in {choice.keeper})"
            for choice in usable
        ]
        advice = (
            "To use one instead of downloading, press Ctrl-C and pass it to -m or `collab models default`."
        )
        notify("\n".join(["These models are already on this computer:", *lines, advice]))


def _fetch(choice: Choice, notify: Notify) -> ModelFile:
    _require_usable(choice)
    if not choice.on_disk:
        choice.source.fetch(choice.name, notify)
        if choice.entry.sha256 and choice.entry.sha256.lower() != choice.file().sha256():
            notify(
                f"The SHA-256 of {choice.name} is not the one in models.toml; its makers may have updated it."
            )
    return _advised(choice).file()


def _advised(choice: Choice) -> Choice:
    """A model whose entry leaves its sampling open is sampled as its family's makers advise."""
    unset = {"sampling", "think_sampling"} - choice.entry.model_fields_set
    if "sampling" not in unset:
        return choice
    family = of_family(choice.name) or of_family(_own_name(choice.path))
    advice = {key: getattr(family, key) for key in unset} if family else {}
    return replace(choice, entry=choice.entry.model_copy(update=advice))


def _own_name(path: Path) -> str:
    """A file that cannot be read is refused when it is loaded."""
    from collab_cli.llama.header import own_name

    with suppress(InputError, OSError):
        return own_name(path)
    return ""


def _called(name: str, choices: list[Choice]) -> Choice | None:
    return next((choice for choice in choices if choice.name.lower() == name.lower()), None)


def _named() -> list[Choice]:
    choices = []
    for name, entry in catalogue().items():
        try:
            source = parse_source(entry.source, user_catalogue().parent, entry.files)
        except InputError as error:
            raise InputError(f"{user_catalogue()} [{name}]: {error}") from None
        choices.append(Choice(name, name, source, entry))
    return choices


def _unnamed(source: Source, named: list[Choice]) -> Choice:
    """A named model's repository is that model. Another quantisation, or Ollama's copy, shares its advice."""
    name, kin = str(source), None
    if isinstance(source, Repository):
        for other in named:
            if isinstance(other.source, Repository) and other.source.repo.lower() == source.repo.lower():
                if source.quant == other.source.quant or (source.quant is None and other.entry.files):
                    return other
                kin = other
    elif isinstance(source, Ollama):
        kin = _called(source.name.replace(":", "-"), named)
    else:
        name = source.folder.name if isinstance(source, Folder) else source.path.stem
    entry = Entry(source=str(source))
    if kin:
        entry = Entry(
            source=str(source), sampling=kin.entry.sampling, think_sampling=kin.entry.think_sampling
        )
    return Choice(name, str(source), source, entry)


def _not_found(spec: str, names: list[str]) -> str:
    if spec.count("/") == 1 and not spec.startswith((".", "/", "~")) and not spec.lower().endswith(".gguf"):
        return f'no file or folder "{spec}"; for a hub repository, write hf:{spec}'
    if "/" in spec or "\\" in spec or spec.lower().endswith(".gguf"):
        return f"no model file at {spec}; check the path, or see `collab models list`"
    close = difflib.get_close_matches(spec.lower(), [name.lower() for name in names], n=1)
    hint = f"did you mean {close[0]}? See" if close else "see"
    return f'no model named "{spec}"; {hint} `collab models list`'
