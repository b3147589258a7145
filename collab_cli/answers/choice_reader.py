"""Where an output names a question's options, by letter or by their own words, and which is its answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from collab_cli.answers.cues import cue, marker, tables
from collab_cli.answers.kinds import by_letter, letter, letter_index, unlettered
from collab_cli.answers.markup import plain
from collab_cli.answers.normal_form import UNSPACED
from collab_cli.answers.numbers import in_digits, parse_number
from collab_cli.answers.reply import is_cut_off
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, sentences

# Each mention becomes one private-use character, so that an option's own "not", "or" and full stops
# cannot be taken for the model's.
_BY_LETTER, _BY_TEXT, _MOST = 0xE000, 0xE100, 0x100
LETTER, TEXT, MENTION = "[\ue000-\ue0ff]", "[\ue100-\ue1ff]", "[\ue000-\ue1ff]"

# Korean has spaces, but none before its particles.
_WORD = rf"[^\W{UNSPACED}가-힣]"
_CAPITAL = re.compile(
    rf"[A-Z](?<!{_WORD}.)(?<!\w[.'-].)(?<![°\\].)(?<!\bN/.)[A-Z]?"
    rf"(?!{_WORD}|[+#]|'\w|-{_WORD}{{2}}|\.(?![A-Z][a-z]){_WORD}{{2}}|\.[A-Z]\.|\. coli)"
)
_SMALL = re.compile(
    r"(?<![\w)])\(([a-z]{1,2})\)|\b(?i:option|choice|letter) ([a-z])\b"
    r"|\A(?:\w+ly )?[\[$\"']?([a-z])(?=[.):\]$\"'](?!\w)|[,!]|$| because| since)",
    re.MULTILINE,
)
# A capital in a formula or after a number is a variable or a unit.
_NAME_BEFORE = re.compile(
    rf"(?i)(?:{cue('lettered')} ?|√|\d[ /]|\b[a-z]\(|[\w)][=+×*^]|(?:\b\w|[\d)]) [=+×*] )$"
)
_NAME_AFTER = re.compile(rf" {cue('letter_of')}| ?[=^_×] ?[-\w\\(√/]| [+*] \w|/\d|\([a-z\d]\)")
_NO_NOUN = "|".join(map(cue, ("after_letter", "and", "or", "because", "explanation")))
_NOUN = re.compile(rf" (?!(?i:{_NO_NOUN})|[B-Z]\b(?! [a-z]))\w")
_ORDINALS: list[str] = tables("ordinals")[0].split()
_TOKEN = re.compile(rf"{_WORD}+|\S")
_STARTS = re.compile(rf"(?<!{_WORD})(?<![-.\d][.-])(?<!\w-)")
_ENDS = re.compile(rf"(?!{_WORD}|[+#]|[.,/]\d)")
_ARTICLE = re.compile(r"(?:the|an?) (?=\w\w)(?!and |or )", re.IGNORECASE)
_OPTION_WORD = re.compile(
    rf"{cue('option')} ?(?=\W?{LETTER})|(?<={LETTER})(?<! ){cue('option')}", re.IGNORECASE
)


class _Mention(NamedTuple):
    start: int
    end: int
    mark: int
    inexact: bool = False


def option_of(mark: str) -> str:
    """The letter for which a mention's character stands."""
    return letter(ord(mark) % _MOST)


def named_exactly(text: str, choices: tuple[str, ...]) -> str | None:
    """The option whose letter or own text is all of `text`. Where it could be either, it is the letter."""
    names = _names(choices)
    return names.get(text) or names.get(text.strip()) or names.get(text.strip().removesuffix("."))


@lru_cache(maxsize=64)
def _names(choices: tuple[str, ...]) -> dict[str, str]:
    options = by_letter(choices)
    return {text: own for own, text in reversed(options.items()) if text} | {own: own for own in options}


def masked(text: str, choices: tuple[str, ...]) -> str:
    """The plain text with each mention as one character. The longest wins, and then a letter."""
    text = re.sub(MENTION, " ", plain(text))
    options = _options(choices)
    found = [*_by_letter(text, options), *_by_text(text, options)]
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
    spans = [found.span() for found in _CAPITAL.finditer(text) if not _is_word(text, *found.span(), choices)]
    spans += [found.span(found.lastindex or 0) for found in _SMALL.finditer(text)]
    for start, end in spans:
        index = letter_index(text[start:end].upper())
        if index is not None and index < len(choices):
            yield _Mention(start, end, _BY_LETTER + index)
    for found in re.finditer(rf"(?ai)\b({'|'.join(_ORDINALS[: len(choices)])}) (?:option|choice)\b", text):
        yield _Mention(*found.span(), _BY_LETTER + _ORDINALS.index(found[1].casefold()))


