"""Which of an output's numbers is its answer."""

import re
from typing import TypeGuard

from collab_cli.answers.cues import cue, marker
from collab_cli.answers.formulas import closing_formula, is_formula, opening_formula, quantity, unrounded
from collab_cli.answers.markup import plain, unstyled
from collab_cli.answers.numbers import spell
from collab_cli.answers.reply import is_cut_off
from collab_cli.answers.sentence_numbers import (
    CLAUSE,
    conclusion,
    first_result,
    is_bare,
    leading,
    spelled_out,
    values_in,
)
from collab_cli.answers.statements import WINDOW, Statement, closes, sentences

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
        text, form = statement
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
    return _PRECISION.sub("", plain(text))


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
