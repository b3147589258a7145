"""What `ask` returns. Its fields are the JSON of `collab ask --json`."""

from pydantic import BaseModel

from collab_cli.evaluation.records import Usage
from collab_cli.methods.work import Output, Rejection, Wording

NOT_SURE = "not sure"


class Answer(BaseModel):
    question: str
    answer: str | None
    """A choice question's is a letter. None if no answer could be read; "not sure" if `abstained`."""
    confidence: float | None
    """A raw score from 0 to 1, and not the chance of being right."""
    p_correct: float | None
    """The chance of being right, where `collab calibrate` has measured it."""
    abstained: bool
    candidates: list[str]
    """The answers that were considered, the best first."""
    method: str
    route: str | None
    model: str
    device: str
    wordings: list[Wording]
    rejected: list[Rejection]
    votes: dict[str, int]
    tie: bool
    unparsed: int
    truncated: int
    forced: int
    outputs: list[Output]
    usage: Usage

    def __str__(self) -> str:
        return self.answer or ""
