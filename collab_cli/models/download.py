"""Getting one GGUF file out of a hub repository: its own if it has one, else by converting its weights."""

from collections.abc import Sequence
from pathlib import Path

from collab_cli.errors import InputError
from collab_cli.llama.parts import PART
from collab_cli.models.convert import check, convert
from collab_cli.models.hub import Hub
from collab_cli.models.sources import PREFERRED, of_quant
from collab_cli.models.store import DEFAULT_QUANT, Notify, readable_size, require_space
from collab_cli.models.weights import INDEX, shard_names

_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", INDEX)


def download(
    repo: str, quant: str | None, files: Sequence[str], scratch: Path, name: str, notify: Notify
) -> Path:
    """`files` are the repository's; the hub is asked for them when there are none."""
    hub = Hub(repo)
    files = files or hub.files()
    # An mmproj file is a vision model's projector, not a language model.
    ggufs = [file for file in files if file.lower().endswith(".gguf") and "mmproj" not in file.lower()]
    if file := pick(ggufs, quant, repo):
        _announce(name, hub, hub.size(file), scratch, notify)
        return hub.get(file, scratch)
    if "model.safetensors" in files or INDEX in files:
        return _converted(hub, files, quant or DEFAULT_QUANT, scratch, name, notify)
    if ggufs:
        raise InputError(f"{repo} has no {quant or PREFERRED[0]} file. {_choose_among(ggufs, repo)}")
    raise InputError(f"{repo} holds neither a GGUF file nor model.safetensors")


def pick(ggufs: list[str], quant: str | None, repo: str) -> str | None:
    matches = of_quant(ggufs, quant)
    whole = [file for file in matches if not PART.search(file)]
    if matches and not whole:
        raise InputError(f"{repo} has that model only in parts; download them all and pass the first to -m")
    if len(whole) > 1:
        raise InputError(f"{repo} has several such files. {_choose_among(whole, repo)}")
    return whole[0] if whole else None


def _choose_among(ggufs: list[str], repo: str) -> str:
    return f"Write hf:{repo}:QUANT with the end of one of these names:\n" + ", ".join(
        sorted({Path(PART.sub("", file)).stem for file in ggufs})
    )


def _converted(hub: Hub, files: Sequence[str], quant: str, scratch: Path, name: str, notify: Notify) -> Path:
    folder = scratch / "source"
    for file in _DESCRIPTIONS:
        if file in files:
            hub.size(file)
            hub.get(file, folder)
    # Before the weights, so that a refusal does not cost the user gigabytes.
    check(folder, quant, name)
    shards = shard_names(folder)
    size = sum(hub.size(shard) for shard in shards)
    require_space(scratch, 2 * size, f"downloading and converting {name}")
    _announce(name, hub, size, scratch, notify)
    for shard in shards:
        hub.get(shard, folder)
    return convert(folder, scratch, quant, name, notify)


def _announce(name: str, hub: Hub, size: int, scratch: Path, notify: Notify) -> None:
    require_space(scratch, size, f"downloading {name}")
    notify(f"Downloading {hub.repo} ({readable_size(size)}).")
