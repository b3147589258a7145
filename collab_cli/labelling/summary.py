"""What a run of labelling tells besides its rows. The fields are the JSON of `collab label --json`."""

from pydantic import BaseModel

from collab_cli.usage import Usage


class Doubt(BaseModel):
    where: str
    text: str
    """Its beginning."""
    values: dict[str, object]
    """That of its least sure field, by the field's name."""
    confidence: float


class Mistake(BaseModel):
    field: str
    right: str
    given: str
    count: int


class Summary(BaseModel):
    rows: int = 0
    empty: int = 0
    failed: int = 0
    counts: dict[str, int] = {}
    """Rows for each label, the commonest first. With several fields, a key is `field: value`."""
    least_sure: list[Doubt] = []
    usage: Usage = Usage()


class CheckedSummary(Summary):
    checked: int = 0
    random: int = 0
    """The size of the random sample among the checked rows."""
    accuracy: float | None = None
    """On that sample, or else on all checked rows. Each row is labelled without learning from it."""
    accuracy_ci95: tuple[float, float] | None = None
    accuracy_before: float | None = None
    """On the same rows, without learning."""
    learned: bool = False
    """Whether the checked rows change the labels of the others."""
    confused: list[Mistake] = []
    precision: float | None = None
    threshold: float | None = None
    """The least confidence of a row that needs no review. None if no promise can be made."""
    coverage: float | None = None
    """The share of the rows with a text that need no review, checked ones included."""
