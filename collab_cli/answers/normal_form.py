"""The one normal form in which answers are compared, for voting and for scoring."""

import re
import string
import unicodedata

from collab_cli.answers.kinds import Kind
from collab_cli.answers.markup import compatible
from collab_cli.answers.numbers import parse_number, spell

UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
"""Scripts written without spaces, as the inside of a character class."""

_ARTICLES = {"a", "an", "the"}
# Marks that tell answers apart: 3.5 and 35, -8 and 8, C++ and C.
_MARK = re.compile(r"(?P<kept>(?<=\d)[-./:](?=\d)|(?<!\S)[-.](?=\d)|(?<=\w)[+#]{1,2}(?![\w+#]))|[^\w\s]|_")


def normalise(answer: str, kind: Kind) -> str:
    """Two answers are the same answer when this is equal."""
    if kind == "number" and (value := parse_number(answer)) is not None:
        return spell(value)
    text = " ".join(words(answer)) or answer.strip()
    return text.upper() if kind == "choice" else text


def words(text: str) -> list[str]:
    """SQuAD's tokens, extended to Unicode. Each character of an unspaced script is a token."""
    text = compatible(compatible(text, "NFKD").casefold(), "NFKD")
    text = compatible(re.sub("(?<=[a-zα-ω])[\u0300-\u036f]+", "", text))
    text = re.sub(r"(?<=\d) ?[-‐‒–—―~〜] ?(?=\d)", "-", text)
    text = re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", re.sub("[‐‒–—―]", "-", text))
    tokens = re.findall(rf"[{UNSPACED}]|[^\s{UNSPACED}]+", _MARK.sub(_without_punctuation, text))
    # A last word is no article: "Vitamin A", "The The".
    return [token for token in tokens[:-1] if token not in _ARTICLES] + tokens[-1:]


def _without_punctuation(found: re.Match[str]) -> str:
    mark = found[0]
    dropped = not found["kept"] and (mark in string.punctuation or unicodedata.category(mark)[0] == "P")
    return "" if dropped else mark
