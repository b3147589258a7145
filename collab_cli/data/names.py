"""The usual names of each column, best first, as `fold` spells them."""

import re
import unicodedata

QUESTION = ("question", "questiontext", "questions", "query", "problem", "prompt", "input", "q", "text")
ANSWER = (
    *(
        "answer",
        "answers",
        "correctanswer",
        "correctanswers",
        "goldanswer",
        "goldanswers",
        "goldenanswers",
        "gold",
    ),
    *("possibleanswers", "answerkey", "cop", "finalanswer", "expectedanswer", "referenceanswer"),
    *("groundtruth", "correctoption", "correctchoice", "answerindex", "answeridx", "target", "targets"),
    *("label", "correct", "expected", "reference", "ideal", "solution", "output", "a"),
)
ALIASES = ("answers", "aliases", "answeraliases", "acceptedanswers")
CHOICES = ("choices", "options", "answerchoices", "answeroptions")
ID = ("id", "uuid", "qid", "questionid", "uid")
SUBJECT = ("subject", "subjectname", "category", "topic", "domain")
PARAPHRASES = ("paraphrases", "paraphrase", "rewordings", "wordings")
RATIONALE = ("rationale", "explanation", "exp", "reasoning", "solution")
CONTEXT = ("context", "passage", "contexts", "passages")
GOLD_TITLES = ("goldtitles", "supportingfacts")

USUAL = frozenset(QUESTION + ANSWER + ALIASES + CHOICES + ID + SUBJECT + PARAPHRASES + RATIONALE)


def fold(name: str) -> str:
    """`name` without case, spaces or punctuation, so that `Answer Key` is `answer_key`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()
