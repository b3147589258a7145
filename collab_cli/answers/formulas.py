"""Tell a formula from words."""

import re

LONGEST = 600
"""Characters in a formula."""

_COMMAND = re.compile(r"\\[a-zA-Z]+")
_PROSE = re.compile(r"\\(?:text[a-z]*|mathrm|mbox|begin|end) ?\{[^{}]*\}")
_FUNCTION = re.compile(
    r"(?<![a-z])(?:sqrt|a?(?:rc)?(?:sin|cos|tan)h?|cot|sec|csc|log|ln|exp|pi|inf|or|and)(?![a-z])"
)
_OPERATION = re.compile(
    r"[\^√π∞±≤≥≠∪∩]|[\w)\]] ?[+=<>×÷] ?[-\w(\[]|[\d)] ?\* ?[\w(]"
    r"|(?<![a-zA-Z])[a-z] ?[-/] ?(?:\d|[a-z](?![a-z]))|\d ?[-/] ?\d*[a-z](?![a-z])|^-\d*[a-z]$|^\d+[inxyz]$"
    r"|^[(\[{].*[\d\w],.*[)\]}]$|^-?[\d./]+(?:, ?-?[\d./]+)+$|(?:\d|\b[a-z])!|(?:sqrt|sin|cos|tan|log|ln|exp) ?[(\d]"
)


def is_formula(text: str) -> bool:
    r"""Whether `text` is mathematics such as `\sqrt{2}`, `x + 3` or `(2, 5]`. Ask `parse_number` first."""
    if len(text) > LONGEST:
        return False
    text = _PROSE.sub(" ", text).strip(" $")
    if re.search(r"[^\W\d_]{3}", _FUNCTION.sub(" ", _COMMAND.sub(" ", text))):
        return False
    return bool(_COMMAND.search(text) or _OPERATION.search(text))
