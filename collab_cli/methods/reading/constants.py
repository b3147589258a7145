"""The value behind a name that code uses in its place, as in `size = DEFAULT_SIZE`."""

import re

from collab_cli.documents import Corpus, Quote

_NAME = re.compile(r"(?:\w+\.)*([^\W\d]\w*)")
_LITERAL = r"""-?\d[\w.]*|\w?"[^"]*"|\w?'[^']*'"""
_PASSAGES = 20


def definition_of(corpus: Corpus, answer: str) -> tuple[str, Quote] | None:
    """What the name `answer` is set to, and that line. None if there are several.

    A name in capitals may be set to anything. Others are mostly variables, unless set to a number or a text.
    """
    shaped = _NAME.fullmatch(answer)
    if not shaped or (shaped[1][1:].islower() and shaped[1].isalnum()):
        return None
    name = shaped[1]
    value = _LITERAL + r"|[^=].*?[^,(\[{]" if name.isupper() else _LITERAL
    setting = re.compile(rf"(?:\w+ )*{name}(?: *:[^=]*)? = ({value}) *;?(?: (?:#|//).*)?")
    lines = (line for passage in corpus.matching(name, _PASSAGES) for line in passage.sentences())
    values = {found[1]: line for line in lines if (found := setting.fullmatch(line.quote))}
    return values.popitem() if len(values) == 1 else None
