"""reStructuredText stays as it was typed. Its headings are the underlined titles and the described names."""

import re
from collections.abc import Iterator
from heapq import merge

from collab_cli.documents.splitting import Heading, Text

_TITLE = re.compile(
    r"""(?:\A|(?<=\n\n))(?P<above>[!-/:-@\[-`{-~]{3,}+\ *\n)?
    \ *+(?P<name>(?=[^\w\n]*+\w)\S.*+)\n
    (?P<line>(?P<mark>[!-/:-@\[-`{-~])(?P=mark){2,}+)\ *$""",
    re.MULTILINE | re.VERBOSE,
)
_LINE = re.compile(r"^(?P<indent>[ \t]*+)\S.*", re.MULTILINE)
_DESCRIPTION = re.compile(
    r"""\.\.\ (?:\w+:)?(?:auto)?
    (?:class|exception|function|decorator|(?:class|static|decorator)?method|attribute|property|data|member
       |struct|enum|type|macro|option|envvar|confval)::\ +(?P<name>[^(\n]*[^(\s])""",
    re.VERBOSE,
)
"""Sphinx's directives that describe one thing of a program, such as `.. class:: Queue(size)`."""
_BELOW_TITLES = 100


def read_rst(text: str, name: str) -> Text:
    return Text(name, text, line=1, headings=list(merge(_titles(text), _descriptions(text))))


def _titles(text: str) -> Iterator[Heading]:
    """A title's level is that of its style, in the order in which the styles first appear."""
    levels: dict[tuple[str, bool], int] = {}
    for title in _TITLE.finditer(text):
        level = levels.setdefault((title["mark"], bool(title["above"])), len(levels))
        yield Heading(*title.span(), level, title["name"].replace("``", ""))


def _descriptions(text: str) -> Iterator[Heading]:
    """Each lasts as long as its indentation. A heading without a name marks where the text goes on."""
    around: list[int] = []
    for line in _LINE.finditer(text):
        indent, depth = len(line["indent"]), len(around)
        around = [outer for outer in around if outer < indent]
        if described := _DESCRIPTION.match(line[0], indent):
            yield Heading(*line.span(), _BELOW_TITLES + len(around), described["name"])
            around.append(indent)
        elif len(around) < depth:
            yield Heading(line.start(), line.start(), _BELOW_TITLES + len(around), "")
