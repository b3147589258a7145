"""Each column's usual names, best first and as `fold` spells them, and layouts that those misread."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from collab_cli.data.options import LabelBase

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


@dataclass(frozen=True, slots=True)
class Layout:
    """Columns are spelled as `fold` spells them, with spaces between. A flag overrides any of them."""

    name: str
    has: str
    """A row is in this layout if it has all of these columns and none of `lacks`."""
    lacks: str = ""
    question: str = ""
    """The parts of the question, in order."""
    choices: str = ""
    answer: str = ""
    """Like the next four, names to try before the usual ones."""
    id: str = ""
    subject: str = ""
    context: str = ""
    outputs: str = ""
    separator: str | None = None
    """What stands between the wrong options in one cell."""
    label_base: LabelBase | None = None
    repeats_ids: bool = False


PLAIN = Layout("plain", has="")
_QUESTION = " ".join(QUESTION)
_REPLY = "answer answers target label output response completion"

LAYOUTS = (
    Layout("lm-evaluation-harness", "resps target", answer="target", id="docid", outputs="resps"),
    Layout("Qwen2.5-Math's outputs", "gt code", answer="gt", id="idx", outputs="code"),
    Layout("SVAMP", "body question", question="body question"),
    Layout(
        "Alpaca", "instruction input", "question query problem prompt", "instruction input", answer=_REPLY
    ),
    Layout("Dolly", "instruction", _QUESTION, "instruction", answer=_REPLY),
    Layout("prompt and completion", "prompt completion", answer=_REPLY),
    Layout("GPQA", "correctanswer incorrectanswer1 recordid", id="recordid", subject="highleveldomain"),
    Layout("TruthfulQA", "bestanswer incorrectanswers", answer="bestanswer", separator=";"),
    Layout("TriviaQA", "questionid questionsource", repeats_ids=True),
    Layout("AGIEval", "question options label answer"),
    Layout("HellaSwag", "ctx endings", question="ctx", choices="endings", label_base="0"),
    Layout("PIQA", "goal sol1 sol2", question="goal", choices="sol1 sol2", label_base="0"),
    Layout("WinoGrande", "sentence option1 option2", _QUESTION, "sentence", label_base="1"),
    Layout("RACE", "article question options", context="article"),
)


def find_layout(columns: Collection[str]) -> Layout:
    present = set(columns)
    fitting = (each for each in LAYOUTS if present.issuperset(each.has.split()))
    return next((each for each in fitting if present.isdisjoint(each.lacks.split())), PLAIN)
