"""What a user can say about a data set when its layout is not recognised."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from collab_cli.answers import Kind

LabelBase = Literal["0", "1", "letter", "text"]


@dataclass(frozen=True, slots=True)
class DataOptions:
    """Each field is the flag of the same name. A column given as "" is not read."""

    question_column: str | None = None
    """One column, or the parts of the question in order, their names joined by commas."""
    answer_column: str | None = None
    choices_column: str | None = None
    """One column that holds a list, or several names joined by commas."""
    id_column: str | None = None
    subject_column: str | None = None
    paraphrases_column: str | None = None
    rationale_column: str | None = None
    separator: str | None = None
    """Splits a cell that holds several answers, choices or paraphrases."""
    kind: Kind | None = None
    label_base: LabelBase | None = None
    config: str | None = None
    split: str | None = None
    context_column: str | None = None
    """The row's own passages: one column, or several names joined by commas."""
    choices: tuple[str, ...] = ()
    """--choice: one set of labels, which become the options of every row."""
    sheet: str | None = None
    outputs_column: str | None = None
    """Only for `collab score`."""
    choices_from: Path | None = None
    instruction: str = ""
    schema: Any = None
    """As `read_schema` takes it."""
