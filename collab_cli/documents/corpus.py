"""The documents that one question, or one run, may read."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

from collab_cli.documents.files import File, Notify, find_files
from collab_cli.documents.formats.plain import well_formed
from collab_cli.documents.index import Document, Index
from collab_cli.documents.indexing import add_document, current_index, key_of
from collab_cli.documents.passage import Passage
from collab_cli.documents.splitting import Text, split
from collab_cli.errors import InputError

_STDIN = "-"


class Corpus:
    """The passages of some documents as they were when it was opened. Its length is their number."""

    def __init__(self, index: Index, documents: Sequence[tuple[Document, str]]) -> None:
        """`documents` are in reading order, each with the path to show for it."""
        self._index = index
        self._documents = [(document, path) for document, path in documents if document.passages]
        self._paths = {document.id: path for document, path in self._documents}
        self._size = sum(document.passages for document, _ in documents)

    @classmethod
    def open(
        cls, paths: Sequence[str | os.PathLike[str]], notify: Notify, piped: bytes | None = None
    ) -> Self:
        """Files and folders; the path "-" stands for `piped`. Each skipped file is named through `notify`."""
        given = [os.fspath(path) for path in paths]
        if _STDIN in given and piped is None:
            raise InputError(
                'The path "-" stands for piped text, and there is none; pipe some in or give a file.'
            )
        on_disk = [path for path in given if path != _STDIN]
        files = find_files(on_disk, notify)
        index = _index(on_disk, files, piped if _STDIN in given else None, notify)
        known = index.documents()
        documents = [(known[key_of(file)], file.shown, file.named) for file in files]
        if _STDIN in given:
            documents.insert(0 if given[0] == _STDIN else len(files), (known[b"-"], "stdin", True))
        for document, path, named in documents:
            _report(document, path, named, notify)
        corpus = cls(index, [(document, path) for document, path, _ in documents])
        if not corpus:
            corpus.close()
            names = well_formed(", ".join("stdin" if path == _STDIN else path for path in given[:5]))
            raise InputError(
                f"Nothing to read in {names or 'an empty list of files'}; "
                "give text, Markdown, code, HTML, PDF, docx or JSONL files."
            )
        return corpus

    @classmethod
    def of(cls, passages: Sequence[tuple[str, str]], path: str) -> Self:
        """Titles and texts that are already at hand. They stay in memory."""
        index = Index.create()
        texts = (Text(well_formed(title), well_formed(text), is_record=True) for title, text in passages)
        return cls(index, [(index.add(b"", (part for text in texts for part in split(text, path))), path)])

    def search(self, query: str, k: int) -> list[Passage]:
        """The best `k` of the passages that share a word with `query`, best first."""
        return list(self._index.search(query, k, self._paths, self._size))

    def rarities(self, words: Iterable[str]) -> dict[str, float]:
        """The search's weight for each of some `terms`. One that no passage holds counts as the rarest."""
        return self._index.rarities(words, self._size)

    def passages(self) -> Iterator[Passage]:
        for document, path in self._documents:
            yield from self._index.passages(document, path)

    @property
    def sha256(self) -> str:
        """Of the passages' titles and texts, wherever the files are and in whatever order they were given."""
        return hashlib.sha256(
            "".join(sorted(document.sha256 for document, _ in self._documents)).encode()
        ).hexdigest()

    def close(self) -> None:
        self._index.close()

    def __len__(self) -> int:
        return self._size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _index(paths: Sequence[str], files: Sequence[File], piped: bytes | None, notify: Notify) -> Index:
    """Text from a pipe is added to a copy in memory, so that it never reaches the disk."""
    pipes = {file.real: file for file in files if file.is_pipe}
    lasting = [path for path in paths if path not in pipes]
    regular = [file for file in files if not file.is_pipe]
    index = current_index(lasting, regular, notify) if lasting else Index.create()
    if piped is None and not pipes:
        return index
    with closing(index):
        in_memory = Index.create(copy_of=index)
    if piped is not None:
        add_document(in_memory, b"-", "", piped)
    for file in pipes.values():
        add_document(in_memory, key_of(file), file.name, Path(file.real))
    return in_memory


def _report(document: Document, path: str, named: bool, notify: Notify) -> None:
    if document.passages:
        if document.problem:
            notify(f"{path}: {document.problem}.")
    elif named or (document.problem and not document.is_binary):
        notify(f"Skipped {path}: {document.problem or 'it holds no text'}.")
