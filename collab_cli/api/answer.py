"""What `ask` returns. Its fields are the JSON of `collab ask --json`."""

import codecs
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel

from collab_cli.answers import Kind
from collab_cli.answers.kinds import by_letter
from collab_cli.data.question import Question
from collab_cli.documents import Quote
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.methods.trace import FieldScore, Output, Partial, Rejection, Sentence, Trace, Wording
from collab_cli.usage import Usage

NOT_SURE = "not sure"


class Token(NamedTuple):
    text: str
    """Empty for the end of the turn."""
    written: str
    """The characters that it completes. A token can hold part of one, as is common in Chinese."""
    probability: float
    preferred: list[str]
    """What each prompt would have chosen alone."""


class Answer(BaseModel):
    question: str
    kind: Kind | Literal["long", "typed"]
    answer: str | None
    """A choice question's is a letter. None if no answer could be read; "not sure" if `abstained`."""
    choice: str | None
    """The text of the chosen option."""
    probabilities: dict[str, float] | None
    """For a choice question, each option's probability, in the order in which they were given."""
    value: Any = None
    """For a schema, the parsed answer: an object of the pydantic class, if it was given as one."""
    fields: dict[str, FieldScore] = {}
    """By name, with dots in a nested one. `confidence` is then the least of theirs."""
    confidence: float | None
    """A raw score from 0 to 1, and not the chance of being right."""
    p_correct: float | None
    """The chance of being right, where `collab calibrate` has measured it."""
    abstained: bool
    sources: list[Quote]
    """Quotes from the documents that support the answer, the best first."""
    sentences: list[Sentence]
    """Each sentence of a long answer from documents, with the quote that supports it, if one does."""
    nearest: list[Quote]
    """After "not sure", a sentence from each of the passages that came nearest. They support nothing."""
    partial: Partial | None
    """Set if the request is about all of the documents, and they were too long to read whole."""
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
    thoughts_cut: int
    outputs: list[Output]
    usage: Usage
    _tokens: list[Token] = []
    _options: dict[str, str] = {}
    """How the terminal shows each option, by its letter."""
    _is_label: bool = False
    _read_documents: bool = False

    def __str__(self) -> str:
        return (self._is_label and self.choice) or self.answer or ""

    def with_work(self, trace: Trace, question: Question, vocabulary: Vocabulary) -> Self:
        """Keeps what only the terminal shows, such as the tokens of an answer that was decoded in one go."""
        options = by_letter(question.choices)
        lettered = {letter: f"{letter}. {option}" for letter, option in options.items()}
        self._options, self._is_label = options if question.labels else lettered, question.labels
        self._read_documents = bool(trace.passages or trace.route == "not found")

        def text(token: int) -> str:
            return "" if vocabulary.ends_generation(token) else vocabulary.text(token)

        last = trace.completions[-1] if trace.completions else None
        if (
            last
            and not last.request.continuation
            and [last.text] == [output.text for output in trace.outputs]
        ):
            decode = codecs.getincrementaldecoder("utf-8")("replace").decode
            self._tokens = [
                Token(
                    text(step.token),
                    "" if step is last.stop_step else decode(vocabulary.piece(step.token)),
                    float(step.probabilities.mean()),
                    list(map(text, step.preferred)),
                )
                for step in filter(None, [*last.steps, last.stop_step])
            ]
        return self
