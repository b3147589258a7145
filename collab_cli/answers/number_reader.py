"""Which of an output's numbers is its answer."""

import re

from collab_cli.answers.markup import plain
from collab_cli.answers.numbers import Number, in_digits, in_words, spell
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, sentences

_OPENING = re.compile(
    r"(?:\W|[A-Z]{3}\b|US\b|Rs\b|[a-z] ?=|(?i:about|approximately|approx|around|roughly|exactly"
    r"|nearly|just|only|also|now|equal to|a total of|an?"
    r"|negative|minus|moins|environ|de|égale à)\b|マイナス|約|およそ)*"
)
_ASIDE = re.compile(
    rf"{REASON}|[;、]|, (?=\D)| (?:so|and|but|if|when|i\.e)\b(?! (?:a half|\d+/\d))| [–—] (?=\D)"
)
_OPERATOR = r" ?[-–—~〜+×x*/÷^] ?\(?[$€£]?"
_ALTERNATIVE = (
    r"(?: ?[^\d\s]{1,12})?,? (?:or|ou)(?: maybe| perhaps| possibly)? [$€£]?|\D{0,2}(?:か|または)|%? to [$€£]?"
)
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't|\bcannot|\bnor|\bneither|\binstead of|\brather than|\bpas)(?: be)? \W{0,2}$", re.I
)
_DENIED_AFTER = re.compile(
    r"\w{0,2}では(?:な|ありません)| is (?:wrong|incorrect)|% (?:sure|confident|certain)"
)
_NO_VALUE_BEFORE = re.compile(r"(?:\b(?:step|étape|confidence:) |√\(?|\w\. ?\[|\d:|/)$", re.IGNORECASE)
_NO_VALUE_AFTER = re.compile(r" ?[π√]|:(?!00)\d|[/^]")
_FURTHER = re.compile(r"[,;、=≈→+×*(]| [-x/] |\b(?:so|then|thus|leaving|which|or|is|donc)\b|なので")
_CIRCUMSTANCE = re.compile(
    r"(?:\b(?:in|for|after|over|within|during|per|every|each|all|the|her|his|out of|en)|% of) \W?$", re.I
)
_GROUNDS = re.compile(r" (?:because|since|parce que) (?!.*(?:, |\bthen\b)).*")
_BRACKETED = re.compile(r"\([^()]*\)(?![^=]*=)")


class NumberReader:
    def stated(self, statement: Statement) -> str | None:
        text, form = plain(statement.text), statement.form
        if form == "before":
            last = sentences(text)[-1].rstrip(" $)\"'")
            return _conclusion(last) if re.search(r"\d\S*(?: \w+)?$", last) else None
        if form == "enclosed":
            text = re.sub("^- ", "-", text)
        line = text.partition("\n")[0]
        if form in ("hashes", "correction") and not _is_bare(
            line if form == "hashes" else sentences(line)[0]
        ):
            return None
        if form == "correction" and not closes(text):
            return None
        if form == "label" and re.match(r"(?s)1[.)] \D.*\n2[.)] |[^\n]*=.*[.\n].*=", text):
            return None
        sentence = sentences(re.sub(r"\b(approx|Rs)\.", r"\1", text))[0]
        if form == "enclosed" or _leading(sentence) or re.match(r"[^=]{1,20}=", sentence):
            return _result(_ASIDE.split(sentence)[0] if "=" in sentence else sentence)
        if (form == "label" and closes(text)) or (form == "prose" and re.match("that |[A-Z]", text)):
            return _conclusion(sentence) if closes(text) or len(list(in_digits(sentence))) == 1 else None
        return None

    def implied(self, text: str) -> str | None:
        digit = re.match(r"(?s).*\d", text)
        end = digit.end() + WINDOW if digit else len(text)
        parts = sentences(re.sub(r"(?m)^\d{1,2}[.)] (?=\D)", "", plain(text[max(end - 5 * WINDOW, 0) : end])))
        if _is_bare(first := plain(text[:WINDOW].partition("\n")[0])) and _explains(text):
            return _conclusion(first)
        for sentence in reversed(parts):
            if _candidates(sentence):
                return _conclusion(sentence)
        return None if digit else _spelled_out(parts[-1])


