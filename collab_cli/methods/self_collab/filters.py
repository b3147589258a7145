"""Why a paraphrase cannot be used."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from collab_cli.methods.problem import MASK
from collab_cli.methods.self_collab import wording

_NEARLY_EQUAL = 95
_JAPANESE = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC"}
_GERMAN = {"wer", "wo", "wann", "wie", "welche", "welcher", "welches", "ist", "wurde"}
"""Words that show a language in which every noun has a capital."""
_DEBRIS = re.compile(r"\ufffd|<\||[{}`]|\*\*|_{3}|\[[^\]]*\]|^\w+(?: \w+)?:|\b(?:Original|Rewritten|Answer):")


class Filter:
    """Without `strict`, only what the paper's authors check: form, duplicates, numbers and the [MASK]."""

    def __init__(self, original: str, strict: bool) -> None:
        self._original = original
        self._strict = strict
        self._words = set(wording.words(original))
        self._numbers = wording.numbers(original)
        self._names = wording.names(original)
        self._capitals_are_names = not self._words & _GERMAN

    def doomed(self, start: str) -> str | None:
        """Why any paraphrase that begins so is bound to be rejected. Its last word may not be whole yet."""
        return next(self._inventions(start.rpartition(" ")[0]), None)

    def fault(self, text: str, kept: Sequence[str], finished: bool = True) -> str | None:
        if not finished:
            return self.doomed(text) or "does not end"
        return next(self._faults(text, kept), None)

    def _faults(self, text: str, kept: Sequence[str]) -> Iterator[str]:
        words = wording.words(text)
        if not words:
            yield "empty"
        if any(words == wording.words(other) for other in kept):
            yield "duplicate"
        yield from self._inventions(text)
        if text.count(MASK) < self._original.count(MASK):
            yield f"loses {MASK}"
        for number in sorted(self._numbers - wording.numbers(text)):
            yield f"loses the number {number}"
        if self._strict:
            yield from self._changes(text, set(words))
            spelled = (" ".join(wording.words(other)) for other in kept)
            if any(fuzz.ratio(" ".join(words), other) >= _NEARLY_EQUAL for other in spelled):
                yield "near-duplicate"

    def _inventions(self, text: str) -> Iterator[str]:
        """Faults that no continuation can mend."""
        if text.count(MASK) > self._original.count(MASK):
            yield f"invents a {MASK}"
        for number in sorted(wording.numbers(text) - self._numbers):
            yield f"invents the number {number}"
        if not self._strict:
            return
        if any(found not in self._original for found in _DEBRIS.findall(text.replace(MASK, " "))):
            yield "ill-formed"
        for name in wording.names(text, openers=False) if self._capitals_are_names else ():
            if name.casefold() not in self._words:
                yield f"invents the name {name}"
        if wording.negated(text) and not wording.negated(self._original):
            yield "invents a negation"

    def _changes(self, text: str, words: set[str]) -> Iterator[str]:
        original = self._original
        scripts, before = wording.scripts(text), wording.scripts(original)
        if scripts - before - (_JAPANESE if before & _JAPANESE else set()):
            yield "changes the language"
        for name in self._names:
            if name.casefold() not in words:
                yield f"loses the name {name}"
        topic, ideographs = wording.topic(original), bool(before & _JAPANESE)
        # Ideographs come in pairs, so keeping just half of them can mean a whole word lost.
        if (ideographs or not self._names) and 2 * len(topic & words) < len(topic) + ideographs > 1:
            yield "loses the subject"
        if wording.negated(original) and not wording.negated(text):
            yield "loses a negation"
        if MASK not in original and _answers(original, text):
            yield "answers the question"
        asked, asks = wording.asks_for(original), wording.asks_for(text)
        if asked and asks and not asked & asks:
            yield f"asks for a {min(asks)}, not a {min(asked)}".replace("a amount", "an amount")


def _answers(original: str, text: str) -> bool:
    """A statement in place of a question, or one after its question mark."""
    trails = [bool(re.search(r"[?？]\W*\w[^?？]*$", one)) for one in (original, text)]
    return (wording.is_question(original) and not wording.is_question(text)) or trails == [False, True]
