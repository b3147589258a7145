"""Bring an index up to date with the files."""

import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from collab_cli.documents import formats
from collab_cli.documents.cache import Cache, checksum
from collab_cli.documents.files import File, Notify
from collab_cli.documents.index import Document, Index
from collab_cli.documents.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES, MIB, Unreadable
from collab_cli.documents.splitting import split
from collab_cli.errors import InputError

# Some file systems keep times only to the nearest two seconds.
_CLOCK_STEP_SECONDS = 2
_WORTH_A_NOTICE_BYTES = 10 * MIB


def key_of(file: File) -> bytes:
    """The name is part of it because titles hold it, and a link may give a file another."""
    return os.fsencode(file.real) + b"\0" + file.name.encode()


def current_index(paths: Sequence[str], files: Sequence[File], notify: Notify) -> Index:
    """The stored index of `paths`, after reading those of its `files` that are new or have changed."""
    _check_total(files)
    cache = Cache(paths)
    stored = cache.load()
    changed, outdated = _changes(stored, files)
    if stored and not changed and not outdated:
        return stored
    if stored and 2 * _count(outdated) > _count(stored.documents().values()):
        # Removing a passage costs as much as adding one, so starting again is quicker.
        stored.close()
        stored, changed, outdated = None, list(files), []
    if sum(min(file.status.st_size, MAX_FILE_BYTES) for file in changed) > _WORTH_A_NOTICE_BYTES:
        notify(f"Indexing {len(changed):,} file{'s' * (len(changed) > 1)}. Later questions reuse the index.")

    def update(index: Index) -> None:
        for document in outdated:
            index.remove(document)
        for file in changed:
            add_document(index, key_of(file), file.name, Path(file.real), _stamp(file))
        index.commit()

    try:
        return cache.store(stored, update)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        notify(
            f"The index cannot be saved in {cache.folder} ({cause}), so the files are read again each time."
        )
        index = Index.create(copy_of=stored)
        update(index)
        return index
    finally:
        if stored:
            stored.close()


def _changes(stored: Index | None, files: Sequence[File]) -> tuple[list[File], list[Document]]:
    """The files to read, and the documents to remove."""
    known = stored.documents() if stored else {}
    changed = [file for file in files if not _unchanged(file, known.get(key_of(file)))]
    kept = {key_of(file) for file in files} - {key_of(file) for file in changed}
    return changed, [document for key, document in known.items() if key not in kept]


def _count(documents: Iterable[Document]) -> int:
    return sum(document.passages for document in documents)


def _check_total(files: Sequence[File]) -> None:
    sizes = {file.real: file.status.st_size for file in files if file.status.st_size <= MAX_FILE_BYTES}
    # Files are opened only when their sizes alone leave a doubt.
    if (
        sum(sizes.values()) > MAX_TEXT_BYTES
        and sum(size for path, size in sizes.items() if formats.is_text(path)) > MAX_TEXT_BYTES
    ):
        raise InputError(
            f"The files are over the limit of {MAX_TEXT_BYTES // MIB:,} MiB of text; give fewer of them."
        )


def add_document(index: Index, key: bytes, name: str, source: Path | bytes, stamp: str = "") -> None:
    """A file that cannot be read is recorded too, so that it is named each time without being read again."""
    warnings: list[str] = []
    try:
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as content:
            texts = formats.read(content, name, warnings.append)
    except Unreadable as error:
        empty = index.add(key, [])
        document = empty._replace(problem=str(error), is_binary=isinstance(error, formats.Binary))
    except OSError as error:
        # The cause may pass without any change to the file, so it is tried again next time.
        document, stamp = index.add(key, [])._replace(problem=error.strerror or str(error)), ""
    else:
        passages = (passage for text in texts for passage in split(text, path=""))
        document = index.add(key, passages)._replace(problem="; ".join(warnings))
    index.record(document._replace(stamp=stamp))


def _stamp(file: File) -> str:
    """A file that was just written may change again within the same tick, so its content counts too."""
    recent = time.time() - max(file.status.st_mtime, file.status.st_ctime) < _CLOCK_STEP_SECONDS
    return _content_stamp(file) if recent else _status_stamp(file)


def _unchanged(file: File, document: Document | None) -> bool:
    stamp = _status_stamp(file)
    if document is None or not document.stamp.startswith(stamp):
        return False
    return document.stamp == stamp or document.stamp == _content_stamp(file)


def _status_stamp(file: File) -> str:
    return f"{file.status.st_size} {file.status.st_mtime_ns} {file.status.st_ctime_ns};"


def _content_stamp(file: File) -> str:
    if file.status.st_size <= MAX_FILE_BYTES:
        with suppress(OSError):
            return _status_stamp(file) + checksum(Path(file.real))
    return _status_stamp(file)
