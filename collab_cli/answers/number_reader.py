"""Which of an output's numbers is its answer. A number that is only a part of something is none."""

import re
from functools import lru_cache
from typing import TypeGuard

from collab_cli.answers.cues import cue, marker
from collab_cli.answers.formulas import closing_formula, is_formula, opening_formula, quantity, unrounded
from collab_cli.answers.markup import plain, unstyled
from collab_cli.answers.numbers import Number, in_digits, spell
from collab_cli.answers.numerals import as_digits
from collab_cli.answers.reply import is_cut_off
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, sentences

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
_PRONOUN_ONE = re.compile(rf"(?i)one (?:of\b|{cue('pronoun')}|which\b)")


def leading(text: str) -> tuple[Number, str] | None:
    """The value with which `text` opens, in digits or in words, and what follows it."""
    if _PRONOUN_ONE.match(text):
        return None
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


INTEGER = re.compile(r"\s*\$?(-?[1-9][0-9]{0,50}|0)\.?\s*")
"""The commonest answer, which needs no reading."""

_NO_NUMBER = re.compile(cue("no_number"), re.IGNORECASE)
_PRECISION = re.compile(rf"{cue('precision')}|(?<=\d):00(?![\d:])", re.IGNORECASE)
_BOLD = re.compile(r"(?:^|\. )(?:(?!\. )[^*])+\*\*([^*\d]{0,3}\d[^*:]*)\*\*(?:(?![.,] )[^*=:])*$")

# In a box, 2ab is a product and "5 cats and 3 dogs" two values, though each opens like a number with a unit.
_NO_UNIT = re.compile(rf"-?[\d.]+(?!{marker('unit')}$)[a-z]{{1,2}}$|\d+ \w+ and \d")
_ARITHMETIC = re.compile(r"(?:[a-zA-Z] ?=)?(?:[-+×÷*/=≈()$%.\d ]|(?<=\d),(?=\d{3}))+")
_SEVERAL = re.compile(r", |\b(?:and|or)\b")
_UNKNOWNS = re.compile(r"[a-z] ?[-+] ?[\w\\]|[-+\d] ?[a-z]\b|[a-z]\^")

_GOES_ON = re.compile(r"\d\D*[.:]\s+[A-Z][^\d.!?\n]* \w+ [a-z]+$")
_EXPLAINED = re.compile(rf"(?i)[^\n]*\n+\W{{0,5}}(?:{cue('explanation')}|{cue('because')}|here|this is)")


class NumberReader:
    def stated(self, statement: Statement) -> str | None:
        text, form = statement.text, statement.form
        if whole := INTEGER.fullmatch(text):
            return whole[1]
        if form == "enclosed":
            return _enclosed(text)
        if form == "before":
            last = sentences(_plain(text))[-1].rstrip(" $)\"'")
            return conclusion(last) if re.search(r"\d\S*(?: \w+)?$", last) else None
        if word := _NO_NUMBER.match(text):
            return word[0]
        if (form == "prose" or closes(text)) and _is_algebra(formula := opening_formula(text)):
            return _exact(formula)
        return _in_prose(_plain(text), form, _in_bold(text.partition("\n")[0]))

    def implied(self, text: str) -> str | None:
        first, line = _plain(text[:WINDOW].partition("\n")[0]), text[-WINDOW:].rpartition("\n")[2]
        if is_cut_off(text) or _GOES_ON.search(text[-200:]):
            opening = CLAUSE.split(sentences(re.sub(r"^\d\d?[.)] ", "", first))[0])[0]
            return first_result(opening) if is_bare(opening) and "=" not in opening else None
        if _EXPLAINED.match(text) and is_bare(first):
            return first_result(first)
        ending = line.rpartition(" is ")[2]
        formula = closing_formula(text) or (None if ". " in ending else opening_formula(ending))
        if _is_algebra(formula):
            return _exact(formula)
        if not (digit := re.match(r"(?s).*\d", text)):
            return spelled_out(sentences(_plain(text[-WINDOW:]))[-1])
        tail = _plain(text[max(digit.end() - 4 * WINDOW, 0) : digit.end() + WINDOW])
        parts = sentences(re.sub(r"(?m)^\d{1,2}[.)] (?=\D)", "", tail))
        return _in_bold(line) or conclusion(next(filter(values_in, reversed(parts)), ""))


def _plain(text: str) -> str:
    return _PRECISION.sub("", re.sub(r"(?<=\d) point (?=\d)", ".", plain(text)))


def _enclosed(text: str) -> str | None:
    """A box holds the whole answer: no number is taken out of a formula, and a word or two is an answer."""
    text = re.sub(r"^-(?: |\\[,;:! ])+", "-", text)
    if is_formula(text) or quantity(text) is not None:
        return _exact(text)
    line = _plain(text).strip()
    if _NO_UNIT.match(line):
        return text
    is_short = re.fullmatch(r"\(?[^\W\d]+(?: [^\W\d]+){0,2}\)?|\d\S*(?: \S+){0,4}", line)
    return first_result(sentences(line)[0]) or (" ".join(unstyled(text).split()) if is_short else None)


def _is_algebra(formula: str | None) -> TypeGuard[str]:
    """Plain arithmetic is left to the rules for prose, which take no unfinished sum for an answer."""
    return formula is not None and not _ARITHMETIC.fullmatch(plain(formula))


def _exact(formula: str) -> str:
    """The number at which a formula arrives, else all of it. An equation in unknowns arrives at none."""
    formula = unrounded(formula)
    *sides, result = re.split(r"(?<![<>!])=|≈|\\approx", formula)
    is_equation = len(sides) == 1 and _UNKNOWNS.search(sides[0]) and "\\text" not in sides[0]
    if is_equation or (sides and _SEVERAL.search(formula)):
        return formula
    if (value := quantity(result := result.strip())) is not None:
        return spell(value)
    return (sides and not is_formula(result) and first_result(_plain(result))) or formula


def _in_prose(text: str, form: str, bold: str | None) -> str | None:
    sentence = sentences(re.sub(r"\b(approx|Rs)\.", r"\1", text))[0]
    if form in ("hashes", "correction"):
        alone = is_bare(text.partition("\n")[0]) if form == "hashes" else closes(text) and is_bare(sentence)
        return first_result(sentence) if alone else None
    if form == "label" and re.match(r"(?s)1[.)] \D.*\n2[.)] |[^\n]*=.*[.\n].*=", text):
        return None
    if leading(sentence) or re.match(r"[^=]{1,20}=", sentence):
        return first_result(sentence)
    if closes(text) if form == "label" else re.match("that |[A-Z]", text):
        return bold or (conclusion(sentence) if closes(text) or len(values_in(sentence)) == 1 else None)
    return None


def _in_bold(line: str) -> str | None:
    """The only number that a line's last sentence sets in bold, if it is a value there by itself."""
    if "**" not in line or not (bold := _BOLD.search(line)):
        return None
    alone = [spell(number.value) for number in values_in(_plain(bold[0])) if number.value is not None]
    return marked if (marked := first_result(_plain(bold[1]))) in alone else None
