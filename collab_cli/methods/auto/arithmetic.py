"""Whether a question is a sum to work out, and not a fact to recall."""

import re

_NUMBER = re.compile(
    r"\d+(?:[.,]\d+)*"
    r"|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|dozen|half|twice|double|triple)\b"
)
_YEAR = r"(?:1\d{3}|20\d\d)"
_YEARS = re.compile(rf"\b{_YEAR} ?[-−/] ?(?:{_YEAR}|\d\d)\b")
_PERIOD = re.compile(
    r"\b(?:first|second|third|fourth|last|latter|final|early|later|1st|2nd|3rd|4th) (?:half|third|quarter) of"
    rf"(?: the)? (?:{_YEAR}s?|\d\d?(?:st|nd|rd|th)|\d0s)\b"
)
_EXPRESSION = re.compile(
    r"\d\)? *(?:[+*×÷^]|% of|plus|minus|times|(?:multiplied|divided) by|to the power)"
    r" *\(?-?[$€£]?\d+(?![\da-z])"
    r"|\d\)? [-−/x] \(?\d|(?:root|half|third|quarter) of \d|\d squared|\bsolve\b.*="
)
_ONLY_A_SUM = re.compile(
    r"\W*(?:(?:what(?: is|['’]?s)|calculate|compute) )?(?!9/11|24/7)[\d.]+(?: ?[-−/x] ?[\d.]+)+\W*"
)
_ASKS_AMOUNT = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall)\b|\b(?:calculate|compute|combien|cuánt[oa]s?|wie viele?)\b"
    r"|\b(?:what|find)\b.*\b(?:total|sum|average|difference|product|cost|price|percent(?:age)?|profit|speed)\b"
    r"|\. .*\bwhat\b[^.]*\b(?:area|distance|number|amount|value|weights?|ages?|salary|combined)\b"
    r"|いくつ|いくら|何[個円人]"
)
_ASKS_WORDS = re.compile(r"(?:^|[.,:] )(?:is|are|was|were|does|do|did|can|will|who|which)\b[^.]*$")


def is_arithmetic(question: str, wants_number: bool = False) -> bool:
    """It holds an expression, or gives two quantities and asks for a third. Years are no quantities.

    Where the answer is known to be a number, one quantity is enough.
    """
    text = _PERIOD.sub("", _ending(question))
    if _ONLY_A_SUM.fullmatch(text) or _EXPRESSION.search(text := _YEARS.sub("", text)):
        return True
    quantities = sum(not re.fullmatch(_YEAR, number) for number in _NUMBER.findall(text))
    return quantities >= 1 if wants_number else quantities >= 2 and bool(_ASKS_AMOUNT.search(text))


def has_numeric_answer(question: str) -> bool:
    """Arithmetic that asks for a yes, a no or a name has none."""
    text = _ending(question)
    return is_arithmetic(question) and bool(_ASKS_AMOUNT.search(text) or not _ASKS_WORDS.search(text))


def _ending(question: str) -> str:
    """Where a long question says what it asks; it also bounds the patterns' time."""
    return " ".join(question.casefold().split())[-2000:]