def _explains(text: str) -> bool:
    """Whether the lines after the first only give grounds for it."""
    return bool(
        re.match(r"(?i)[^\n]*\n+\W{0,5}(?:explanation|reason|because|here|this is|explication)", text)
    )


def _leading(text: str) -> Number | None:
    """The number with which `text` opens."""
    first = min((*in_digits(text), *in_words(text)), key=lambda n: (n.start, -n.end), default=None)
    if (
        first is None
        or not _OPENING.fullmatch(text[: first.start])
        or re.match("one of", text[first.start :])
    ):
        return None
    return first


def _is_bare(text: str) -> bool:
    """Whether `text` is one number, with at most a unit."""
    first = _leading(text)
    return bool(first and re.fullmatch(r"[^\w\s.]*(?: ?[^\W\d]+)?\W*", text[first.end :]))


def _result(text: str) -> str | None:
    """The value of "18 eggs", "9 × 2 = 18" or "x = 18"; none for a range, a guess or an unfinished sum."""
    sides = re.split("[=≈]", re.sub(r"(?<=[\w%]) \([^()]*=[^()]*\)", "", text))
    for side in reversed(sides):
        if first := _leading(side.strip()):
            side = side.strip()
            unfinished = re.match(rf"%?(?:{_OPERATOR})\d|, ?-?\d+\b(?! \w)", side[first.end :])
            if not (unfinished or _is_no_value(side, first) or _is_hedged(side, first)):
                return spell(first.value)
    return None


def _conclusion(sentence: str) -> str | None:
    """The number that a sentence arrives at: the last, unless that is only a circumstance or an aside."""
    for aside in (_GROUNDS, _BRACKETED):
        shorter = aside.sub("", sentence)
        if _candidates(shorter) and not re.search(r"\bso\b", sentence):
            sentence = shorter
    numbers = _candidates(sentence)
    results = [n for n in numbers if re.search(r"= ?\W?$", sentence[max(n.start - 3, 0) : n.start])]
    if results and not _FURTHER.search(sentence, results[-1].end):
        numbers = results[-1:]
    main = [n for n in numbers if not _CIRCUMSTANCE.search(sentence[max(n.start - 10, 0) : n.start])]
    if not numbers or any(_is_hedged(sentence, n) for n in numbers[-2:]):
        return None
    last = (main or numbers)[-1]
    ranged = re.search(r"\d[-–~〜]$|\bbetween \S+ and \W?$", sentence[max(last.start - 40, 0) : last.start])
    return None if ranged else spell(last.value)


def _candidates(sentence: str) -> list[Number]:
    return [n for n in in_digits(sentence) if not _is_no_value(sentence, n)]


def _is_no_value(text: str, number: Number) -> bool:
    """Whether the number is denied, or a part of something else: a step's title, a time, a root."""
    before, after = text[max(number.start - 20, 0) : number.start], text[number.end : number.end + 20]
    is_unit = re.match(r"/ ?[^\W\d]|\^°", after)
    part = _NO_VALUE_BEFORE.search(before) or (_NO_VALUE_AFTER.match(after) and not is_unit)
    return bool(part or _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after))


def _is_hedged(text: str, number: Number) -> bool:
    """Whether another value is offered too: "5 or 6", but not "1/2 or 0.5" or "2 hours or 120 minutes"."""
    after = text[number.end : number.end + 80]
    link = re.match(_ALTERNATIVE, after)
    other = _leading(after[link.end() :]) if link else None
    if not link or not other or other.value in (number.value, number.value * 100, number.value / 100):
        return False
    unit = re.match(r" (?!or\b|ou\b|to\b)\w+", after)
    return not unit or after[link.end() + other.end :].startswith(unit[0])


def _spelled_out(sentence: str) -> str | None:
    """Words count only where there are no digits. "One" and 一 are seldom numbers unless they stand alone."""
    numbers = [n for n in in_words(sentence) if not _is_no_value(sentence, n)]
    if not re.fullmatch(r"\W*(?:\w{1,3}|一つです)\W*", sentence):
        numbers = [n for n in numbers if n.value != 1 and sentence[n.start : n.end + 1] != "十分"]
    hedged = any(_is_hedged(sentence, n) for n in numbers[-2:])
    return spell(numbers[-1].value) if numbers and not hedged else None
