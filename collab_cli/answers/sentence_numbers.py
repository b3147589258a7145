"""What the numbers of one sentence come to. A number that is only a part of something is no answer."""

import re
from functools import lru_cache

from collab_cli.answers.cues import cue
from collab_cli.answers.numbers import Number, in_digits, spell
from collab_cli.answers.numerals import as_digits
from collab_cli.answers.statements import REASON

# What binds a number to its neighbours, so that it is no value by itself.
_FUNCTION = r"(?:[π√∛]|(?<![a-z])(?:sqrt|pi|sin|cos|tan|log|ln)\b)"
_TERM_BEFORE = re.compile(
    rf"(?:(?:{_FUNCTION}|±|\b[a-z] ?[<>≤≥]=?|{cue('operator_before')}) ?\(?\$?|/|(?:\b|\d)[a-zπ] [-+×*/] )$"
)
_TERM_AFTER = re.compile(
    rf" ?(?:[-+×*/] ?)?\\?{_FUNCTION}| ?±|[ixyzα-κ]\b(?! ?\d)| ?[+×*] ?\d*[a-z]\b|/(?! ?[^\W\d])"
    rf"|\^(?!°|th|st|nd|rd)| {cue('operator_after')}|h\d\d"
)
_OPERATOR = re.compile(rf"%?(?: ?[-–—~〜+×x*/÷^] ?\(?|[:']| {cue('operator')} )[$€£]?")
_LARGER_UNIT = re.compile(rf"(?i) ?{cue('large_unit')},? ?(?:{cue('and')} )?")
_SMALLER_UNIT = re.compile(rf"(?i) ?{cue('small_unit')}")
_ALTERNATIVE = re.compile(
    rf"(?:(?P<unit> ?[^\d\s]{{1,12}}?)??,? ?{cue('or')}|%? to) ?(?:{cue('roughly')} )?[$€£]?"
)
_LISTED = re.compile(rf"(?:, ?|,? ?{cue('and')} ?)[$€£]?")

# What shows that a number is not the answer.
_IGNORED_BEFORE = re.compile(
    rf"(?i)(?:{cue('denies')}(?: be)? ?\W{{0,2}}|{cue('step')} |{cue('certainty')}\W?: |\w\. ?\[)$"
)
_IGNORED_AFTER = re.compile(rf"\w{{0,2}}{cue('is_not')}|%? {cue('no_answer')}")
_CIRCUMSTANCE = re.compile(rf"(?i)(?:{cue('circumstance')}|% of) \W?$")
_ASIDES = (re.compile(rf" {cue('because')} (?!.*(?:, |\bthen\b)).*"), re.compile(r"\([^()]*\)(?![^=]*=)"))
CLAUSE = re.compile(rf"{REASON}|[;、]|, (?=\D)| {cue('clause')}(?! (?:a half|\d+/\d))| [–—] (?=\D)")
_FURTHER = re.compile(rf"[,;、=≈→+×*(]| [-x/] |{cue('therefore')}|{cue('further')}")
_OPENING = re.compile(rf"(?:[^\w±<>≤≥√]|[A-Z]{{3}}\b|US\b|Rs\b|[a-z] ?=|(?i:{cue('roughly')}))*")


def leading(text: str) -> tuple[Number, str] | None:
    """The value with which `text` opens, in digits or in words, and what follows it."""
    for spelled in (False, True):
        text = as_digits(text) if spelled else text
        if (values := values_in(text)) and _OPENING.fullmatch(text, 0, values[0].start):
            return values[0], text[values[0].end :]
    return None


def is_bare(text: str) -> bool:
    """Whether `text` is one number, with at most a unit."""
    first = leading(text)
    return bool(first and re.fullmatch(r"[^\w\s.]*(?: ?[^\W\d]+)?\W*", first[1]))


def first_result(text: str) -> str | None:
    """The value of "18 eggs", "9 × 2 = 18" or "x = 18"; none for a range, a guess or an unfinished sum."""
    if "=" in text:
        text = re.sub(r"(?<=[\w%]) \([^()]*=[^()]*\)", "", CLAUSE.split(text)[0])
    sides = filter(None, (leading(side.strip()) for side in reversed(re.split("[=≈]", text))))
    return next(filter(None, (_spelled(first) for first, _ in sides)), None)


def conclusion(sentence: str) -> str | None:
    """The number that a sentence arrives at: the last, unless that is only a circumstance or an aside."""
    for aside in _ASIDES:
        shorter = aside.sub("", sentence)
        if shorter != sentence and values_in(shorter) and not re.search(r"\bso\b", sentence):
            sentence = shorter
    values = values_in(sentence)
    results = [n for n in values if re.search(r"= ?\W?$", sentence[max(n.start - 3, 0) : n.start])]
    if results and not _FURTHER.search(sentence, results[-1].end):
        return _spelled(results[-1])
    main = [n for n in values if not _CIRCUMSTANCE.search(sentence[max(n.start - 12, 0) : n.start])]
    return _spelled((main or values)[-1]) if values else None


def spelled_out(sentence: str) -> str | None:
    """Words count only where there are no digits. "One" and 一 are seldom numbers unless they stand alone."""
    values = values_in(as_digits(sentence.replace("十分", "")))
    if not re.fullmatch(r"\W*(?:\w{1,3}|一つです)\W*", sentence):
        values = [n for n in values if n.value != 1]
    return _spelled(values[-1]) if values else None


def _spelled(number: Number) -> str | None:
    return None if number.value is None else spell(number.value)


@lru_cache(maxsize=8)
def values_in(text: str) -> list[Number]:
    """The numbers that could be the answer. Those that belong together are one, which has no value."""
    values: list[Number] = []
    for number in in_digits(text):
        before, after = text[max(number.start - 24, 0) : number.start], text[number.end : number.end + 24]
        if values and _belong_together(values[-1], number, text[values[-1].end : number.start], after):
            values[-1] = Number(values[-1].start, number.end, None)
        elif not (_IGNORED_BEFORE.search(before) or _IGNORED_AFTER.match(after)):
            is_term = _TERM_BEFORE.search(before) or _TERM_AFTER.match(after)
            values.append(number._replace(value=None) if is_term else number)
    return values


def _belong_together(one: Number, other: Number, between: str, after: str) -> bool:
    """As in "3 + 4", "2 hours 30 minutes", "3 and 5" or "5 or 6", but not "1/2 or 0.5" or "1 m or 100 cm"."""
    if len(between) > 30:
        return False
    if _OPERATOR.fullmatch(between) or (_LISTED.fullmatch(between) and not re.match(r" ?[\w=+×*/-]", after)):
        return True
    if _LARGER_UNIT.fullmatch(f" {between.strip()} ") and _SMALLER_UNIT.match(f" {after.lstrip()}"):
        return True
    if re.fullmatch(rf" \w+ {cue('and')} ", between) and re.fullmatch(r" \w+\.?", after):
        return True
    link = _ALTERNATIVE.fullmatch(between)
    restated = one.value and other.value in (one.value, one.value * 100, one.value / 100)
    return bool(link and not restated and after.startswith(link["unit"] or ""))
