"""Which of an output's numbers is its answer."""

import re
from functools import lru_cache

from collab_cli.answers.cues import cue
from collab_cli.answers.formula_reader import closing_formula, opening_formula
from collab_cli.answers.formulas import is_formula, quantity
from collab_cli.answers.markup import plain, unstyled
from collab_cli.answers.numbers import Number, in_digits, in_words, spell
from collab_cli.answers.reply import is_cut_off
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, sentences

_INTEGER = re.compile(r"\$?(-?[1-9][0-9]{0,50}|0)\.?")
_NAME = re.compile(r"\A(?:[a-zA-Z]|\\[a-z]+(?:\{[^{}]*\})?)(?:_\{?\w+\}?)? ?(?:=|≈|\\approx) ?")
_ARITHMETIC = re.compile(r"(?:[-+×÷*/=≈()$%.\d ]|(?<=\d),(?=\d{3}))+")
_NO_NUMBER = re.compile(cue("no_number"), re.IGNORECASE)
# In a box, 2ab is a product and "5 cats and 3 dogs" two values, though each opens like a number with a unit.
_NO_UNIT = re.compile(
    r"-?[\d.]+(?![kcm]?[mgl]$|[shk]$|ft|in|lb|oz|[ap]m|st|[nr]d|th|[bmt]n)[a-z]{1,2}$|\d+ \w+ and \d"
)
_OPENING = re.compile(
    rf"(?:[^\w±<>≤≥√]|[A-Z]{{3}}\b|US\b|Rs\b|[a-z] ?=|(?i:{cue('roughly')}|{cue('minus')}))*"
)
_ASIDE = re.compile(
    rf"{REASON}|[;、]|, (?=\D)| (?:so|and|but|if|when|i\.e)\b(?! (?:a half|\d+/\d))| [–—] (?=\D)"
)
_PRECISION = re.compile(rf"(?:rounded |correct )?{cue('precision')}", re.IGNORECASE)
_OPERATOR = r" ?[-–—~〜+×x*/÷^] ?\(?[$€£]?"
_ALTERNATIVE = re.compile(
    rf"(?:(?: ?[^\d\s]{{1,12}}?)?,? ?{cue('or')}|%? to|,? ?{cue('and')}(?= ?-?[\d.]+$)) ?[$€£]?"
)
_SMALLER_PART = re.compile(rf" ?{cue('large_unit')},? (?:{cue('and')} )?\d+ ?{cue('small_unit')}")
_DENIED_BEFORE = re.compile(rf"{cue('denies')}(?: be)? ?\W{{0,2}}$", re.IGNORECASE)
_DENIED_AFTER = re.compile(
    r"\w{0,2}では(?:な|ありません)| is (?:wrong|incorrect)|% (?:sure|confident|certain)"
)
_NO_VALUE_BEFORE = re.compile(rf"(?:(?:{cue('step')}|\bconfidence:) |\w\. ?\[|\d:)$", re.IGNORECASE)
_FUNCTION = r"(?:[π√]|(?<![a-z])(?:sqrt|pi|sin|cos|tan|log|ln)\b)"
_TERM_BEFORE = re.compile(rf"(?:(?:{_FUNCTION}|±|\b[a-z] ?[<>≤≥]=?) ?\(?|/|(?:\b|\d)[a-zπ] [-+×*/] )$")
_TERM_AFTER = re.compile(
    rf" ?(?:[-+×*/] ?)?\\?{_FUNCTION}| ?±|[ixyz]\b(?! ?\d)"
    r"| ?[+×*] ?\d*[a-z]\b|/(?! ?[^\W\d])|\^(?!°|th|st|nd|rd)"
)
_FURTHER = re.compile(r"[,;、=≈→+×*(]| [-x/] |\b(?:so|then|thus|leaving|which|or|is|donc)\b|なので")
_CIRCUMSTANCE = re.compile(rf"(?:{cue('circumstance')}|% of) \W?$", re.IGNORECASE)
_GROUNDS = re.compile(rf" {cue('because')} (?!.*(?:, |\bthen\b)).*")
_BRACKETED = re.compile(r"\([^()]*\)(?![^=]*=)")
_EXPLAINED = re.compile(rf"[^\n]*\n+\W{{0,5}}(?:{cue('explanation')}|because|here|this is)", re.IGNORECASE)


class NumberReader:
    def stated(self, statement: Statement) -> str | None:
        text, form = statement
        if whole := _INTEGER.fullmatch(text):
            return whole[1]
        if form == "enclosed":
            return _enclosed(text)
        if form != "before" and (word := _NO_NUMBER.match(text)):
            return word[0]
        formula = opening_formula(text) if form == "prose" or (form != "before" and closes(text)) else None
        return _exact(formula) or self._in_prose(_plain(text), form)

    def implied(self, text: str) -> str | None:
        if whole := _INTEGER.fullmatch(text):
            return whole[1]
        first = _plain(text[:WINDOW].partition("\n")[0])
        if is_cut_off(text):
            opening = _ASIDE.split(sentences(re.sub(r"^\d\d?[.)] ", "", first))[0])[0]
            return _conclusion(opening) if _is_bare(opening) else None
        if _EXPLAINED.match(text) and _is_bare(first):
            return _conclusion(first)
        ending = text[-WINDOW:].rpartition("\n")[2].rpartition(" is ")[2]
        if formula := _exact(closing_formula(text) or (None if ". " in ending else opening_formula(ending))):
            return formula
        digit = re.match(r"(?s).*\d", text)
        end = digit.end() + WINDOW if digit else len(text)
        parts = sentences(
            re.sub(r"(?m)^\d{1,2}[.)] (?=\D)", "", _plain(text[max(end - 5 * WINDOW, 0) : end]))
        )
        for sentence in reversed(parts):
            if _candidates(sentence):
                return _conclusion(sentence)
        return None if digit else _spelled_out(parts[-1])

    def _in_prose(self, text: str, form: str) -> str | None:
        if form == "before":
            last = sentences(text)[-1].rstrip(" $)\"'")
            return _conclusion(last) if re.search(r"\d\S*(?: \w+)?$", last) else None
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
        if _leading(sentence) or re.match(r"[^=]{1,20}=", sentence):
            return _result(_ASIDE.split(sentence)[0] if "=" in sentence else sentence)
        if (form == "label" and closes(text)) or (form == "prose" and re.match("that |[A-Z]", text)):
            return _conclusion(sentence) if closes(text) or len(list(in_digits(sentence))) == 1 else None
        return None


