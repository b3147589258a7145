"""Where a free-text answer starts and ends. Its spelling stays the model's."""

import re
import unicodedata

from collab_cli.answers.markup import unstyled
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, statements

_ABBREVIATED = re.compile(
    r"\b(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|Ste?|Mt|Ft|Jr|Sr|Inc|Ltd|Co|Corp|Bros|Vol|vs|etc"
    r"|Gen|Lt|Col|Capt|Maj|Sgt|Adm|Sen|Gov|Rev|Fr|Hon)\.$"
)
_NEW_SENTENCE = re.compile(
    r"(?:It|This|That|He|She|They|His|Her|Its|There|However|I|Il|Elle|C)(?: [a-z]|['’]e|['’]s (?!a )|,)"
)
_QUOTES = ('""', "''", "“”", "‘’", "«»", "「」", "『』", "$$")
_QUOTED = re.compile(r'(?:\*\*([^*]+)\*\*(?![^.]*\*\*)|"([^"]+)"(?![^.,]*")|“([^”]+)”(?![^.]*“))(?! [A-Z])')
_ASIDE = re.compile(rf"{REASON}|, (?:not|who|but)\b|; | [–—-] (?=[a-z])| \((?=[a-z])")
_POLITE = re.compile(r"(?:です|でした|である|だ|になります|となります|でしょう)$")
_SHORT = 8
"""Words in a line that can be an answer by itself."""


class TextReader:
    def stated(self, statement: Statement) -> str | None:
        text, form = statement
        if form == "enclosed":
            return _trimmed(unstyled(text).replace("\\ ", " "))
        if form == "before":
            clause = re.split(r"[.!?] |。|\b(?:So|Thus|Therefore|Hence|so|think|that),? ", unstyled(text))[-1]
            named = len(clause.split()) <= _SHORT and not re.match(
                r"(?i)\W*(?:this|that|it|here|what|if)\b", clause
            )
            return _trimmed(clause) if named else None
        line = text.partition("\n")[0]
        if form == "hashes" and (line != text or re.match(r"Step|\d+\. |.*:$", line)):
            return None
        quoted = _QUOTED.match(line)
        sentence = _first_sentence(unstyled(quoted[quoted.lastindex or 0] if quoted else line))
        answer = _trimmed(_unpunctuated(sentence if quoted else _ASIDE.split(sentence)[0]))
        if form == "correction" and not (
            answer and closes(text) and re.fullmatch(r"(?:[^a-z ]\S* ?){1,4}", answer)
        ):
            return None
        return None if answer and re.fullmatch(r"<.*>|correct|incorrect|as follows:?", answer) else answer

    def implied(self, text: str) -> str | None:
        """A short first line, else a short last line, else all of it."""
        lines = [line for line in unstyled(text.removeprefix("A: ")).splitlines() if _trimmed(line)]
        if not lines or any(form in ("prose", "label") for _, form in statements(lines[0][:WINDOW])):
            return None
        opening = re.split(rf"(?<=\.) (?={_NEW_SENTENCE.pattern})", lines[0], maxsplit=1)[0]
        for line in (opening, lines[-1]):
            if len(line.split()) <= _SHORT and not re.match(
                r"Let(?:['’]s| me| us) \w+ [a-z]|Step \d|#+ |.*[:：]$", line
            ):
                return _trimmed(line)
        return _trimmed("\n".join(lines))


def _first_sentence(line: str) -> str:
    """A full stop ends a sentence unless it ends an abbreviation; ! and ? are common in titles."""
    for stop in re.finditer(r"[.!?] |。", line):
        sentence, rest = line[: stop.end()].rstrip(), line[stop.end() :]
        inside = stop[0][0] in "!?" or _ABBREVIATED.search(sentence) or re.match(r"[\da-z]", rest)
        if stop[0] == "。" or not inside or _NEW_SENTENCE.match(rest):
            return sentence
    return line


def _unpunctuated(text: str) -> str:
    """Without what ends the sentence and not the answer; "D.C." and "Jr." keep their full stops."""
    text = text.strip()
    if re.search(r"(?:\.[A-Za-z]|\b(?:Jr|Sr|Inc|Ltd|Co|Bros))\.$", text):
        return text
    return _POLITE.sub("", text.rstrip(".,。 "))


def _trimmed(text: str) -> str | None:
    """Without quotation marks around the whole; None if it is only punctuation."""
    text = text.strip()
    if text[:1] + text[-1:] in _QUOTES and text[0] not in text[1:-1]:
        text = text[1:-1].strip()
    return text if any(unicodedata.category(character)[0] in "LNS" for character in text) else None
