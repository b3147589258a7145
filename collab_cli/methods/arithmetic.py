"""Whether a question is a sum to work out, and not a fact to recall."""

import re

_NUMBER = re.compile(
    r"\d+(?:[.,]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|dozen|half|twice|double|triple)\b"
)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_EXPRESSION = re.compile(
    r"\d\)? *(?:[+*×÷^]|% of|x(?= \d)|plus|minus|times|(?:multiplied|divided) by|to the power) *\(?-?[$€£]?\d"
    r"|\d\)? [-−/] \(?\d|(?:square|cube) root of \d|\d squared|\bsolve\b.*=|^\W*(?:what is )?\d+[-/]\d+\W*$"
)
_ASKS_AMOUNT = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall)\b|\b(?:calculate|compute|combien|cuánt[oa]s?|wie viele?)\b"
    r"|\b(?:what|find)\b.*\b(?:total|sum|average|difference|product|cost|price|percent(?:age)?|profit|area|speed)\b"
    r"|いくつ|いくら|何[個円人]"
)


def is_arithmetic(question: str) -> bool:
    """It holds an expression, or gives two quantities and asks for a third. Years are no quantities."""
    text = " ".join(question.casefold().split())[-2000:]
    quantities = [number for number in _NUMBER.findall(text) if not _YEAR.fullmatch(number)]
    return bool(_EXPRESSION.search(text) or (len(quantities) >= 2 and _ASKS_AMOUNT.search(text)))
