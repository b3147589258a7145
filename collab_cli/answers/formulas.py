"""Tell a formula from words, and whether two formulas are one answer."""

import re
from fractions import Fraction

from collab_cli.answers import algebra
from collab_cli.answers.cues import cue
from collab_cli.answers.markup import compatible, unstyled
from collab_cli.answers.numbers import parse_number, spell
from collab_cli.answers.numerals import SCALE
from collab_cli.answers.statements import REASON, WINDOW

_DELIMITER = re.compile(r"(?<!\\)(?:\$|\\[()\[\]])")
_MATHS = r"(?:\$\$?|\\[(\[])((?:[^$\\]|\\[^()\[\]])+)(?:\$\$?|\\[)\]])"
_SENTENCE_END = re.compile(rf"[.!](?: |$)|[\n。]|{REASON}")
_CLOSING = re.compile(
    rf"(?im)(?:^|(?:{cue('equals')}|{cue('therefore')})[:,]? |: )\**{_MATHS}(?: [a-z]+){{0,3}}\W*\Z"
)
_FUNCTION = r"(?<![a-z\\])(?:sqrt|(?:arc)?(?:sin|cos|tan)h?|cot|csc|log|ln|exp|pi)(?![a-z])"
_COMMAND = r"\\(?:[a-zA-Z]+|[{}])"
_PROSE = re.compile(r"\\(?:text[a-z]*|math(?:rm|bf|it)|mbox) ?\{[^{}]*\}")
_NO_WORD = re.compile(rf"\\(?:begin|end|operatorname)\{{\w+\}}|{_COMMAND}|{_FUNCTION}|\b(?:and|or|inf)\b")
_WORD = re.compile(
    r"(?![xyz]{3}|abc)[^\W\d_]{3}|(?<!\S)(?:[A-Z][a-z]|i[fnst]|a[st]|o[fn]|[dnst]o|[bhw]e):? [^-+=]|<<|\?"
)
_OPERATION = re.compile(
    rf"""{_COMMAND} | [√π∞±≤≥≠∪∩] | [\w)]\ ?\^ | \d_\{{?\d
  | [\w)\]]\ ?(?:[+=×÷]|[<>=]=?|!=|&&|\|\|)\ ?[-\w(\[!]
  | ^[<>]=?\ ?-?\d | \b[a-z]'+\( | (?:[\d)]|\b[a-z])\ ?\*\*?\ ?[\w(]
  | (?:\b|\d)[a-z]\ ?[-/]\ ?(?:[\d(]|[a-z]\b) | [\d)]\ ?[-/]\ ?\d*[a-z]\b     # x - 3, 1/n
  | ^-\d*[a-z]$ | ^-?[\d.]+[iknxyz]$ | ^-\( | \|[-\w]+\|                      # -x, 5i, |x|
  | (?:\d|\b[a-z])!(?!!) | {_FUNCTION}(?:\ ?[(\d]|\ [a-z]\b) | \d\ ?pi\b | \bpi\ ?/
  | ^[(\[{{][^,]*[\w.]\ ?,.*[)\]}}]$ | ^-?[\d./]+(?:,\ ?-?[\d./]+)+$          # (2, 5] and 2, 5, 9
    """,
    re.VERBOSE,
)
_PLAIN_UNIT = re.compile(
    r"(?<=\d)(?: ?(?:[kcm]m|kg|ft|mi|in|yd)| [mgLNJW]|(?=/h))(?:/[a-z]{1,2})?(?:\^\{?[23]\}?)?$|^n/a$"
)
_UNIT = re.compile(
    rf"""(?<=[\w}})]) (?: [ ~/] | \\[,;:!\ ] | \\?% | (?:\^\{{?\\circ\}}?|°|\\degree)(?:\ ?[CF])?
      | \^?\{{?\\(?:text[a-z]*|mathrm|mbox)\ ?\{{(?!\ ?(?:{SCALE}|[ie]\}}))[^{{}}]*\}}\}}?
        (?:\^\{{?-?\d\}}?)? )++$""",
    re.VERBOSE,
)
_JOINER = re.compile(r",? ?\\text ?\{,? ?(?:and|or) ?\}")
_SYMBOLS = {"π": "pi", "√": "sqrt", "∞": "infty", "±": "pm", "≤": "le", "≥": "ge", "≠": "ne", "∪": "cup"}
_SYMBOLS |= {"∩": "cap", "×": "times", "·": "cdot", "÷": "div", "≈": "approx", "∈": "in"}
_SPELLED = str.maketrans({symbol: f"\\{name} " for symbol, name in _SYMBOLS.items()})


