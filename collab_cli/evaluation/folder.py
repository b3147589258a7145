"""A run folder on disk: one writer at a time, and whatever stops it, the same command goes on.

Files are only appended to or replaced whole. So the new line of a question that has one already waits in
`updates.jsonl`, where readers find it, and takes the old line's place when the run ends.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from io import FileIO
from pathlib import Path
from typing import BinaryIO, Generic, NamedTuple, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from collab_cli import stored
from collab_cli.errors import CollabError, InputError
from collab_cli.evaluation import upgrade
from collab_cli.evaluation.identity import conflicts, resumed
from collab_cli.evaluation.records import Manifest, Record

MANIFEST = "run.json"
RECORDS = "records.jsonl"
UPDATES = "updates.jsonl"
_LOCK = ".lock"


class _Identified(BaseModel):
    id: str


R = TypeVar("R", Record, _Identified)


class _Line(NamedTuple, Generic[R]):
    record: R
    start: int
    text: bytes


class RunWriter:
    def __init__(self, path: Path, old: Manifest, new: Manifest) -> None:
        self._path = path
        self._starts: dict[str, int] = {}
        self.done: dict[str, tuple[str, ...]] = {}
        """For each question on disk, the methods that have a result."""
        _apply_updates(path)
        self._index()
        self.manifest = resumed(old, new, {name for names in self.done.values() for name in names})
        self._saved = False
        if self.manifest != old:
            self._save_manifest()

    def _save_manifest(self) -> None:
        """The first change to a folder stores the manifest as it was read, which is in today's format."""
        if not self._saved:
            stored.write_json(self._path / MANIFEST, self.manifest)
            self._saved = True

    def _index(self) -> None:
        """Notes where each record is, and removes a torn last line."""
        last = _Line(_Identified(id=""), 0, b"")
        with open(self._path / RECORDS, "a+b", opener=_like_manifest) as file:
            for record, start, text in _scan(file, upgrade.load_record):
                if record.id in self.done:
                    raise InputError(f'{file.name} has question "{record.id}" twice; delete one of the lines')
                self.done[record.id], self._starts[record.id] = tuple(record.results), start
                last = last._replace(start=start, text=text)
            file.truncate(last.start + len(last.text))
        if last.text and not last.text.endswith(b"\n"):
            _append(self._path / RECORDS, b"\n")

    def earlier(self, question: str) -> Record | None:
        """The question's record as it was when the folder was opened."""
        if question not in self._starts:
            return None
        with (self._path / RECORDS).open("rb") as file:
            return upgrade.load_record(_line_at(file, self._starts[question]))

    def write(self, record: Record) -> None:
        """Nothing is buffered, so `kill -9` cannot lose it."""
        with _writing(self._path):
            self._save_manifest()
            name = UPDATES if record.id in self.done else RECORDS
            _append(self._path / name, record.model_dump_json().encode() + b"\n")
        self.done[record.id] = tuple(record.results)


@contextmanager
def open_run(path: Path, manifest: Manifest) -> Iterator[RunWriter]:
    """Start the run at `path`, or resume it if the methods of `manifest` can go on there."""
    _refuse_foreign(path)
    lock = FileLock(path / _LOCK, blocking=False)
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Records hold the user's questions and passages.
        stored.make_folder(path, private=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{path} is in use by another collab process; wait for it or pass another --out"
            ) from None
    try:
        with _writing(path):
            if not (path / MANIFEST).exists():
                stored.write_json(path / MANIFEST, manifest, private=True)
            _refuse_changes(path, old := read_manifest(path), manifest)
            writer = RunWriter(path, old, manifest)
        yield writer
        with _writing(path):
            with (path / RECORDS).open("ab") as file:
                os.fsync(file.fileno())
            _apply_updates(path)
    finally:
        lock.release()


def read_manifest(path: Path) -> Manifest:
    file = path / MANIFEST
    if not file.is_file():
        found = f"it has no {MANIFEST}" if path.is_dir() else "no such folder"
        raise InputError(f"{path} is not a run: {found}; pass a folder that `collab eval --out` wrote")
    return upgrade.load_manifest(file)


