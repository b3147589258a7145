"""Find where a text names a question's options, by letter or by their own words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collab_cli.answers.kinds import letter
from collab_cli.answers.markup import plain
from collab_cli.answers.normal_form import UNSPACED
from collab_cli.answers.numbers import in_digits, parse_number

# Each mention becomes one private-use character, so that an option's own "not", "or" and full stops
# cannot be taken for the model's.
_BY_LETTER, _BY_TEXT = 0xE000, 0xE100
LETTER, TEXT, MENTION = "[\ue000-\ue0ff]", "[\ue100-\ue1ff]", "[\ue000-\ue1ff]"

_WORD = rf"[^\W{UNSPACED}]"
_CAPITAL = re.compile(
    rf"(?<!{_WORD})(?<!\w[.'-])(?<![°\\])(?<!\bN/)[A-Z]"
    rf"(?!{_WORD}|[+#]|'\w|-{_WORD}{{2}}|\.(?![A-Z][a-z]){_WORD}{{2}}|\.[A-Z]\.|\. coli)"
)
_SMALL = re.compile(
    r"(?<![\w)])\(([a-z])\)|\b(?i:option|choice|letter) ([a-z])\b"
    r"|\A(?:\w+ly )?[\[$\"']?([a-z])(?=[.):\]$\"'](?!\w)|[,!]|$| because| since)",
    re.MULTILINE,
)
_NAMED = re.compile(
    r"\b(?:vitamin|hepatitis|type|group|class|plan|point|phase|protein|factor|company|person|degrees)e? $"
    r"|ビタミン$",
    re.IGNORECASE,
)
_NOUN = re.compile(r" (?:cells?|lymphocytes?|major|minor)\b")
_AFTER_LETTER = (
    "is|was|would|seems|and|or|nor|but|because|since|as|not|for|with|which|fits|here|then|in|est|ou|et|car|parce"
    "|given|due|Explanation|Reason"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


class _Mention(NamedTuple):
    start: int
    end: int
    mark: int
    inexact: bool = False


def option_of(mark: str) -> str:
    """The letter for which a mention's character stands."""
    return letter(ord(mark) % 0x100)


def masked(text: str, choices: Sequence[str]) -> str:
    """The plain text with each mention as one character. The longest wins, and then a letter."""
    text = re.sub(MENTION, " ", plain(text))
    found = [*_by_letter(text, choices), *_by_text(text, choices)]
    parts, done = [], 0
    for mention in sorted(found, key=lambda m: (m.start, -m.end, m.inexact, m.mark)):
        if mention.start >= done:
            parts += [text[done : mention.start], chr(mention.mark)]
            done = mention.end
    text = "".join([*parts, text[done:]])
    text = re.sub(
        rf"(?i)\b(?:the |l')?(?:option|choice|letter|lettre|answer) (?=\W?{LETTER})|選択肢", "", text
    )
    text = re.sub(rf"[(\[$\"'「]{{1,2}} ?({MENTION})\.? ?[)\]$\"'」]{{1,2}}", r"\1", text)
    # "B) iron" is one mention, and where the two disagree the letter counts.
    return re.sub(rf"({LETTER})[.):,]? ?[-–—]? ?(?:(?i:the|an?) )?{TEXT}", r"\1", text)


def _by_letter(text: str, choices: Sequence[str]) -> Iterator[_Mention]:
    spans = [found.span() for found in _CAPITAL.finditer(text) if not _is_word(text, found.start(), choices)]
    spans += [found.span(found.lastindex or 0) for found in _SMALL.finditer(text)]
    for start, end in spans:
        if (index := ord(text[start].upper()) - ord("A")) < len(choices):
            yield _Mention(start, end, _BY_LETTER + index)
    for found in re.finditer(rf"(?ai)\b({'|'.join(_ORDINALS[: len(choices)])}) (?:option|choice)\b", text):
        yield _Mention(*found.span(), _BY_LETTER + _ORDINALS.index(found[1].casefold()))


def _is_word(text: str, at: int, choices: Sequence[str]) -> bool:
    """Whether a capital is the article A, the pronoun I, or part of a name such as vitamin C."""
    before, after = text[max(at - 12, 0) : at], text[at + 1 : at + 40]
    if _NAMED.search(before) or _NOUN.match(after):
        return True
    if text[at] not in "AI" or not re.match(rf" (?!(?:{_AFTER_LETTER})\b)\w", after):
        return False
    if text[at] == "I":
        return True
    own_text = choices[0] and after[1:].casefold().startswith(choices[0][:30].casefold())
    return not own_text and not re.search(r"[\w,] $", before)


def _by_text(text: str, choices: Sequence[str]) -> Iterator[_Mention]:
    for index, choice in enumerate(choices):
        mark, words = _BY_TEXT + index, plain(choice).strip().removesuffix(".")
        if (value := parse_number(choice)) is not None:
            yield from (_Mention(n.start, n.end, mark) for n in in_digits(text) if n.value == value)
        elif words:
            for found in re.finditer(_pattern(words), text, re.IGNORECASE):
                yield _Mention(*found.span(), mark, inexact=found[0] != words)


def _pattern(words: str) -> str:
    """An option's words, whatever their article, spacing and dashes."""
    article = re.match(r"(?i)(?:the|an?) (?=\w\w)(?!and |or )", words)
    pieces = re.findall(r"\w+|\S", words[article.end() if article else 0 :])
    body = " ?".join("[-–—]" if piece in "-–—" else re.escape(piece) for piece in pieces)
    if words.casefold() in ("no", "none"):
        body += r"(?! (?!because|since)\w)"
    if article:
        body = f"(?:(?:the|an?) )?{body}"
    return rf"(?<!{_WORD})(?<![-.\d][.-])(?<!\w-){body}(?!{_WORD}|[+#]|[.,/]\d)"
