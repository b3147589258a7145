"""Plain text for what a page shows by position or by a symbol. Every format spells these the same way."""

import re
from functools import partial, reduce
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

TICKED, UNTICKED = "[x]", "[ ]"
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
_GLYPHS = str.maketrans(
    dict.fromkeys("☐🞎🞏", UNTICKED)
    | dict.fromkeys("☑☒🗹🗷", TICKED)
    | dict.fromkeys("\u00ad\u200b", "")
    | {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)
# The parts of MathML, by position, and then those of Office's equations, by name.
_MATHML = {
    "mfrac": "{0}/{1}",
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "munderover": "{0}_{1}^{2} ",
    "mroot": "{0}^(1/{1})",
}
_OFFICE = {
    "f": (("", "num"), ("/", "den")),
    "sSup": (("", "e"), ("^", "sup")),
    "sSub": (("", "e"), ("_", "sub")),
    "sSubSup": (("", "e"), ("_", "sub"), ("^", "sup")),
    "sPre": (("_", "sub"), ("^", "sup"), (" ", "e")),
    "limLow": (("", "e"), ("_", "lim")),
    "limUpp": (("", "e"), ("^", "lim")),
    "rad": (("^", "deg"), ("√", "e")),
    "nary": (("_", "sub"), ("^", "sup"), (" ", "e")),
    "func": (("", "fName"), (" ", "e")),
}
_ENDS_IN_A_SCRIPT = re.compile(r"[/^_√][\w.]+$")
_BETWEEN_PARTS = {"mr": ", ", "mtr": ", ", "m": "; ", "mtable": "; ", "eqArr": "; ", "oMathPara": "; "}


def plain_glyphs(text: str) -> str:
    """Without ligatures and hints for breaking lines, and with tick boxes that a model can tell apart."""
    return text if text.isascii() else text.translate(_GLYPHS)


def raised(text: str) -> str:
    """A superscript, so that 10 to the 4th is not 104. The endings of 1st and Acme® need no mark."""
    body = text.strip()
    is_ending = body.isalpha() and len(body) > 1
    if is_ending or body.startswith("[") or not any(map(str.isalnum, body)):
        return text
    return f"^{text.lstrip()}"


def lowered(text: str, before: str) -> str:
    """A subscript. H2O reads well as it is, but digits must not run together."""
    return f"_{text}" if before[-1:].isdigit() and text[:1].isdigit() else text


def numeral(number: int, style: str) -> str:
    """`style` is how the first item is written: 1, 01, a, A, i or I."""
    if style.lower() not in ("a", "i") or not 0 < number < 4000:
        return str(number).zfill(2 if style == "01" else 1)
    if style.lower() == "a":
        laps, letter = divmod(number - 1, 26)
        written = chr(ord("a") + letter) * (laps + 1)
    else:
        written = ""
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            written += letters * times
    return written.upper() if style.isupper() else written


def local_name(element: "Element") -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: "Element | None", name: str = "val") -> str | None:
    """Whatever its namespace."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), None)


def formula(element: "Element") -> str:
    """An equation of Office or MathML on one line, such as `x=(a+b)/2`."""
    name = local_name(element)
    if name in ("", "annotation", "annotation-xml", "mphantom", "del") or name.endswith("Pr"):
        return ""
    if len(element) == 0:
        return (element.text or "").strip("\n\t\u2061\u2062")
    if name == "d":
        opening, between = _setting(element, "begChr", "("), _setting(element, "sepChr", "|")
        return (
            opening + between.join(map(formula, element.findall("{*}e"))) + _setting(element, "endChr", ")")
        )
    parts = [(local_name(child), formula(child)) for child in element if local_name(child)]
    if name in _OFFICE:
        named = dict(parts)
        operator = _setting(element, "chr", "∫") if name == "nary" else ""
        return operator + "".join(
            sign + _grouped(named[key]) for sign, key in _OFFICE[name] if named.get(key)
        )
    if name in _MATHML:
        return _MATHML[name].format(*(_grouped(text) for _, text in parts), "", "", "")
    joined = reduce(partial(_join, _BETWEEN_PARTS.get(name, "")), (text for _, text in parts if text), "")
    if name == "mfenced":
        return f"({joined})"
    return f"√{_grouped(joined)}" if name == "msqrt" else joined


def _join(between: str, before: str, after: str) -> str:
    """A space keeps 2 and a half from reading as 21/2, and x squared times y from reading as x^2y."""
    runs_on = _ENDS_IN_A_SCRIPT.search(before[-20:]) or (before[-1:].isdigit() and "/" in after)
    gap = between or (" " if runs_on and after[0].isalnum() else "")
    return before + gap + after if before else after


def _setting(element: "Element", name: str, default: str) -> str:
    value = attribute(element.find(f"{{*}}{local_name(element)}Pr/{{*}}{name}"))
    return default if value is None else value


def _grouped(text: str) -> str:
    is_one_term = len(text) == 1 or text.isalpha() or text.replace(".", "").isdigit()
    is_bracketed = text.startswith("(") and text.find(")") == len(text) - 1
    return text if is_one_term or is_bracketed or not text else f"({text})"
