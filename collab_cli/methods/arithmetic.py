"""Whether a question is a sum to work out, and not a fact to recall."""

import re

_NUMBER = re.compile(
    r"\d+(?:[.,]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|dozen|half|twice|double|triple)\b"
)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_EXPRESSION = re.compile(
    r"\d\)? *(?:[+*×÷^]|% of|x(?= \d)|plus|minus|times"
    r"|(?:multiplied|divided) by|to the power) *\(?-?[$€£]?\d+(?![\da-z])"
    r"|\d\)? [-−/] \(?\d|(?:square|cube) root of \d|\d squared|\bsolve\b.*=|^\W*(?:what is )?\d+[-/]\d+\W*$"
)
_ASKS_AMOUNT = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall)\b|\b(?:calculate|compute|combien|cuánt[oa]s?|wie viele?)\b"
    r"|\b(?:what|find)\b.*\b(?:total|sum|average|difference|product|cost|price|percent(?:age)?|profit|speed)\b"
    r"|\. .*\bwhat\b[^.]*\b(?:area|distance|number|amount|value|weights?|ages?|salary|combined)\b"
    r"|いくつ|いくら|何[個円人]"
)


def is_arithmetic(question: str, wants_number: bool = False) -> bool:
    """It holds an expression, or gives two quantities and asks for a third. Years are no quantities.

    Where the answer is known to be a number, one quantity is enough.
    """
    text = " ".join(question.casefold().split())[-2000:]
    quantities = [number for number in _NUMBER.findall(text) if not _YEAR.fullmatch(number)]
    asks_amount = wants_number or _ASKS_AMOUNT.search(text)
    return bool(_EXPRESSION.search(text) or (asks_amount and len(quantities) >= (1 if wants_number else 2)))
