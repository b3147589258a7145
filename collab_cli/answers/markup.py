"""Take markdown, LaTeX and typographic forms off a text, so that the readers need to know only plain ones."""

import re
import unicodedata
from fractions import Fraction
from typing import Literal

_COMMANDS = {"times": "×", "cdot": "×", "div": "÷", "approx": "≈", "circ": "°", "pi": "π", "sqrt": "√"}
_COMMANDS |= {"neq": "≠", "ne": "≠", "pm": "±", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥"}
_COMMANDS |= {"quad": " ", "qquad": " "}
# What is left of a fraction that holds more than numbers; digits after a slash are no value.
_COMMANDS |= {"frac": "/", "dfrac": "/", "tfrac": "/"}
_STYLES = r"text[a-z]{0,6}|math[a-z]{2,4}|mbox|boxed|fbox|bm|boldsymbol|underline|displaystyle|left|right"
_STYLE = re.compile(rf"\\(?:{_STYLES})(?![a-z])")
_STYLED = re.compile(rf"{_STYLE.pattern} ?\{{([^{{}}]{{0,300}})\}}")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|code|mark|p|span)>")
_FRACTION = re.compile(r"\\[dtc]?frac ?(?:\{([^{}]{1,40})\}|(\d)) ?(?:\{([^{}]{1,40})\}|(\d))")
_REPEATING = re.compile(r"(?<!\d)(\d{0,9}\.(\d{0,9}))\\(?:overline|bar)\{(\d{1,20})\}")
_EMPHASIS = re.compile(
    r"(?<![\w*])(\*{1,3}|_{1,3}(?![a-z]+__))(?=[^\s*_])([^*_\n]{1,300}+)(?<=\S)\1(?![A-Za-z0-9*])"
)
_MARKUP = re.compile(r"[\\*_`<{}\t]|\$\$|  ")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe0f\ufeff]")


def compatible(text: str, form: Literal["NFKC", "NFKD"] = "NFKC") -> str:
    """Full-width letters, ligatures and the like as their plain forms."""
    if text.isascii():
        return text
    text = re.sub("[’´ʼ]", "'", text)
    text = re.sub("[⁺⁻⁰¹²³⁴-⁹]+", r"^\g<0>", _INVISIBLE.sub("", text))
    text = re.sub("(?<=\\d)[¼-¾⅐-⅞]", r" \g<0>", text)
    # In pieces, because unicodedata takes quadratic time on a long run of combining marks.
    text = re.sub(r"(?s).{1,200}(?!\S)|.{1,200}", lambda run: unicodedata.normalize(form, run[0]), text)
    return text.replace("−", "-").replace("⁄", "/")


def unstyled(text: str) -> str:
    """`text` without bold, italics, code marks and LaTeX's fonts; its characters are left as written."""
    if not _MARKUP.search(text):
        return text
    for _ in range(3):
        text = _STYLED.sub(r"\1", text)
    text = _EMPHASIS.sub(r"\2", _TAG.sub("", _STYLE.sub("", text)))
    return re.sub(r"(?<!\d)\*\*|\*\*(?!\d)|`|\\[()\[\]]|\$\$", "", text)


def plain(text: str) -> str:
    r"""`text` as one would type it: `\frac{3}{4}` is 3/4, and `１{,}０００` is 1,000."""
    if text.isascii() and not _MARKUP.search(text):
        return text
    text = unstyled(compatible(text)).replace("{,}", ",")
    text = _FRACTION.sub(_slashed, _FRACTION.sub(_slashed, _REPEATING.sub(_as_fraction, text)))
    text = re.sub(r"\\([a-z]+)", lambda found: _COMMANDS.get(found[1], found[0]), text)
    text = re.sub(r"\\[,;: ]", " ", re.sub(r"\\! ?", "", text))
    return re.sub(r"[^\S\n]+", " ", re.sub(r"[{}]|\\(?=[$%&#])", "", text))


def _slashed(found: re.Match[str]) -> str:
    after_digit = found.string[found.start() - 1 : found.start()].isdigit()
    over, under = found[1] or found[2], found[3] or found[4]
    if "/" in over + under and re.fullmatch(r"-?\d+(/[1-9]\d*)? [1-9]\d*(/[1-9]\d*)?", f"{over} {under}"):
        return f"{' ' * after_digit}{Fraction(over) / Fraction(under)}"
    return f"{' ' * after_digit}{over}/{under}"


def _as_fraction(found: re.Match[str]) -> str:
    start, places, period = found.groups()
    return str(Fraction(f"0{start}") + Fraction(int(period), int("9" * len(period) + "0" * len(places))))