def read_records(path: Path) -> Iterator[Record]:
    """The run's records in the order first written, less a torn last line. Safe while the run goes on."""
    return (record for record, _ in _current(path, upgrade.load_record))


def read_ids(path: Path) -> Iterator[str]:
    return (record.id for record, _ in _current(path, partial(stored.parse_line, shape=_Identified)))


def _refuse_changes(path: Path, old: Manifest, new: Manifest) -> None:
    changes = conflicts(old, new)
    if old.shard != new.shard:
        changes.append("shard was {}/{}, now {}/{}".format(*old.shard, *new.shard))
    if changes:
        raise InputError(
            f"{path} holds a different run: {'; '.join(changes)}.\n"
            f"Use the same values to resume it, or pass another --out.{upgrade.advice(old, new)}"
        )


def _refuse_foreign(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; pass a folder as --out")
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    others = names - {_LOCK, ".DS_Store", "lost+found"}
    if MANIFEST not in names and not all(stored.is_draft(name, MANIFEST) for name in others):
        raise InputError(f"{path} is not empty and has no {MANIFEST}; pass a new or empty folder as --out")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fault = error if isinstance(error, stored.WriteError) else f"cannot write to {path}: {error.strerror}"
        raise CollabError(
            f"{fault}.\nFinished questions are kept; fix that and run the same command to go on."
        ) from None


def _like_manifest(file: str, flags: int) -> int:
    """A new file is as private as the run's manifest, which its owner may have shared since."""
    return os.open(file, flags, Path(file).with_name(MANIFEST).stat().st_mode & 0o666 | 0o600)


def _append(path: Path, data: bytes) -> None:
    with FileIO(path, "a", opener=_like_manifest) as file:
        start = file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[file.write(data) :]
        except BaseException:
            file.truncate(start)
            raise


def _apply_updates(path: Path) -> None:
    """Doing it twice changes nothing, so it may be stopped anywhere."""
    if not (path / UPDATES).exists():
        return
    for draft in (file for file in path.iterdir() if stored.is_draft(file.name, RECORDS)):
        draft.unlink()
    lines = (text.removesuffix(b"\n") + b"\n" for _, text in _current(path, upgrade.load_record))
    stored.write_chunks(path / RECORDS, lines)
    (path / UPDATES).unlink()


def _current(path: Path, load: Callable[[bytes], R]) -> Iterator[tuple[R, bytes]]:
    """Each record with its line, or the update of both."""
    with ExitStack() as files:
        # In this order, so that updates which are applied meanwhile are seen in one file or the other.
        updates, records = (_opened(path / name, files) for name in (UPDATES, RECORDS))
        newer = {line.record.id: line.start for line in _scan(updates, load)}
        for record, _, text in _scan(records, load):
            if updates and record.id in newer:
                text = _line_at(updates, newer[record.id])
                record = load(text)
            yield record, text


def _opened(file: Path, files: ExitStack) -> BinaryIO | None:
    try:
        return files.enter_context(file.open("rb"))
    except FileNotFoundError:
        return None


def _line_at(file: BinaryIO, start: int) -> bytes:
    file.seek(start)
    return file.readline()


def _scan(file: BinaryIO | None, load: Callable[[bytes], R]) -> Iterator[_Line[R]]:
    if file is None:
        return
    end = file.seek(0)
    for number, text in enumerate(file, 1):
        start, end = end, end + len(text)
        if text.isspace():
            continue
        try:
            record = load(text)
        except ValidationError as error:
            where, first = f"{file.name} line {number}", error.errors()[0]
            broken_json = first["type"] == "json_invalid"
            if broken_json and "trailing characters" in first["msg"]:
                # Not a torn write: dropping this line could lose many finished questions.
                raise InputError(
                    f"{where}: text follows the record; end each record with a line feed"
                ) from None
            if broken_json and (not text.endswith(b"\n") or all(map(bytes.isspace, file))):
                return
            raise InputError(
                f"{where}: {stored.explain(error)}; delete the line and resume the run to redo it"
            ) from None
        yield _Line(record, start, text)
