"""Data sets on the Hugging Face hub, and local copies of them.

`datasets` finds and downloads the files of one configuration and split, and our own readers read them.
Its `load_dataset` would download every split, and turn the cells `None` and `007` of a CSV into a null and 7.
"""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from collab_cli.errors import CollabError, InputError
from collab_cli.paths import cache_dir
from collab_cli.stored import write_whole
from collab_cli.tables.reading import SUFFIXES, suffix
from collab_cli.tables.table import check_file_size, listing

# In order of preference.
SPLITS = {
    "test": "test",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "dev",
    "train": "train",
}
# The whole of MMLU, GSM8K and HotpotQA, none of which declares a default.
_USUAL_CONFIGS = ("all", "main", "distractor")


def preferred_split(splits: Iterable[str], source: str) -> str | None:
    present = set(splits)
    if "medmcqa" in Path(source).name.lower() and not present.isdisjoint(("validation", "dev")):
        # Its test rows were published without answers.
        present.discard("test")
    return next((name for name in SPLITS if name in present), None)


def has_card(folder: Path) -> bool:
    """Whether `folder` has a data set card that maps configurations and splits to files."""
    card = folder / "README.md"
    if not card.is_file():
        return False
    check_file_size(card.name, card.stat().st_size)
    text = card.read_text(encoding="utf-8", errors="replace")
    return text.startswith("---") and "\nconfigs:" in text.partition("\n---")[0]


def hub_files(name: str, config: str | None, split: str | None) -> list[Path]:
    """Downloads once. Later calls need no network, and a resumed run sees the same rows."""
    key = hashlib.sha256(json.dumps([name, config, split]).encode()).hexdigest()
    note = cache_dir() / "datasets" / f"{key}.json"
    try:
        files = [Path(file) for file in json.loads(note.read_bytes())]
    except (OSError, ValueError, TypeError):
        files = []
    if not files or not all(file.exists() for file in files):
        files = card_files(name, config, split)
        write_whole(note, json.dumps([str(file) for file in files]).encode())
    return files


def card_files(name: str, config: str | None, split: str | None) -> list[Path]:
    """The files of one split of a hub data set, or of a folder laid out like one."""
    import datasets

    # Otherwise it asks a second server for column types, and reports each load to a third.
    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    with _plain_errors(name):
        configs = datasets.get_dataset_config_names(name)
        config = config or next((usual for usual in _USUAL_CONFIGS if usual in configs), None)
        if config is not None and config not in configs:
            raise InputError(f'{name}: no configuration "{config}"; pass --config with {listing(configs)}')
        try:
            builder = datasets.load_dataset_builder(name, config, cache_dir=str(cache_dir() / "datasets"))
        except ValueError as error:
            if "Config name is missing" not in str(error):
                raise
            raise InputError(f"{name}: has several parts; pass --config with {listing(configs)}") from error
        if not builder.config.data_files:
            # With no network `datasets` falls back on its own converted copy, which lists no files.
            raise ConnectionError("the hub did not answer")
        splits = {str(key): list(files) for key, files in builder.config.data_files.items()}
        split = split or preferred_split(splits, name) or (next(iter(splits)) if len(splits) == 1 else None)
        if split not in splits and split != "all":
            raise InputError(f"{name}: pass --split with one of its splits: {listing(splits)}")
        urls = splits[split] if split in splits else [url for files in splits.values() for url in files]
        if any(suffix(Path(url)) not in SUFFIXES for url in urls):
            raise InputError(f"{name}: its files are not {', '.join(SUFFIXES)}; export it to one of those")
        return [Path(file) for file in datasets.DownloadManager().download(urls)]


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    """`datasets` passes on the errors of its HTTP, YAML and file system libraries, which share no base."""
    logging.getLogger("datasets").setLevel(logging.ERROR)
    local = Path(name).is_dir()
    try:
        yield
    except CollabError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        if local:
            raise InputError(f"{name}: {cause}; check `configs` in its README.md, or name a file") from error
        if isinstance(error, FileNotFoundError | RuntimeError):
            raise InputError(f"{name}: no such file, and from the hub: {cause}; check the name") from error
        raise CollabError(
            f"{name}: no such file, and it could not be fetched from the hub: {cause}. "
            "Check the name and the network, or pass a downloaded copy."
        ) from error