def _plain(text: str) -> str:
    return _PRECISION.sub("", plain(text))


def _enclosed(text: str) -> str | None:
    """A box holds the whole answer: no number is taken out of a formula, and a word or two is an answer."""
    text = re.sub("^- ", "-", text)
    unnamed = _NAME.sub("", text)
    if (value := quantity(unnamed)) is not None:
        return spell(value)
    line = _plain(text)
    is_sum = "=" in unnamed and _ARITHMETIC.fullmatch(plain(unnamed))
    if (is_formula(text) and not is_sum) or _NO_UNIT.match(line):
        return text
    sentence = sentences(line)[0]
    if number := _result(_ASIDE.split(sentence)[0] if "=" in sentence else sentence):
        return number
    is_short = re.fullmatch(r"\(?[^\W\d]+(?: [^\W\d]+){0,2}\)?|\d\S*(?: \S+){0,4}", line.strip())
    return " ".join(unstyled(text).split()) if is_short else None


def _exact(formula: str | None) -> str | None:
    """A formula in prose, unless it is a sum that the rules for prose should read."""
    if not formula or _ARITHMETIC.fullmatch(plain(_NAME.sub("", formula))):
        return None
    result = re.split(r"(?<![<>!])=|≈|\\approx", formula)[-1].strip()
    if re.search(r", |\b(?:and|or)\b", formula):
        return formula
    if (value := quantity(result)) is not None:
        return spell(value)
    return formula if is_formula(result) or not re.search(r"\d", result) else None


def _leading(text: str) -> Number | None:
    """The number with which `text` opens."""
    first = next(in_digits(text), None)
    # A number in words can only come first, or be longer, if something stands before the digits.
    if first is None or first.start:
        spelled = in_words(text[: first.end] if first else text)
        first = min(filter(None, (first, *spelled)), key=lambda n: (n.start, -n.end), default=None)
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
            if not (
                unfinished or _is_no_value(side, first) or _is_term(side, first) or _is_hedged(side, first)
            ):
                return spell(first.value)
    return None


def _conclusion(sentence: str) -> str | None:
    """The number that a sentence arrives at: the last, unless that is only a circumstance or an aside."""
    for aside in (_GROUNDS, _BRACKETED):
        shorter = aside.sub("", sentence)
        if shorter != sentence and _candidates(shorter) and not re.search(r"\bso\b", sentence):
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
    return None if ranged or _is_term(sentence, last) else spell(last.value)


@lru_cache(maxsize=8)
def _candidates(sentence: str) -> list[Number]:
    return [n for n in in_digits(sentence) if not _is_no_value(sentence, n)]


def _is_no_value(text: str, number: Number) -> bool:
    """Whether the number is denied, or a part of something else: a step's title, a time."""
    before, after = text[max(number.start - 20, 0) : number.start], text[number.end : number.end + 20]
    part = _NO_VALUE_BEFORE.search(before) or re.match(r":(?!00)\d", after)
    return bool(part or _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after))


def _is_term(text: str, number: Number) -> bool:
    """Whether the number is only a part of a formula."""
    before = text[max(number.start - 10, 0) : number.start]
    return bool(_TERM_BEFORE.search(before) or _TERM_AFTER.match(text, number.end))


def _is_hedged(text: str, number: Number) -> bool:
    """Whether another value belongs to the answer: "5 or 6" or "2 hours 30 minutes", but not "1/2 or 0.5"."""
    after = text[number.end : number.end + 80].rstrip(".。")
    if _SMALLER_PART.match(re.sub(r"(?<![\d ])(?=\d)|(?<=\d)(?=[a-z])", " ", after)):
        return True
    link = _ALTERNATIVE.match(after)
    other = _leading(after[link.end() :]) if link else None
    if not link or not other or other.value in (number.value, number.value * 100, number.value / 100):
        return False
    unit = re.match(rf" (?!{cue('or')}|{cue('and')}|to\b)\w+", after)
    return not unit or after[link.end() + other.end :].startswith(unit[0])


def _spelled_out(sentence: str) -> str | None:
    """Words count only where there are no digits. "One" and 一 are seldom numbers unless they stand alone."""
    numbers = [n for n in in_words(sentence) if not _is_no_value(sentence, n)]
    if not re.fullmatch(r"\W*(?:\w{1,3}|一つです)\W*", sentence):
        numbers = [n for n in numbers if n.value != 1 and sentence[n.start : n.end + 1] != "十分"]
    hedged = any(_is_hedged(sentence, n) for n in numbers[-2:])
    return spell(numbers[-1].value) if numbers and not hedged else None
