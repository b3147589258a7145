"""Text as the words that the search matches."""

import re
import threading
import unicodedata
from itertools import pairwise

import regex
import Stemmer

_STOP_WORDS = """
    a about an and are as at be been being but by can could did do does for from had has have he her him his
    how i if in into is it its me my of on or our s she should so t than that the their them then there these
    they this those to was we were what when where which who whom whose why will with would you your
"""
# These scripts put no spaces between words, or join particles to them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_RUN = regex.compile(_UNSPACED + "+")
_HAN = regex.compile(r"\p{Han}")
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_ACCENTS = regex.compile(r"[\u0300-\u036f\u00ad\u200c\u200d\ufe00-\ufe0f]+")
_HYPHENATED = re.compile(r"\b(\w++)-\n(\w+)")
_CAMEL_CASE = re.compile(r"\b\w*?[a-z][A-Z]\w*")
_HUMP = re.compile(r"[A-Z](?<=[a-z][A-Z])")
_JOINED = re.compile(r"\b[^\W_]++(?:(?:[-_‐‑–]|[./:](?=\d))[^\W_]++)++", re.ASCII)
_DOTTED = re.compile(r"(?<!\d)\d++(?:\.\d++)++")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_](?=\d)")
_DIGIT = re.compile(r"\d")
# Decomposing would make 250¹ and 2½ the numbers 2501 and 21.
_BESIDE_A_NUMBER = re.compile(r"(?<=\d)(?=[²³¹⁰⁴-⁹₀-₉¼-¾⅐-⅞①-⑳])")
_ASCII_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))

# Its cache is slower than stemming again.
_stemmer = Stemmer.Stemmer("english", maxCacheSize=0)
_stemming = threading.Lock()
_stop_words = frozenset(_STOP_WORDS.split())

VERSION = f"{Stemmer.version()} {unicodedata.unidata_version} {regex.__version__}"
"""An index is only good for the libraries that made its words."""


def terms(text: str) -> list[str]:
    """The content words of `text`, in order: stemmed, without case, accents or English stop words.

    Chinese, Japanese and other scripts without spaces give their pairs of neighbouring characters.
    """
    return _stems([word for word in _words(text) if word not in _stop_words])


def all_terms(text: str) -> list[str]:
    """All that `text` can be found by.

    Stop words are kept for names such as "The Who". `loadConfig` also gives its two parts, and a word
    with a hyphen at the end of a line is also given whole.
    """
    parts = _HUMP.sub(r" \g<0>", " ".join(_CAMEL_CASE.findall(text))) if _HUMP.search(text) else ""
    mended = " ".join(map("".join, _HYPHENATED.findall(text))) if "-\n" in text else ""
    return _stems(_words(f"{text} {parts} {mended}"))


def whole_terms(text: str) -> list[str]:
    """Its words in order, stop words too. `ValueError` does not give `Error`."""
    return _stems(_words(text))


def codes(text: str) -> list[str]:
    """Each code, version and date as one term, since its parts alone do not tell 2.1.3 from 3.1.2.

    NET-405 gives "net405", as NET405 does, and v2.1.3 is also found by 2.1.3.
    """
    found: list[str] = []
    for joined in _JOINED.findall(text) if _DIGIT.search(text) else ():
        if _DIGIT.search(joined):
            for code in dict.fromkeys([joined.lower(), *_DOTTED.findall(joined)]):
                # FTS5 takes any character outside ASCII for a letter.
                marked = _BETWEEN_DIGITS.sub("·", code)
                found.append("".join(letter for letter in marked if letter.isalnum() or letter == "·"))
    return _stems(found)


def indexed_terms(text: str) -> list[str]:
    return all_terms(text) + codes(text)


def asked_codes(question: str) -> list[str]:
    """People also type "NET 405" for NET-405."""
    typed = (f"{word}-{number}" for word, number in pairwise(question.split()) if number[0].isdigit())
    return codes(" ".join([question, *typed]))


def closed_up(question: str) -> list[str]:
    """Its hyphenated words without their hyphens, which a PDF's may have lost at the end of a line."""
    return terms(" ".join(word.replace("-", "") for word in question.split() if "-" in word.strip("-")))


def _stems(words: list[str]) -> list[str]:
    with _stemming:
        return list(_stemmer.stemWords(words))


def _words(text: str) -> list[str]:
    # Splitting at ASCII punctuation first is several times quicker than a pattern over the whole text.
    words = text.encode(errors="replace").lower().translate(_ASCII_SPACES).decode().split()
    if text.isascii():
        return words
    return [part for word in words for part in ((word,) if word.isascii() else _unicode_words(word))]


def _unicode_words(text: str) -> list[str]:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", _BESIDE_A_NUMBER.sub(" ", text)).casefold())
    return list(_WORD.findall(_UNSPACED_RUN.sub(_pairs, unicodedata.normalize("NFC", plain))))


def _pairs(found: regex.Match[str]) -> str:
    """A Chinese character is often a word by itself, so each is also given alone."""
    run = found[0]
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    return f" {' '.join(pairs + _HAN.findall(run)) or run} "
