"""The usual names of each column, best first, as `fold` spells them."""

import re
import unicodedata
from functools import lru_cache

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
    *("trueanswer", "rightanswer", "bestanswer", "goldenanswer", "groundtruthanswer", "targetanswer"),
    *("idealanswer", "answertext", "expectedoutput", "goldlabel", "goldindex", "correctindex", "gt"),
)
ALIASES = ("answers", "aliases", "answeraliases", "acceptedanswers")
CHOICES = ("choices", "options", "answerchoices", "answeroptions")
ID = ("id", "uuid", "qid", "questionid", "uid")
SUBJECT = ("subject", "subjectname", "category", "topic", "domain")
PARAPHRASES = ("paraphrases", "paraphrase", "rewordings", "wordings")
RATIONALE = ("rationale", "explanation", "exp", "reasoning", "solution")
CONTEXT = ("context", "passage", "contexts", "passages")
GOLD_TITLES = ("goldtitles", "supportingfacts")
WRONG = ("bestincorrectanswer", "incorrectanswers", "wronganswers", "distractors")
CHAT = ("messages", "conversations", "conversation")
OUTPUTS = (
    *("outputs", "output", "resps", "responses", "response", "modeloutputs", "modeloutput", "modelresponse"),
    *("completions", "completion", "generations", "generation", "generatedtext", "samples"),
    *("predictions", "prediction", "modelanswer", "pred", "filteredresps"),
)

RARE_QUESTION = (
    *CHAT,
    *("questionstem", "stem", "instruction", "sentence", "ticket", "message", "review", "tweet"),
    *("utterance", "body", "description", "content"),
)
"""Taken where a row has none of QUESTION."""
CLASS = ("class", "category", "intent", "sentiment", "topic", "type", "tag")
"""With --choice, taken where a row has none of ANSWER."""
QUESTION_PARTS = frozenset(
    """article background body case code description dialogue document facts hypothesis input instruction
    instructions paragraph premise problem prompt scenario sentence sentence1 sentence2 setup situation
    statement stem story system systemprompt table task text""".split()  # noqa: SIM905
)
"""Left unused, these get a notice. So does any prose before the question, unless it is one of NOTES."""
NOTES = ("canary", "comment", "comments", "license", "note", "notes", "source", "title")

USUAL = frozenset(QUESTION + ANSWER + ALIASES + CHOICES + ID + SUBJECT + PARAPHRASES + RATIONALE)


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """`name` without case, spaces or punctuation, so that `Answer Key` is `answer_key`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()
