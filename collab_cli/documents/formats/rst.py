"""reStructuredText stays as it was typed. Its underlined titles are headings."""

import re

from collab_cli.documents.splitting import Heading, Text

_TITLE = re.compile(
    r"""(?:\A|(?<=\n\n))(?P<above>[!-/:-@\[-`{-~]{3,}+\ *\n)?
    \ *+(?P<name>(?=[^\w\n]*+\w)\S.*+)\n
    (?P<line>(?P<mark>[!-/:-@\[-`{-~])(?P=mark){2,}+)\ *$""",
    re.MULTILINE | re.VERBOSE,
)


def read_rst(text: str, name: str) -> Text:
    """A title's level is that of its style, in the order in which the styles first appear."""
    found = Text(name, text, line=1)
    levels: dict[tuple[str, bool], int] = {}
    for title in _TITLE.finditer(text):
        level = levels.setdefault((title["mark"], bool(title["above"])), len(levels))
        found.headings.append(Heading(*title.span(), level, title["name"].replace("``", "")))
    return found
