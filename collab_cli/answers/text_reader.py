"""Where a free-text answer starts and ends. Its spelling stays the model's."""

import re

from collab_cli.answers.cues import cue
from collab_cli.answers.formulas import closing_formula, is_formula, opening_formula
from collab_cli.answers.markup import unstyled
from collab_cli.answers.normal_form import gist
from collab_cli.answers.statements import REASON, WINDOW, Statement, closes, statements

_ABBREVIATED = re.compile(rf"(?:\b[A-Za-z]|{cue('abbreviation')})\.$")
_NEW_SENTENCE = re.compile(rf"(?=[A-Z])(?i:{cue('pronoun')})(?: [a-z]|['’]e|['’]s (?!a )|,)")
_QUOTES = ('""', "''", "“”", "‘’", "«»", "「」", "『』", "$$")
_QUOTED = re.compile(r'(?:\*\*([^*]+)\*\*(?![^.]*\*\*)|"([^"]+)"(?![^.,]*")|“([^”]+)”(?![^.]*“))(?! [A-Z])')
_ASIDE = re.compile(rf"{REASON}|, (?:not|who|but)\b|; | [–—-] (?=[a-z])| \((?=[a-z])")
_POLITE = re.compile(rf"{cue('copula')}$")
_MARKED = re.compile(
    r"(\*\*|__|<b>|<strong>|(?<![\w*])[*`\"“])([^*<]*?[^*<:])(?:\1|</\w+>|(?<!\*)”(?=\W*$))(?![:*])"
)
_LINKED = re.compile(rf"(?i)(?:{cue('links')}|{cue('instead')}|:)(?: the| an?)? ?$")
_SUBJECT = re.compile(rf" {cue('verb')} (?!{cue('not')})")
_DENIED = re.compile(rf"(?i){cue('denies')}|{cue('or')}|{cue('supposes')}|\?")
_LISTS_OPTIONS = re.compile(r"\W?A[.):].*\n\W?B[.):]")
_HEADING = re.compile(r"Let(?:['’]s| me| us) \w+ [a-z]|Step \d|#+ |.*[:：]$")
_SHORT = 8
"""Words in a line that can be an answer by itself."""


class TextReader:
    def stated(self, statement: Statement) -> str | None:
        text, form = statement.text, statement.form
        if form == "enclosed":
            return text if is_formula(text) else _trimmed(unstyled(text).replace("\\ ", " "))
        if form == "before":
            clause = re.split(rf"[.!?] |。|(?i:{cue('therefore')}|\bthink|\bthat),? ", unstyled(text))[-1]
            vague = re.match(rf"(?i)\W*{cue('vague')}", clause)
            return None if vague or len(clause.split()) > _SHORT else _trimmed(clause)
        line = text.partition("\n")[0]
        if form == "hashes" and (line != text or re.match(r"Step|\d+\. |.*:$", line)):
            return None
        if form != "correction" and (formula := opening_formula(line)):
            return formula
        quoted = _QUOTED.match(line)
        sentence = _first_sentence(unstyled(quoted[quoted.lastindex or 0] if quoted else line))
        answer = _trimmed(_unpunctuated(sentence if quoted else _ASIDE.split(sentence)[0]))
        is_name = re.fullmatch(r"(?:[^a-z ]\S* ?){1,4}", answer or "")
        if form == "correction" and not (is_name and closes(text)):
            return None
        return None if answer and re.fullmatch(r"<.*\w.*>|as follows:?", answer) else answer

    def implied(self, text: str) -> str | None:
        """Marked words, a last formula or a short line, trying the start before the end. Else all of it."""
        lines = [line for line in unstyled(text.removeprefix("A: ")).splitlines() if _trimmed(line)]
        lines = [line for line in lines if re.search(r"\w", line)] or lines
        if not lines or any(said.form in ("prose", "label") for said in statements(lines[0][:WINDOW])):
            return None
        if _LISTS_OPTIONS.match("\n".join(lines[:2])):
            return "\n".join(lines)
        opening = re.split(rf"(?<=\.) (?={_NEW_SENTENCE.pattern})", lines[0], maxsplit=1)[0]
        if gist(opening[:WINDOW]):
            return _trimmed(opening)
        return (
            _marked(_first_sentence(text.partition("\n")[0][:WINDOW]))
            or closing_formula(text)
            or _short(opening)
            or _marked(re.split(r"\n|(?<=\w\w)\. ", text[-WINDOW:])[-1])
            or _short(lines[-1])
            or _trimmed("\n".join(lines))
        )


def _short(line: str) -> str | None:
    is_short = len(line.split()) <= _SHORT and not _HEADING.match(line)
    return _trimmed(line) if is_short or is_formula(line) else None


def _marked(sentence: str) -> str | None:
    """The words in bold, italics or quotes at which a sentence arrives, or its subject if that is bold."""
    sentence = re.split(rf"(?:,| and) {cue('not')} ", sentence)[0]
    spans = list(_MARKED.finditer(re.sub(r"^\*\*\w+:\*\*", "", sentence)))
    if not spans or _HEADING.match(sentence):
        return None
    last, only_bold = spans[-1], [span for span in spans if len(span[1]) > 1] == spans[-1:]
    before, after = last.string[: last.start()], last.string[last.end() :]
    claim = _MARKED.sub("", before.rpartition(" but ")[2] + after)
    if _DENIED.search(claim) or re.match(rf",? {cue('instead')}", after):
        return None
    linked, ends = _LINKED.search(before), re.match(r"(?:です)?[.!。]?$|, | \(", after)
    placed = linked or (ends and before.count(" ") > 2) or (not before and _SUBJECT.match(after))
    return _trimmed(_unpunctuated(unstyled(last[2]))) if (linked and ends) or (only_bold and placed) else None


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
