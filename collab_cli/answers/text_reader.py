"""Where a free-text answer starts and ends. Its spelling stays the model's."""

import re

from collab_cli.answers.cues import cue
from collab_cli.answers.formula_reader import closing_formula, opening_formula
from collab_cli.answers.formulas import is_formula
from collab_cli.answers.markup import unstyled
from collab_cli.answers.normal_form import gist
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
_POLITE = re.compile(rf"{cue('copula')}$")
_BOLD = re.compile(r"\*\*([^*]*[^*:])\*\*(?!:)")
_SUBJECT = re.compile(r" (?:is|was|are|were|has|had|wrote|[a-z]+ed) (?!not\b)")
_DENIED = re.compile(rf"{cue('denies')}|{cue('or')}|\?", re.IGNORECASE)
_HEADING = re.compile(r"Let(?:['’]s| me| us) \w+ [a-z]|Step \d|#+ |.*[:：]$")
_SHORT = 8
"""Words in a line that can be an answer by itself."""


class TextReader:
    def stated(self, statement: Statement) -> str | None:
        text, form = statement
        if form == "enclosed":
            return text if is_formula(text) else _trimmed(unstyled(text).replace("\\ ", " "))
        if form == "before":
            clause = re.split(r"[.!?] |。|\b(?:So|Thus|Therefore|Hence|so|think|that),? ", unstyled(text))[-1]
            named = len(clause.split()) <= _SHORT and not re.match(
                r"(?i)\W*(?:this|that|it|here|what|if)\b", clause
            )
            return _trimmed(clause) if named else None
        line = text.partition("\n")[0]
        if form == "hashes" and (line != text or re.match(r"Step|\d+\. |.*:$", line)):
            return None
        if form != "correction" and (formula := opening_formula(line)):
            return formula
        quoted = _QUOTED.match(line)
        sentence = _first_sentence(unstyled(quoted[quoted.lastindex or 0] if quoted else line))
        answer = _trimmed(_unpunctuated(sentence if quoted else _ASIDE.split(sentence)[0]))
        if form == "correction" and not (
            answer and closes(text) and re.fullmatch(r"(?:[^a-z ]\S* ?){1,4}", answer)
        ):
            return None
        return None if answer and re.fullmatch(r"<.*\w.*>|as follows:?", answer) else answer

    def implied(self, text: str) -> str | None:
        """Words in bold or a last formula, else a short first line, else a short last one, else all."""
        lines = [line for line in unstyled(text.removeprefix("A: ")).splitlines() if _trimmed(line)]
        lines = [line for line in lines if re.search(r"\w", line)] or lines
        if not lines or any(form in ("prose", "label") for _, form in statements(lines[0][:WINDOW])):
            return None
        opening = re.split(rf"(?<=\.) (?={_NEW_SENTENCE.pattern})", lines[0], maxsplit=1)[0]
        if gist(opening[:WINDOW]):
            return _trimmed(opening)
        if marked := _in_bold(text.partition("\n")[0][:WINDOW]) or closing_formula(text):
            return marked
        for line in (opening, lines[-1]):
            if (len(line.split()) <= _SHORT and not _HEADING.match(line)) or is_formula(line):
                return _trimmed(line)
        return _trimmed("\n".join(lines))


def _in_bold(line: str) -> str | None:
    """The bold words with which the first sentence ends, or its only ones if they are its subject."""
    sentence = _first_sentence(line)
    spans = list(_BOLD.finditer(sentence))
    if not spans or _DENIED.search(_BOLD.sub("", sentence)) or _HEADING.match(sentence):
        return None
    before, after = sentence[: spans[-1].start()], sentence[spans[-1].end() :]
    linked = re.search(r"\b(?:is|was|are|were|by|in)(?: the| an?)? $", before)
    ends = re.match(r"[.!。]?$|, | \(", after) and (linked or (len(spans) == 1 and before.count(" ") > 2))
    if ends or (len(spans) == 1 and (linked or (not before and _SUBJECT.match(after)))):
        return _trimmed(_unpunctuated(unstyled(spans[-1][1])))
    return None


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
    """Without quotation marks around the whole; None if it is only dots, rules or other layout."""
    text = text.strip()
    if text[:1] + text[-1:] in _QUOTES and text[0] not in text[1:-1]:
        text = text[1:-1].strip()
    return text if re.search(r"""[^\s.,:…。*_"'–—-]""", text) else None
