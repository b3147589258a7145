"""The one normal form in which answers are compared, for voting and for scoring."""

import re
import string
import unicodedata

from collab_cli.answers.cues import cue, tables
from collab_cli.answers.formulas import compact, is_formula, quantity
from collab_cli.answers.kinds import Kind
from collab_cli.answers.markup import compatible, unstyled
from collab_cli.answers.numbers import spell

UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
"""Scripts written without spaces, as the inside of a character class."""

_ARTICLES = {"a", "an", "the"}
# Marks that tell answers apart: 3.5 and 35, -8 and 8, C++ and C, O- and O.
_KEPT = r"(?<=\d)[-./:](?=\d)|(?<!\S)[-.](?=\d)|(?<=\w)[+#]{1,2}(?![\w+#])|(?<=\w)(?<!\w{3})--?$"
_MARK = re.compile(rf"(?P<kept>{_KEPT})|[^\w\s]|_")
_INITIALS = re.compile(r"(?<!\S)(?:[a-z]\. ?|[b-z] ){1,5}(?:[a-z]\.|(?:[b-z]|(?<=\.)a)(?!\S))")
_MONTHS: list[str] = tables("months")[0].split()
_MONTH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS), "sept"])
_DATES = [
    re.compile(rf"(?<!\S){date}(?!\S)")
    for date in (
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})",
        rf"(?P<month>{_MONTH}) (?P<day>\d\d?)(?:st|nd|rd|th)?",
        r"(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3]\d)",
    )
]
_VERDICT = re.compile(
    rf"(?i:(?!no\. \d)({cue('verdict')}))"
    rf"(?:[,.!;:，。]| ?[–—]| -| \(|(?= because)|(?:(?<=^Yes)|(?<=^No))(?= {cue('pronoun')} ))(.+)",
    re.DOTALL,
)
_GROUNDS = re.compile(rf"\b(?!(?:an?|the|of|and|or|in|to)\b|{cue('verdict')})[a-zа-я]|[{UNSPACED}]")
_TURNS = "|".join(map(cue, ("or", "and", "instead", "hesitates")))
_WAVERS = re.compile(rf"(?i)(?:{_TURNS}),? (?:also )?{cue('verdict')}(?! \w)|(?:^|[.,] ?)\W*wait\b")
_CONCLUDES = re.compile(rf"(?i)(?:^|[,.;] ){cue('therefore')}[,:]? ({cue('verdict')})[.!]?$")
_OPTION = re.compile(
    rf"(?:(?i:{cue('option')}) )?[(\[]?([A-Z])(?:[)\]]|(?<=\w [A-Z]))(?:(?:[.:,]? |(?<=\))(?=\w\w))(.*))?",
    re.DOTALL,
)


def normalise(answer: str, kind: Kind) -> str:
    """Two answers are the same answer when this is equal. Formulas can also be the same when it is not."""
    if kind == "number" and (value := quantity(answer)) is not None:
        return spell(value)
    # In free text, "1984!" is an exclamation.
    if is_formula(answer) and (kind == "number" or not re.fullmatch(r"\d\d+!", answer)):
        return compact(answer)
    text = " ".join(words(answer)) or "".join(answer.split())
    return text.upper() if kind == "choice" else text


def gist(answer: str) -> str | None:
    """The normal form of the verdict or option that an answer comes to: "Yes, both are", "(B) iron"."""
    if verdict := _CONCLUDES.search(answer[-40:]):
        return normalise(verdict[1], "text")
    if (verdict := _VERDICT.match(answer)) and _GROUNDS.search(verdict[2]):
        return None if _WAVERS.search(verdict[2]) else normalise(verdict[1], "text")
    if (option := _OPTION.fullmatch(answer)) and not re.search(r"\b[A-Z]\)|^(?:or|and) ", option[2] or ""):
        return option[1].lower()
    return None


def words(text: str) -> list[str]:
    """SQuAD's tokens, extended to Unicode. Each character of an unspaced script is a token."""
    text = compatible(compatible(unstyled(text) if "\\" in text else text, "NFKD").casefold(), "NFKD")
    text = compatible(re.sub("(?<=[a-zα-ω])[\u0300-\u036f]+", "", text)).replace(" & ", " and ")
    text = re.sub(r"(?<=\d) ?[-‐‒–—―~〜] ?(?=\d)", "-", text)
    text = re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", re.sub("[‐‒–—―]", "-", text))
    text = _INITIALS.sub(lambda initials: initials[0].replace(" ", "") + " ", text)
    tokens = re.findall(rf"[{UNSPACED}]|[^\s{UNSPACED}]+", _MARK.sub(_without_punctuation, text))
    # A last word is no article: "Vitamin A", "The The".
    text = " ".join([token for token in tokens[:-1] if token not in _ARTICLES] + tokens[-1:])
    for date in _DATES if re.search(r"\d", text) else ():
        text = date.sub(_day_first, text)
    return text.split()


def _without_punctuation(found: re.Match[str]) -> str:
    mark = found[0]
    dropped = not found["kept"] and (mark in string.punctuation or unicodedata.category(mark)[0] == "P")
    return "" if dropped else mark


def _day_first(date: re.Match[str]) -> str:
    month = date["month"]
    name = _MONTHS[int(month) - 1] if month.isdigit() else next(m for m in _MONTHS if m.startswith(month))
    return f"{int(date['day'])} {name} {date.groupdict().get('year', '')}".rstrip()
