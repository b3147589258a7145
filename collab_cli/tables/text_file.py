"""A file as text that can be read again and again, a line at a time."""

import gzip
import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO

from collab_cli.errors import InputError
from collab_cli.tables.table import check_file_size

_BYTE_ORDER_MARK = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_FENCE = re.compile(r"\s*```\w*\s*")
_PIECE = 2**16


class TextFile:
    def __init__(self, file: IO[bytes], name: str, tidy: bool) -> None:
        """`tidy` ends every line with a line feed. Only one pass may be under way at a time."""
        self.name = name
        self._file = file
        self._tidy = tidy
        self.byte_order_mark = False
        """Whether one has been met."""

    def lines(self) -> Iterator[str]:
        return self._unfenced(self._read(whole_lines=True, newline=None if self._tidy else ""))

    def pieces(self) -> Iterator[str]:
        """The lines, which all end alike, with long ones in parts."""
        return self._unfenced(self._read(whole_lines=False, newline=None))

    def opening(self) -> str:
        """The first few characters that are not white space."""
        opening = ""
        for piece in self.pieces():
            opening += "".join(piece.split())
            if len(opening) > 1:
                break
        return opening

    def _read(self, whole_lines: bool, newline: str | None) -> Iterator[str]:
        os.lseek(self._file.fileno(), 0, os.SEEK_SET)
        with ExitStack() as stack:
            data = stack.enter_context(open(self._file.fileno(), "rb", closefd=False))
            unpacked = gzip.GzipFile(fileobj=data) if self.name.lower().endswith(".gz") else data
            text = stack.enter_context(io.TextIOWrapper(unpacked, "utf-8", "surrogateescape", newline))
            yield from self._checked(text, whole_lines)

    def _checked(self, text: IO[str], whole_lines: bool) -> Iterator[str]:
        """In pieces even for whole lines, since a compressed file does not tell its size beforehand."""
        number, size = 1, 0
        held: list[str] = []
        while piece := text.readline(_PIECE):
            size += len(piece)
            check_file_size(self.name, size)
            if not piece.isascii() and _UNDECODED.search(piece):
                raise InputError(f"{self.name} line {number}: not UTF-8 text; save the file as UTF-8")
            if "\0" in piece:
                raise InputError(f"{self.name} line {number}: holds a NUL byte; save the file as UTF-8 text")
            # On any line, as files joined with `cat` keep theirs.
            self.byte_order_mark |= piece.startswith(_BYTE_ORDER_MARK)
            held.append(piece.removeprefix(_BYTE_ORDER_MARK))
            ends_line = piece.endswith(("\n", "\r"))
            number += ends_line
            if ends_line or not whole_lines:
                yield "".join(held)
                held.clear()
        if held:
            yield "".join(held)

    @staticmethod
    def _unfenced(lines: Iterator[str]) -> Iterator[str]:
        """Without the code fence around rows pasted from a chat. The lines keep their numbers."""
        for line in lines:
            if _FENCE.fullmatch(line):
                rest = list(lines)
                last = max((index for index, each in enumerate(rest) if each.strip()), default=None)
                closed = last is not None and rest[last].strip() == "```"
                yield from ["\n", *rest[:last]] if closed else [line, *rest]
            elif line.strip():
                yield from chain([line], lines)
            else:
                yield line
