"""Published layouts that the usual column names would misread. To add one, add a line to LAYOUTS."""

from collections.abc import Collection
from dataclasses import dataclass

from collab_cli.data.names import QUESTION
from collab_cli.data.options import LabelBase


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