def _is_word(text: str, at: int, end: int, choices: Sequence[str]) -> bool:
    """Whether a capital is the article A, the pronoun I, a variable, or part of a name such as vitamin C."""
    joined = text[at - 2 : at] not in (", ", " (", ". ")
    if _NAME_AFTER.match(text, end) or (joined and _NAME_BEFORE.search(text, max(at - 12, 0), at)):
        return True
    if text[at:end] not in ("A", "I") or not _NOUN.match(text, end):
        return False
    own_text = choices[0] and text[at + 2 : at + 40].casefold().startswith(choices[0][:30].casefold())
    return text[at] == "I" or not (own_text or re.search(r"[\w,] $", text[max(at - 2, 0) : at]))


@lru_cache(maxsize=64)
def _options(choices: tuple[str, ...]) -> list[str]:
    return [plain(text).strip().removesuffix(".") for text in (unlettered(choices) or choices)[:_MOST]]


def _by_text(text: str, options: Sequence[str]) -> Iterator[_Mention]:
    """Numbers match by value, and words whatever their case, article, spaces, underscores and dashes."""
    folded, numbers = text.casefold(), None
    for mark, option in enumerate(options, _BY_TEXT):
        value, tokens, pattern = _spelling(option)
        if value is not None:
            numbers = list(in_digits(text)) if numbers is None else numbers
            yield from (_Mention(n.start, n.end, mark) for n in numbers if n.value == value)
        # Compiling a pattern costs more than all the rest, and most options are not in the text.
        elif pattern and all(token in folded for token in tokens):
            for found in filter(_stands_alone, re.finditer(pattern, text, re.IGNORECASE)):
                yield _Mention(*found.span(), mark, inexact=found[0] != option)


@lru_cache(maxsize=4 * _MOST)
def _spelling(option: str) -> tuple[Fraction | None, list[str], str]:
    """An option's value, its words, and a pattern for its text."""
    article = _ARTICLE.match(option)
    tokens = _TOKEN.findall(option.replace("_", " "), article.end() if article else 0)
    pattern = r"[\s_]?".join("[-–—]" if token in "-–—" else re.escape(token) for token in tokens)
    words = [token.casefold() for token in tokens if token not in "-–—"]
    return parse_number(option), words, r"(?:\b(?:the|an?) )?" * bool(article) + pattern


def _stands_alone(found: re.Match[str]) -> bool:
    """Not so "iron" in "cast-iron", or "no" in "no idea"."""
    text, (start, end) = found.string, found.span()
    if found[0].casefold() in ("no", "none") and re.match(rf" (?!{cue('because')})\w", text[end : end + 9]):
        return False
    return bool(_STARTS.match(text, start) and _ENDS.match(text, end))


_AND = rf"(?: ?[,;/&+、] ?|,? ?(?:{cue('or')}|{cue('and')}) ?| (?={LETTER}(?! \w)))"
_SEVERAL = rf"{MENTION}(?:{_AND}{MENTION}){{0,25}}"
_DENIED = re.compile(rf"(?i)(?:{cue('denies')}|{cue('excludes')})(?: {cue('filler')}){{0,5}} ?{_SEVERAL}")
_JUDGED = re.compile(rf"{_SEVERAL}( ?{cue('rejects')})?")
_OFFERED = re.compile(rf"{MENTION}(?:\)?{_AND}{MENTION}(?! (?:is|are|was|would|does)\b| ?{cue('rejects')}))*")
_TICK = re.compile(marker("tick"), re.IGNORECASE)
_LEADING = re.compile(
    rf"[^\w\n\ue000-\ue1ff]*(?:(?:(?i:{cue('filler')}|{cue('hedge')}),? ){{1,4}}(?!{LETTER} is ))?({MENTION})"
)
_ITEM = re.compile(rf"^\W{{0,3}}?({LETTER})", re.MULTILINE)
_DOUBT = re.compile(rf"(?i){cue('doubts')}|\?")


