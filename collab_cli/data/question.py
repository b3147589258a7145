"""One question, as every method and report sees it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from collab_cli.answers import Kind

if TYPE_CHECKING:
    from collab_cli.schemas.schema import Schema


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    question: str
    kind: Kind = "text"
    answers: tuple[str, ...] = ()
    """Accepted answers; a choice question's is its letter. Empty when there is no gold."""
    choices: tuple[str, ...] = ()
    subject: str | None = None
    paraphrases: tuple[str, ...] = ()
    """Other wordings that came with the data."""
    rationale: str | None = None
    """A worked solution without its final answer line, for chain-of-thought examples."""
    columns: dict[str, str] = field(default_factory=dict, hash=False)
    """The row's other short scalar cells, for breakdowns."""
    context: tuple[tuple[str, str], ...] = ()
    """The row's own passages, each a title (often "") and a text."""
    closed_book: bool = False
    """The context is in HotpotQA's layout, which is read only when the user asks for it."""
    gold_titles: tuple[str, ...] = ()
    """Titles of the passages that hold the answer. Only for measuring the search."""
    labels: bool = False
    """`question` is a text, and the options or the schema are the same for many such texts."""
    meanings: tuple[str, ...] = ()
    """If any, what each label means."""
    instruction: str = ""
    """What is asked about each such text."""
    schema: "Schema | None" = None
    """What a typed answer must look like."""

    @property
    def context_text(self) -> str:
        return "\n\n".join(f"{title}\n{text}" if title else text for title, text in self.context)

    def shown(self) -> dict[str, Any]:
        """The row that `collab data show --json` prints."""
        return {
            "id": self.id,
            "question": self.question,
            "kind": self.kind,
            "answers": list(self.answers),
            "choices": list(self.choices) or None,
            "subject": self.subject,
            "context": self.context_text or None,
        }
