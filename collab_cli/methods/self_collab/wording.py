"""The parts of a question that another wording must keep: names, numbers, negation and what is asked."""

import re
import unicodedata

from collab_cli.answers.normal_form import UNSPACED
from collab_cli.methods.problem import MASK

_KATAKANA = "\u30a1-\u30fa\u30fc"
_WORD = re.compile(rf"[{_KATAKANA}]+|[{UNSPACED}]|[^\W_{UNSPACED}]+")
_IDEOGRAPH = re.compile("[\u3400-\u9fff]")
_NEGATION = re.compile(
    r"\b(?:not|never|no(?!\. ?\d)|none|neither|nor|except|without|cannot|ne|jamais|sauf|sans"
    r"|nicht|nie|keine?[nrms]?|nunca|sin|non|não|не)\b|n['’]t\b|\bn['’](?=\w)|ない|ません|なかっ|以外|不是|没有"
)
_ASKS = {
    "time": r"\b(?:when|quand|wann|cuándo|(?:what|which) (?:year|date|day|century|decade)"
    r"|quelle (?:année|date))\b|いつ|何年",
    "place": r"\b(?:where|où|wo|dónde|(?:what|which) (?:city|town|country|place)|birthplace)\b|どこ",
    "person": r"\b(?:who|whom|qui|wer|quién)\b|誰|だれ",
    "amount": r"\b(?:how (?:many|much)|combien|cuánt[oa]s?)\b|いくつ|いくら",
    "reason": r"\b(?:why|pourquoi|warum|por qué)\b|なぜ",
}
_OPENERS = frozenset(
    """a an the this that these those it its he she his her they their there in on at of to for from by
    with between during after before among as if and or is are was were do does did has have had can
    could would will should what which who whom whose when where why how name tell give list state
    identify please people one both le la les l un une quel quelle quels quelles qui que qu quand où
    combien comment pourquoi est en dans de du à der die das ein eine wer wo wann wie welche welcher
    welches el los las cuál qué quién dónde cuándo""".split()  # noqa: SIM905
)


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace(MASK, " _ ")


def words(text: str) -> list[str]:
    return _WORD.findall(plain(text).casefold())


def numbers(text: str) -> set[str]:
    return {re.sub(r",(?=\d{3}\b)", "", found) for found in re.findall(r"\d+(?:[.,]\d+)*", plain(text))}


def names(text: str, openers: bool = True) -> list[str]:
    """Capitalised and katakana words. A sentence's first has its capital anyway, so it may be left out."""
    found = []
    for sentence in re.split(r"(?<=\w\w[.?!]) +|\n", plain(text)):
        for place, word in enumerate(_WORD.findall(sentence)):
            opens = place == 0 and not sentence.lstrip().startswith("_")
            if len(word) > 1 and re.match(f"[{_KATAKANA}]", word):
                found.append(word)
            elif word[0].isupper() and word != "I" and word.casefold() not in _OPENERS:
                found += [word] if not opens or (openers and _may_open_with_name(sentence)) else []
    return found


def _may_open_with_name(sentence: str) -> bool:
    """A question in a language whose question words we lack would otherwise have to keep its first."""
    if re.match(r"\W*(?:\w+,|(?:What|Who|Where|When|How)s\b)", sentence):
        return False
    return not sentence.rstrip().endswith("?") or bool(re.search(r"\b(?:what|which|whom?|where)\b", sentence))


def topic(text: str) -> set[str]:
    """What carries the meaning where no capitals mark the names: ideographs, or longer words."""
    return {
        word for word in words(text) if _IDEOGRAPH.match(word) or (len(word) > 3 and word not in _OPENERS)
    }


def negated(text: str) -> bool:
    return bool(_NEGATION.search(plain(text).casefold()))


def asks_for(text: str) -> set[str]:
    return {kind for kind, pattern in _ASKS.items() if re.search(pattern, plain(text).casefold())}


def is_question(text: str) -> bool:
    """It has a question mark or particle, or opens like a question or a request."""
    opening = (
        r"\W*(?:wh(?:at|ich|om?|ose|en|ere|y)|how|name|tell|give|list|state|identify|please|nommez|citez)\b"
    )
    return bool(
        re.search(r"[?؟]|(?:か|ください|吗|呢)。?$", plain(text)) or re.match(opening, text.casefold())
    )


def scripts(text: str) -> set[str]:
    return {unicodedata.name(letter, "?").split()[0] for letter in plain(text) if letter.isalpha()}
