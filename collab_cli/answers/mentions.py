"""Find where a text names a question's options, by letter or by their own words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from collab_cli.answers.cues import cue
from collab_cli.answers.kinds import letter
from collab_cli.answers.markup import plain
from collab_cli.answers.normal_form import UNSPACED
from collab_cli.answers.numbers import in_digits, parse_number

# Each mention becomes one private-use character, so that an option's own "not", "or" and full stops
# cannot be taken for the model's.
_BY_LETTER, _BY_TEXT = 0xE000, 0xE100
LETTER, TEXT, MENTION = "[\ue000-\ue0ff]", "[\ue100-\ue1ff]", "[\ue000-\ue1ff]"

# Korean has spaces, but none before its particles.
_WORD = rf"[^\W{UNSPACED}가-힣]"
_CAPITAL = re.compile(
    rf"[A-Z](?<!{_WORD}.)(?<!\w[.'-].)(?<![°\\].)(?<!\bN/.)"
    rf"(?!{_WORD}|[+#]|'\w|-{_WORD}{{2}}|\.(?![A-Z][a-z]){_WORD}{{2}}|\.[A-Z]\.|\. coli)"
)
_SMALL = re.compile(
    r"(?<![\w)])\(([a-z])\)|\b(?i:option|choice|letter) ([a-z])\b"
    r"|\A(?:\w+ly )?[\[$\"']?([a-z])(?=[.):\]$\"'](?!\w)|[,!]|$| because| since)",
    re.MULTILINE,
)
_NAMES = (
    "vitamin vitamine hepatitis type group groupe class classe plan point phase protein factor company person"
)
# A capital in a formula or after a number is a variable or a unit.
_BEFORE_NAME = [rf"\b{name} " for name in _NAMES.split()] + [
    "degrees ",
    "ビタミン",
    "√",
    r"\d[ /]",
    r"\b[a-z]\(",
]
_BEFORE_NAME += [r"[\w)][=+×*^]", r"\b\w [=+×*] ", r"[\d)] [=+×*] "]
_NAME_BEFORE = re.compile("|".join(f"(?<={text})" for text in _BEFORE_NAME), re.IGNORECASE)
_NAME_AFTER = re.compile(
    r" (?:cells?|lymphocytes?|major|minor)\b| ?[=^_×] ?[-\w\\(√/]| [+*] \w|/\d|\([a-z\d]\)"
)
_AFTER_LETTER = (
    "is|was|would|seems|and|or|nor|but|because|since|as|not|for|with|which|fits|here|then|in|est|ou|et|car|parce"
    "|given|due|Explanation|Reason|und|oder|ist|y|o|e|es|и|или|[B-Z](?! [a-z])"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_TOKEN = re.compile(rf"{_WORD}+|\S")
_STARTS = re.compile(rf"(?<!{_WORD})(?<![-.\d][.-])(?<!\w-)")
_ENDS = re.compile(rf"(?!{_WORD}|[+#]|[.,/]\d)")
_ARTICLE = re.compile(r"(?:the|an?) (?=\w\w)(?!and |or )", re.IGNORECASE)
_OPTION_WORD = re.compile(
    rf"{cue('option')} ?(?=\W?{LETTER})|(?<={LETTER})(?<! ){cue('option')}", re.IGNORECASE
)


class _Option(NamedTuple):
    text: str
    tokens: list[str]
    value: Fraction | None
    has_article: bool

    def may_stand_in(self, folded: str) -> bool:
        return bool(self.tokens) and all(token in folded or token == "-" for token in self.tokens)


class _Mention(NamedTuple):
    start: int
    end: int
    mark: int
    inexact: bool = False


def option_of(mark: str) -> str:
    """The letter for which a mention's character stands."""
    return letter(ord(mark) % 0x100)


def masked(text: str, choices: tuple[str, ...]) -> str:
    """The plain text with each mention as one character. The longest wins, and then a letter."""
    text = re.sub(MENTION, " ", plain(text))
    found = [*_by_letter(text, choices), *_by_text(text, _options(choices))]
    parts, done = [], 0
    for mention in sorted(found, key=lambda m: (m.start, -m.end, m.inexact, m.mark)):
        if mention.start >= done:
            parts += [text[done : mention.start], chr(mention.mark)]
            done = mention.end
    text = "".join([*parts, text[done:]])
    text = _OPTION_WORD.sub("", text)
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
    """Whether a capital is the article A, the pronoun I, a variable, or part of a name such as vitamin C."""
    if _NAME_BEFORE.match(text, at) or _NAME_AFTER.match(text, at + 1):
        return True
    before, after = text[max(at - 2, 0) : at], text[at + 1 : at + 40]
    if text[at] not in "AI" or not re.match(rf" (?!(?:{_AFTER_LETTER})\b)\w", after):
        return False
    if text[at] == "I":
        return True
    own_text = choices[0] and after[1:].casefold().startswith(choices[0][:30].casefold())
    return not own_text and not re.search(r"[\w,] $", before)


@lru_cache(maxsize=64)
def _options(choices: tuple[str, ...]) -> list[_Option]:
    """Options that all carry their own letters, as in "(A) iron", are known by what follows."""
    labels = [
        re.match(rf"\(?({letter(n)}|{letter(n).lower()})(?:\)|[.:](?!\w\.)) ?", c)
        for n, c in enumerate(choices[:26])
    ]
    options = []
    for choice, label in zip(choices, labels, strict=False):
        text = plain(choice[label.end() :] if label and all(labels) else choice).strip().removesuffix(".")
        article = _ARTICLE.match(text)
        tokens = _TOKEN.findall(text, article.end() if article else 0)
        options.append(_Option(text, [_folded(token) for token in tokens], parse_number(text), bool(article)))
    return options


def _folded(token: str) -> str:
    return "-" if token in "–—" else token.casefold()


def _by_text(text: str, options: Sequence[_Option]) -> Iterator[_Mention]:
    """Numbers match by value, and words whatever their case, article, spacing and dashes."""
    folded = text.casefold()
    if not any(option.value is not None or option.may_stand_in(folded) for option in options):
        return
    found = list(_TOKEN.finditer(text))
    tokens = [_folded(token[0]) for token in found]
    places = defaultdict(list)
    for place, token in enumerate(tokens):
        places[token].append(place)
    numbers = list(in_digits(text)) if any(option.value is not None for option in options) else []
    for mark, option in enumerate(options, _BY_TEXT):
        if option.value is not None:
            yield from (_Mention(n.start, n.end, mark) for n in numbers if n.value == option.value)
            continue
        for place in places[option.tokens[0]] if option.tokens else ():
            if tokens[place : place + len(option.tokens)] == option.tokens:
                first = place - (option.has_article and place > 0 and tokens[place - 1] in ("the", "a", "an"))
                start, end = found[first].start(), found[place + len(option.tokens) - 1].end()
                if _stands_alone(text, start, end):
                    yield _Mention(start, end, mark, inexact=text[start:end] != option.text)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Not so "iron" in "cast-iron", or "no" in "no idea"."""
    if text[start:end].casefold() in ("no", "none") and re.match(
        r" (?!because|since)\w", text[end : end + 9]
    ):
        return False
    return bool(_STARTS.match(text, start) and _ENDS.match(text, end))
