"""The documents that one question, or one run, may read."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby, pairwise
from typing import Self

from collab_cli.documents import formats
from collab_cli.documents.closeness import LOOKED_AT, closest_first
from collab_cli.documents.files import AnyPath, File, Notify, find_files
from collab_cli.documents.index import Document, Index
from collab_cli.documents.indexing import add_document, current_index, has_stamp, key_of, stamp_of
from collab_cli.documents.passage import Passage
from collab_cli.documents.splitting import Text, split
from collab_cli.documents.words import codes, terms
from collab_cli.errors import InputError
from collab_cli.stored import well_formed

_STDIN = "-"


class Corpus:
    """The passages of some documents as they were when it was opened. Its length is their number."""

    def __init__(self, index: Index, documents: Sequence[tuple[Document, str]]) -> None:
        """`documents` are in reading order, each with the path to show for it."""
        self._index = index
        self._documents = [(document, path) for document, path in documents if document.passages]
        self._paths = {document.id: path for document, path in self._documents}
        self._size = sum(document.passages for document, _ in documents)
        self._lasting: Sequence[str] = ()
        self._left_out: Sequence[AnyPath] = ()
        self._stamps: dict[bytes, str] = {}

    @classmethod
    def open(
        cls,
        paths: Sequence[AnyPath],
        notify: Notify,
        piped: bytes | None = None,
        leave_out: Sequence[AnyPath] = (),
    ) -> Self:
        """Files and folders; the path "-" stands for `piped`. Each skipped file is named through `notify`.

        The files and folders in `leave_out` are not read, even if they are among `paths`.
        """
        given = [os.fspath(path) for path in paths]
        if _STDIN in given and piped is None:
            raise InputError(
                'The path "-" stands for piped text, and there is none; pipe some in or give a file.'
            )
        on_disk = [path for path in given if path != _STDIN]
        files = find_files(on_disk, notify, leave_out)
        index = _index(on_disk, files, piped if _STDIN in given else None, notify)
        known = index.documents()
        documents = [(known[key_of(file)], file.shown) for file in files]
        if _STDIN in given:
            documents.insert(0 if given[0] == _STDIN else len(files), (known[b"-"], "stdin"))
        for document, path in documents:
            _report(path, bool(document.passages), document.problem, notify)
        corpus = cls(index, documents)
        corpus._lasting, corpus._left_out = _without_pipes(on_disk, files), leave_out
        corpus._stamps = {
            key_of(file): known[key_of(file)].stamp or stamp_of(file) for file in files if not file.is_pipe
        }
        if not corpus:
            corpus.close()
            names = well_formed(", ".join("stdin" if path == _STDIN else path for path in given[:5]))
            raise InputError(
                f"Nothing to read in {names or 'an empty list of files'}; "
                "give text, Markdown, code, HTML, PDF, Office, mail or JSONL files."
            )
        return corpus

    @classmethod
    def of(cls, passages: Sequence[tuple[str, str]], path: str) -> Self:
        """Titles and texts that are already at hand. They stay in memory."""
        index = Index.create()
        texts = (Text(well_formed(title), well_formed(text), is_record=True) for title, text in passages)
        return cls(index, [(index.add(b"", (part for text in texts for part in split(text, path))), path)])

    def changed(self) -> bool:
        """Whether a file has been edited, added or removed since. It costs a listing of the folders."""
        try:
            files = find_files(self._lasting, lambda notice: None, self._left_out)
        except InputError:
            return True
        same = (has_stamp(file, self._stamps.get(key_of(file), "")) for file in files)
        return len(files) != len(self._stamps) or not all(same)

    def search(self, question: str, k: int) -> list[Passage]:
        """The best `k` of the passages that share a word with `question`, best first."""
        found = self.matching(question, max(k, LOOKED_AT))
        return closest_first(found, question, self.rarities({*terms(question), *codes(question)}))[:k]

    def matching(self, query: str, k: int) -> list[Passage]:
        """The same for words that need not stand together."""
        return list(self._index.search(query, k, self._paths, self._size))

    def rarities(self, words: Iterable[str]) -> dict[str, float]:
        """The search's weight for each of some `terms`. One that no passage holds counts as the rarest."""
        return self._index.rarities(words, self._size)

    def passages(self) -> Iterator[Passage]:
        for document, path in self._documents:
            yield from self._index.passages(document, path)

    def section(self, passage: Passage) -> list[Passage]:
        """It and its neighbours under the same title, in order."""
        return next((section for section in self._sections(passage.path) if passage in section), [passage])

    def section_before(self, passage: Passage) -> list[Passage]:
        pairs = pairwise(self._sections(passage.path))
        return next((before for before, section in pairs if passage in section), [])

    def _sections(self, path: str) -> Iterator[list[Passage]]:
        for document, shown in self._documents:
            if shown == path:
                passages = self._index.passages(document, path)
                yield from (list(run) for _, run in groupby(passages, lambda one: one.title))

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
    pipes = [file for file in files if file.is_pipe]
    lasting = _without_pipes(paths, files)
    regular = [file for file in files if not file.is_pipe]
    index = current_index(lasting, regular, notify) if lasting else Index.create()
    if piped is None and not pipes:
        return index
    with closing(index):
        in_memory = Index.create(copy_of=index)
    if piped is not None:
        add_document(in_memory, b"-", formats.read_piped(piped))
    for file in pipes:
        add_document(in_memory, key_of(file), formats.read_file(file))
    return in_memory


def _without_pipes(paths: Sequence[str], files: Sequence[File]) -> list[str]:
    pipes = {file.real for file in files if file.is_pipe}
    return [path for path in paths if path not in pipes]


def whole_texts(
    paths: Sequence[AnyPath], notify: Notify, leave_out: Sequence[AnyPath] = ()
) -> Iterator[tuple[str, str]]:
    """The path and text of each document that a Corpus would read, one at a time. Nothing is stored."""
    for file in find_files([os.fspath(path) for path in paths], notify, leave_out):
        contents = formats.read_file(file)
        parts = (f"{part.title}\n{part.text}" if part.is_record else part.text for part in contents.texts)
        text = "\n\n".join(part.strip() for part in parts).strip()
        _report(file.shown, bool(text), contents.problem, notify)
        if text:
            yield file.shown, text


def _report(path: str, is_read: bool, problem: str, notify: Notify) -> None:
    if problem:
        notify(f"{path}: {problem}." if is_read else f"Skipped {path}: {problem}.")
