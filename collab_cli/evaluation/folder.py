"""A run folder on disk: one writer at a time, and whatever stops it, the same command goes on."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from collab_cli.errors import CollabError, InputError
from collab_cli.evaluation.records import FORMAT, Manifest, Source
from collab_cli.stored import is_draft, read_versioned, write_json

MANIFEST = "run.json"
RECORDS = "records.jsonl"
_LOCK = ".lock"

R = TypeVar("R", bound=BaseModel)


class _Identified(BaseModel):
    id: str


class RunWriter:
    def __init__(self, path: Path, file: FileIO) -> None:
        self._path = path
        self._file = file
        self.done: set[str] = set()
        """The ids of the questions on disk, failed ones included."""
        end = 0
        for record, end in _scan(path / RECORDS, _Identified):  # noqa: B007
            self.done.add(record.id)
        file.truncate(end)
        file.seek(max(end - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            self._write(b"\n")

    def append(self, record: BaseModel) -> None:
        """Write a record, which must have an `id`. Nothing is buffered, so `kill -9` cannot lose it."""
        self._write(record.model_dump_json().encode() + b"\n")
        self.done.add(vars(record)["id"])

    def _write(self, data: bytes) -> None:
        start = self._file.seek(0, os.SEEK_END)
        with _writing(self._path):
            try:
                while data:
                    data = data[self._file.write(data) :]
            except BaseException:
                self._file.truncate(start)
                raise


@contextmanager
def open_run(path: Path, manifest: Manifest) -> Iterator[RunWriter]:
    """Start the run at `path`, or resume it if it is the run that `manifest` describes."""
    _refuse_foreign(path)
    lock = FileLock(path / _LOCK, blocking=False)
    with _writing(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{path} is in use by another collab process; wait for it or pass another --out"
            ) from None
    try:
        if (path / MANIFEST).exists():
            _refuse_changes(path, manifest)
        else:
            with _writing(path):
                write_json(path / MANIFEST, manifest)
        with _writing(path):
            file = FileIO(path / RECORDS, "a+")
        with file:
            yield RunWriter(path, file)
            with _writing(path):
                os.fsync(file.fileno())
    finally:
        lock.release()


def read_manifest(path: Path) -> Manifest:
    file = path / MANIFEST
    if not file.is_file():
        found = f"it has no {MANIFEST}" if path.is_dir() else "no such folder"
        raise InputError(f"{path} is not a run: {found}; pass a folder that `collab eval --out` wrote")
    try:
        return read_versioned(file, Manifest, FORMAT)
    except ValidationError as error:
        raise InputError(f"{file}: {_fault(error)}; restore the file or start a new run") from None


def read_records(path: Path, record_type: type[R]) -> Iterator[R]:
    """The run's records in the order written, less a torn last line. Safe while the run goes on."""
    return (record for record, _ in _scan(path / RECORDS, record_type))


def read_ids(path: Path) -> Iterator[str]:
    return (record.id for record in read_records(path, _Identified))


def differences(old: Manifest, new: Manifest) -> list[str]:
    """Each thing, apart from the shard, that could give the two runs different answers."""
    found = []
    for name, was, now in (("model", old.models, new.models), ("data", [old.data], [new.data])):
        if [source.sha256 for source in was] != [source.sha256 for source in now]:
            found.append(f"{name} was {_sources(was)}, now {_sources(now)}")
    before, after = _comparable(old), _comparable(new)
    for name in before | after:
        if before.get(name) != after.get(name):
            found.append(f"{name} was {_shown(before.get(name))}, now {_shown(after.get(name))}")
    if not found and old.questions != new.questions:
        found.append(f"the number of questions was {old.questions}, now {new.questions}")
    return found


def _comparable(manifest: Manifest) -> dict[str, object]:
    return {
        "experiment": manifest.experiment,
        "method list": ",".join(sorted(manifest.methods)),
        **{f"setting {name}": value for name, value in manifest.settings.items()},
        **{f"prompt {name}": digest[:12] for name, digest in manifest.prompts.items()},
    }


def _sources(sources: list[Source]) -> str:
    return " + ".join(f"{source.name} ({source.sha256[:12]})" for source in sources)


def _shown(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)


def _refuse_changes(path: Path, manifest: Manifest) -> None:
    old = read_manifest(path)
    changes = differences(old, manifest)
    if old.shard != manifest.shard:
        changes.append("shard was {}/{}, now {}/{}".format(*old.shard, *manifest.shard))
    if changes:
        raise InputError(
            f"{path} holds a different run: {'; '.join(changes)}.\n"
            "Use the same values to resume it, or pass another --out."
        )


def _refuse_foreign(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; pass a folder as --out")
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    others = [name for name in names - {_LOCK, ".DS_Store", "lost+found"} if not is_draft(name, MANIFEST)]
    if others and MANIFEST not in names:
        raise InputError(f"{path} is not empty and has no {MANIFEST}; pass a new or empty folder as --out")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CollabError(
            f"cannot write to {path}: {error.strerror or error}.\n"
            "Finished questions are kept; fix that and run the same command to go on."
        ) from None


def _scan(file: Path, record_type: type[R]) -> Iterator[tuple[R, int]]:
    """Each record, with the offset at which its line ends."""
    if not file.exists():
        return
    end = 0
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            end += len(line)
            if line.isspace():
                continue
            try:
                record = record_type.model_validate_json(line.removeprefix(BOM_UTF8))
            except ValidationError as error:
                broken_json = error.errors()[0]["type"] == "json_invalid"
                if broken_json and "trailing characters" in error.errors()[0]["msg"]:
                    # Not a torn write: dropping this line could lose many finished questions.
                    raise InputError(
                        f"{file} line {number}: text follows the record; end each record with a line feed"
                    ) from None
                if broken_json and (not line.endswith(b"\n") or all(map(bytes.isspace, lines))):
                    return
                raise InputError(
                    f"{file} line {number}: {_fault(error)}; delete the line and resume the run to redo it"
                ) from None
            yield record, end


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return "not valid JSON in UTF-8"
    field = ".".join(map(str, first["loc"]))
    return f'"{field}": {first["msg"].lower()}' if field else first["msg"].lower()