@dataclass(frozen=True)
class ChoiceReader:
    choices: tuple[str, ...]

    @property
    def _sentence(self) -> int:
        """Enough characters for a sentence that quotes an option."""
        return 150 + max(map(len, self.choices))

    def stated(self, statement: Statement) -> str | None:
        text, form = statement.text, statement.form
        if form == "prose":
            # Only its first sentence is read.
            text = text.partition("\n")[0][: self._sentence]
        text = masked(text, self.choices)
        if form == "before":
            last = sentences(text)[-1]
            named = re.search(rf"({_SEVERAL})\W*$", _DENIED.sub("", last))
            return _only(named[1]) if named and not _DOUBT.search(last) else None
        sentence, leading = sentences(text)[0], _LEADING.match(text)
        bare = leading is not None and not re.search(r"\w", re.split(REASON, sentence)[0][leading.end() :])
        if form in ("hashes", "correction"):
            return _first(sentence) if bare and closes(text) else None
        if form == "label" and _lists_options(text):
            return None
        if leading and re.match(LETTER, leading[1]):
            return _first(sentence)
        if re.match(r"\W*[B-HJ-Z](?:[.):]|$)", sentence):
            return None
        return _only(sentence) if form != "label" or bare or closes(text) else None

    def implied(self, text: str) -> str | None:
        """An option with which the output opens, or else the only one that its last sentence leaves."""
        head = tail = masked(text[-2 * WINDOW :], self.choices)
        if len(text) > 2 * WINDOW:
            starts = [line[:20] for line in text.splitlines()[1:20]]
            head = masked("\n".join([text.partition("\n")[0][: self._sentence], *starts]), self.choices)
        if ticked := _ticked(tail):
            return ticked
        # "A:" before anything but option A or its grounds is the label of a Q: and A: prompt.
        if re.match(rf"{LETTER}: (?!because)", head) and text.startswith("A: ") and not _lists_options(head):
            head, tail = head[3:], tail.removeprefix(head[:3])
        first, last = sentences(head)[0], sentences(tail)[-1]
        opens = re.match(rf"\W*?(?:{LETTER}(?:[.):,]| [-–—]|{REASON}|$)|{TEXT}(?:\W*$|{REASON}))", first)
        if opens and not _lists_options(head) and not _DOUBT.search(first):
            return _first(first)
        ends_list = _ITEM.match(tail.rpartition("\n")[2]) and _lists_options(tail)
        if ends_list and not re.search(rf"[\n:]\n{LETTER}\.?\Z", tail):
            return None
        runs_on = first != last and re.search(rf"{MENTION}(?:,? \w+){{3}}[\w ,]*$", tail[-200:])
        return None if is_cut_off(text) or runs_on or _DOUBT.search(_unrejected(last)) else _only(last)


def _ticked(text: str) -> str | None:
    """The one option that is marked as right in a list of them."""
    marked = [item[1] for line in text.splitlines() if (item := _ITEM.match(line)) and _TICK.search(line)]
    return option_of(marked[0]) if len(marked) == 1 else None


def _lists_options(text: str) -> bool:
    """Whether lines go through the options from the first, which chooses none of them."""
    lines = [line for line in text.splitlines() if _ITEM.match(line)]
    if [option_of(re.findall(LETTER, line)[0]) for line in lines[:2]] != ["A", "B"]:
        return False
    # An A alone on the first line is the answer, unless B then has a heading like it.
    return not (re.match(rf"{LETTER}\.?\n(?!{LETTER})", text) and re.search(r"\w", lines[1]))


def _first(sentence: str) -> str | None:
    """The option with which a sentence opens, unless others are offered beside it."""
    named = _OFFERED.search(sentence)
    return _only(named[0]) if named else None


def _unrejected(sentence: str) -> str:
    return _JUDGED.sub(lambda options: "" if options[1] else options[0], sentence)


def _only(sentence: str) -> str | None:
    """The one option that is named and not denied. Letters outrank words, and claims their grounds."""
    sentence = _unrejected(_DENIED.sub("", sentence))
    for part in (re.split(REASON, sentence)[0], sentence):
        if named := {option_of(mark) for mark in re.findall(LETTER, part) or re.findall(TEXT, part)}:
            return named.pop() if len(named) == 1 else None
    return None