def is_formula(text: str) -> bool:
    r"""Whether `text` is mathematics such as `\sqrt{2}`, `x + 3`, `(2, 5]` or `45^\circ`.

    A number counts only if it is written with LaTeX's commands.
    """
    if len(text) > WINDOW or text.isalpha() or text.isdigit() or _has_words(text):
        return False
    text = _bare(text)
    if "\\" in text and _UNIT.search(text) and quantity(text) is not None:
        return True
    if not _OPERATION.search(_PROSE.sub(" ", _PLAIN_UNIT.sub("", text)).strip()):
        return False
    return "\\" in text or parse_number(text) is None


def opening_formula(text: str) -> str | None:
    """The formula that is the first sentence of `text`, perhaps with a unit."""
    sentence = _SENTENCE_END.split(text, maxsplit=1)[0].strip("*` ")
    maths = re.fullmatch(rf"{_MATHS}[^$\\\d]*", sentence)
    formula = " ".join(_DELIMITER.sub("", maths[1] if maths else sentence).split()).removesuffix(".")
    return formula if is_formula(formula) and "\\boxed" not in formula else None


def closing_formula(text: str) -> str | None:
    """The formula in LaTeX's delimiters at which the last sentence arrives."""
    tail = text[-WINDOW:]
    maths = _CLOSING.search(tail) if "$" in tail or "\\" in tail else None
    return opening_formula(" ".join(maths[1].split())) if maths else None


def quantity(text: str) -> Fraction | None:
    r"""The value of a number that may have a unit in LaTeX: `45^\circ`, `5 \text{ cm}^2`."""
    value = parse_number(text)
    return parse_number(_UNIT.sub("", _bare(text))) if value is None and len(text) <= WINDOW else value


def unrounded(formula: str) -> str:
    """The exact value of `√2 ≈ 1.41`. All of `x ≈ 1.41`, which has none."""
    exact = re.split(r"≈|\\approx", formula)[0].strip()
    return exact if re.search(r"(?<![_{])\d|\\(?:pi|sqrt|[dt]?frac)", exact) else formula


def compact(formula: str) -> str:
    """The formula without what only changes its look: spaces, fonts and sizes."""
    text = unstyled(_with_cases_apart(_bare(formula).translate(_SPELLED)))
    text = re.sub(r"\\[dtc]frac", r"\\frac", re.sub(r"([_^])\{(\w)\}", r"\1\2", text))
    return re.sub(r"(?<!\\)\\[,;:! ]|(?<!\d)\s|\s(?!\d)", "", text).casefold()


def same_formula(given: str, gold: str) -> bool:
    """Whether one is a formula, and the other has the same value. Math-Verify decides what is not plain."""
    if not (is_formula(given) or is_formula(gold)) or max(len(given), len(gold)) > WINDOW:
        return False
    if compact(given) == compact(gold):
        return True
    if None not in (values := (quantity(given), quantity(gold))):
        return values[0] == values[1]
    return not (_has_words(given) or _has_words(gold)) and algebra.equal(_latex(given), _latex(gold))


def _bare(text: str) -> str:
    """Without the marks of a maths environment, and with `\\text{ and }` as a comma."""
    text = _DELIMITER.sub("", unrounded(compatible(text))).strip().removesuffix(".")
    return _JOINER.sub(",", re.sub(r"(?<=[\w)])\*\*(?=[\w(])", "^", text))


def _has_words(text: str) -> bool:
    return bool(_WORD.search(_NO_WORD.sub(" ", _PROSE.sub(" ", text))))


def _with_cases_apart(text: str) -> str:
    """Case is ignored, as in Math-Verify. So where a formula has both R and r, R gets another name."""
    letters = _NO_WORD.sub("", _PROSE.sub("", text))
    both = "".join(filter(lambda letter: letter.lower() in letters, re.findall("[A-Z]", letters)))
    return re.sub(rf"(?<!\\)[{both}](?!_)", r"\g<0>_0 ", text) if both else text


def _latex(text: str) -> str:
    """What Math-Verify is given. A lone comma stays, since `3,5` beside a formula is likelier a list."""
    if (value := quantity(text)) is not None and not re.fullmatch(r"-?\d+,\d\d?", text):
        return spell(value)
    text = re.sub(r"√ ?\(([^()]*)\)|√(\d+)", r"√{\1\2}", re.sub(r"(?<!\\)sqrt ?", "√", _bare(text)))
    text = _UNIT.sub("", text).replace("<=", "≤").replace(">=", "≥").replace(" != ", "≠").translate(_SPELLED)
    return _with_cases_apart(re.sub(_FUNCTION, r"\\\g<0> ", text).replace("\\sqrt {", "\\sqrt{"))
