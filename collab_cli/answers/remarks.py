"""Tell a closing remark on the answer from a change of answer."""

import re
from itertools import islice
from typing import NamedTuple

from collab_cli.answers.cues import cue
from collab_cli.answers.kinds import Kind
from collab_cli.answers.statements import WINDOW, Statement, sentences, statements

_REMARK = re.compile(rf"(?:\n|[.!] |。)\W{{0,4}}{cue('remark')}", re.IGNORECASE)
_RESUMED = re.compile(rf"(?:\n|\. )(?=[A-Z]){cue('therefore')}", re.IGNORECASE)
_HEADING = re.compile(r"\n\n.{1,80}[:：]\n+")
_GROUNDS = re.compile(cue("because"))
_PRAISE = re.compile(rf"{cue('endorses')}(?:[.,!。，]|$| {cue('and')})")
_CHANGE_OF_MIND = re.compile("|".join(map(cue, ("hesitates", "instead", "admits", "rejects"))), re.IGNORECASE)
_CONCLUDES = re.compile(cue("therefore"), re.IGNORECASE)
_VERDICT = re.compile(cue("verdict"), re.IGNORECASE)
_ASSURES = re.compile(cue("sure"))


class Answered(NamedTuple):
    answer: str
    statement: Statement


def without_remark(text: str) -> str:
    """Without a last paragraph or sentence that only checks the answer or comments on it."""
    remark = _REMARK.search(text, max(text.rfind("\n\n"), len(text) - WINDOW, 1))
    return text[: remark.start() + 1].rstrip() if remark and not _RESUMED.search(text, remark.end()) else text


def without_recap(text: str) -> str:
    """After a reasoned choice, a model may go on under a heading to list answers to the prompt's examples.

    They come with no grounds and no sign of a change of mind, so they do not replace it.
    """
    for heading in islice(_HEADING.finditer(text), 3):
        before, lines = text[: heading.start()], text[heading.end() :][:WINDOW].splitlines()
        reasoned = len(sentences(before[-WINDOW:])) > 2 and any(statements(sentences(before[-WINDOW:])[-1]))
        turns = (
            _CHANGE_OF_MIND.search(heading[0]) or _REMARK.search(heading[0]) or any(statements(heading[0]))
        )
        if reasoned and not turns and all(map(_gives_no_grounds, lines[:-1] or lines)):
            return before
    return text


def _gives_no_grounds(line: str) -> bool:
    listed = not line or re.match(r"[A-Z]\. ", line) or any(statements(line[:20]))
    return bool(listed) and not _GROUNDS.search(line)


def is_praise(statement: Statement) -> bool:
    """As in "the answer is right", or "the answer is 100% right"."""
    verb, said = statement.cue[-12:], statement.text[:40].partition("\n")[0].removeprefix("100% ")
    found = _PRAISE.search(f"{verb} {said}")
    return statement.form == "prose" and found is not None and found.start() <= len(verb) + 1


def may_be_remark(claim: Answered, text: str, kind: Kind) -> bool:
    """Praise may be, and so may plain small words that the output has not used before."""
    answer, statement = claim
    if is_praise(statement):
        return True
    plain = statement.text[:1].islower() and answer.islower() and answer.replace(" ", "").isalpha()
    new = answer not in text[: statement.start].lower()
    return kind == "text" and statement.form == "prose" and plain and new


def remarks_on(claim: Answered, earlier: Answered, text: str) -> bool:
    """Whether a claim that may be a remark is one. It never is after a sign of a change of mind."""
    start = claim.statement.start
    since_earlier = text[max(earlier.statement.start, start - WINDOW) : start]
    if _CHANGE_OF_MIND.search(" ".join(sentences(since_earlier)[1:])):
        return False
    if is_praise(claim.statement):
        return True
    if _VERDICT.fullmatch(claim.answer) and _VERDICT.fullmatch(earlier.answer):
        return False
    # Small words are no rival to a name or a number. Particles such as "of" and "van" belong to names.
    words = earlier.answer.split()
    is_name = not any(word.islower() for word in (words[0], words[-1], *(w for w in words if len(w) > 3)))
    return is_name or (len(words) <= 3 and bool(_ASSURES.search(_lead_in(claim, text))))


def before_praise(claim: Answered, text: str) -> str:
    """The output up to a sentence such as "I am sure the answer is right". Empty if the claim is none."""
    lead_in = _lead_in(claim, text)
    if not is_praise(claim.statement) or len(lead_in.split()) < 3 or _CONCLUDES.search(lead_in):
        return ""
    return text[: claim.statement.start - len(lead_in)].rstrip()


def _lead_in(claim: Answered, text: str) -> str:
    """The claim's own sentence, up to its cue."""
    start = claim.statement.start
    return re.split(r"[.!?] |[。\n]", text[max(start - WINDOW, 0) : start])[-1]
