"""Which of the options that an output names is its answer."""

import re
from dataclasses import dataclass

from collab_cli.answers.cues import cue, marker
from collab_cli.answers.mentions import LETTER, MENTION, TEXT, masked, option_of
from collab_cli.answers.reply import is_cut_off
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, sentences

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
        text, form = statement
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
