"""A piece of a document that the model can read, and the quotes that can be taken from it."""

from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import PurePath

from pydantic import BaseModel, ConfigDict, Field

from collab_cli.documents.sentences import Span, sentence_spans

TITLE_SEPARATOR = " > "
EARLIER_MAIL = "quoted from an earlier mail"
"""The heading that is put above what a reply or a forwarded mail repeats."""


class Quote(BaseModel):
    """A quote, verbatim apart from white space, and where it starts."""

    model_config = ConfigDict(frozen=True)

    path: str
    line: int | None = None
    page: int | None = None
    quote: str
    page_label: str | None = Field(default=None, exclude_if=lambda label: label is None)
    """The number that is printed on the page, where it is not `page`."""
    heading: str | None = Field(default=None, exclude_if=lambda heading: heading is None)
    """The headings above it, which may show that it is about something else."""

    @property
    def place(self) -> str:
        return _place(self)


@dataclass(frozen=True, slots=True)
class Passage:
    """A passage found by two searches is equal to itself, whatever its scores."""

    path: str
    title: str
    text: str
    line: int | None = None
    page: int | None = None
    score: float = field(default=0.0, compare=False)
    """How well it matches the query. Higher is better, and it is 0 outside a search."""
    rows: tuple[Span, ...] = field(default=(), repr=False)
    """The ranges of `text` that are code or tables."""
    line_starts: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    """Offsets in `text` with their lines in the file, where counting line breaks does not give them."""
    page_label: str | None = field(default=None, repr=False)

    @property
    def place(self) -> str:
        return _place(self)

    @property
    def is_earlier_mail(self) -> bool:
        return self.title.endswith(TITLE_SEPARATOR + EARLIER_MAIL)

    def spans(self) -> list[Span]:
        """Of its sentences. A heading, a list item, a table's row and a line of code each count as one."""
        return sentence_spans(self.text, self.rows)

    def sentences(self) -> list[Quote]:
        return [self._source(*span) for span in self.spans()]

    def quote(self, start: int, end: int) -> Quote:
        """The whole sentences around `text[start:end]`."""
        spans = self.spans() or [(0, 0)]
        first = next((span for span in spans if span[1] > start), spans[-1])
        last = max([first, *(span for span in spans if span[0] < end)])
        return self._source(first[0], last[1])

    def _source(self, start: int, end: int) -> Quote:
        quote = " ".join(self.text[start:end].split())
        headings = dropwhile(PurePath(self.path).parts.__contains__, self.title.split(TITLE_SEPARATOR))
        return Quote(
            path=self.path,
            line=self._line_at(start),
            page=self.page,
            quote=quote,
            page_label=self.page_label,
            heading=TITLE_SEPARATOR.join(headings) or None,
        )

    def _line_at(self, offset: int) -> int | None:
        if self.line_starts:
            return max(mark for mark in self.line_starts if mark[0] <= offset)[1]
        return None if self.line is None else self.line + self.text.count("\n", 0, offset)


def _place(source: Quote | Passage) -> str:
    """Such as `notes.md:7` or `manual.pdf page 5 (printed 2)`."""
    if source.page:
        printed = f" (printed {source.page_label})" if source.page_label else ""
        return f"{source.path} page {source.page}{printed}"
    return f"{source.path}:{source.line}" if source.line else source.path
