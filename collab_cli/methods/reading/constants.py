"""The value behind a name that code uses in its place, as in `size = DEFAULT_SIZE`."""

import re
from collections.abc import Sequence

from collab_cli.documents import Corpus, Quote

_NAME = re.compile(r"(?:\w+\.)*([^\W\d]\w*)")
_LITERAL = r"""-?\d[\w.]*|\w?"[^"]*"|\w?'[^']*'"""
_PASSAGES = 20


def definition_of(corpus: Corpus, answer: str, sources: Sequence[Quote]) -> tuple[str, Quote] | None:
    """The number or text that the name `answer` is set to, and that line. None if there are several."""
    name = _NAME.fullmatch(answer)
    is_used = name and any(re.search(rf"(?:=|return) *[\w.]*\b{name[1]}\b", one.quote) for one in sources)
    if not name or not is_used:
        return None
    setting = re.compile(rf"(?:\w+ )*{name[1]}(?: *:[^=]*)? *= *({_LITERAL}) *;?(?: (?:#|//).*)?")
    lines = (line for passage in corpus.matching(name[1], _PASSAGES) for line in passage.sentences())
    values = {found[1]: line for line in lines if (found := setting.fullmatch(line.quote))}
    return values.popitem() if len(values) == 1 else None
