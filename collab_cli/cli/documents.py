"""`collab documents`: see what is read from files, and what a search finds. No model is loaded."""

import sys
from collections.abc import Iterable, Sequence
from textwrap import indent
from typing import TYPE_CHECKING

import click

from collab_cli.cli.console import notice, print_json, printable

if TYPE_CHECKING:
    from collab_cli.documents import Corpus, Passage

_json_option = click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each passage.")


@click.group("documents")
def command() -> None:
    """See what is read from your files, and what a search finds.

    \b
    Examples:
      collab documents show manual.pdf
      collab documents search -f notes/ "Who is on call?"
    """


@command.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@_json_option
def show(paths: tuple[str, ...], as_json: bool) -> None:
    """Print the passages of files and folders, or with - those of piped text.

    \b
    Example:
      collab documents show manual.pdf notes/
    """
    with _open(paths) as corpus:
        _print(corpus.passages(), as_json)


@command.command()
@click.argument("words", metavar="[PATH]... QUERY", nargs=-1, required=True)
@click.option("-f", "--file", "paths", metavar="PATH", multiple=True, required=True, help="A file or folder.")
@click.option("--passages", type=click.IntRange(1), default=10, show_default=True, help="The most to print.")
@_json_option
def search(words: tuple[str, ...], paths: tuple[str, ...], passages: int, as_json: bool) -> None:
    """Print the passages that a question finds, in the order in which ask would read them.

    \b
    Example:
      collab documents search -f notes/ "Who is on call?"
    """
    from collab_cli.documents import two_hop_search

    *more_paths, query = words
    if not query.strip():
        raise click.UsageError("The query is empty.")
    with _open([*paths, *more_paths]) as corpus:
        found = two_hop_search(corpus, query, passages)
    if not found:
        notice("No passage shares a word with the query.")
    _print(found, as_json)


def _open(paths: Sequence[str]) -> "Corpus":
    from collab_cli.documents import Corpus
    from collab_cli.documents.limits import MAX_FILE_BYTES

    return Corpus.open(paths, notice, sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if "-" in paths else None)


def _print(passages: Iterable["Passage"], as_json: bool) -> None:
    for passage in passages:
        if as_json:
            fields = {name: getattr(passage, name) for name in ("path", "line", "page", "title", "text")}
            print_json(fields | ({"page_label": passage.page_label} if passage.page_label else {}))
        else:
            print(printable(f"{passage.place}  {passage.title}".rstrip()))
            print(indent(printable(passage.text), "    "), end="\n\n")
