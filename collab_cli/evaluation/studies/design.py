"""Which sets of wordings a study decodes. A wording is known by its place in the question's pool."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from collab_cli.data.question import Question
from collab_cli.errors import InputError
from collab_cli.methods.settings import MAX_PARAPHRASES

ORIGINAL = 0
MODEL_WORDINGS = 10
"""The pool when the model writes it and no size is given."""

_ORDERS = {"wordings": None, "paraphrases": 8, "orders": 5}
_SETS = {"wordings": None, "set_size": 5, "sets": 5}
_MEASURES = {"parser": "en_core_web_sm", "encoder": "answerdotai/ModernBERT-base"}
DEFAULTS: dict[str, dict[str, Any]] = {
    "quantity": _ORDERS,
    "quality": _SETS,
    "diversity": _SETS | _MEASURES,
    "combined": _ORDERS | _SETS | _MEASURES,
}
"""The flags of each study."""


@dataclass(frozen=True)
class Design:
    """Each field is the flag of the same name."""

    wordings: Annotated[int, Field(ge=2)] | None = None
    """The size of the pool, the original included. None takes all that the data has."""
    paraphrases: Annotated[int, Field(ge=1, le=MAX_PARAPHRASES)] | None = None
    """The most that are added to the original. None, here and in the next, leaves quantity out."""
    orders: Annotated[int, Field(ge=1, le=100)] | None = None
    set_size: Annotated[int, Field(ge=2, le=MAX_PARAPHRASES + 1)] | None = None
    """None, here and in the next, leaves quality and diversity out."""
    sets: Annotated[int, Field(ge=1, le=100)] | None = None

    def __post_init__(self) -> None:
        if self.wordings and self.wordings < self.fewest_wordings:
            raise InputError(f"--wordings {self.wordings} is too few for sets of {self.set_size}; raise it.")

    @property
    def fewest_wordings(self) -> int:
        return self.set_size or 2

    @property
    def to_write(self) -> int:
        """How many paraphrases to ask the model for."""
        return (self.wordings or max(MODEL_WORDINGS, self.fewest_wordings, (self.paraphrases or 0) + 1)) - 1

    def source(self, questions: Sequence[Question], chosen: str | None) -> str:
        """Where paraphrases come from. A study that could give no figure is refused."""
        scored = [question for question in questions if question.answers]
        if not scored:
            raise InputError("No question has a gold answer, which a study needs; pass --answer-column.")
        most = max(len(data_pool(question, None, "")) for question in scored)
        source = chosen or ("data" if most > 1 else "model")
        if source == "data" and most < self.fewest_wordings:
            remedy = "Lower --set-size" if most > 1 else "Pass --paraphrases-column"
            raise InputError(
                f"The study needs {self.fewest_wordings} wordings of a question, and the data has at most "
                f"{most}. {remedy}, or pass --paraphrases-from model."
            )
        if source == "model" and self.to_write > MAX_PARAPHRASES:
            raise InputError(f"--wordings: at most {MAX_PARAPHRASES + 1} when the model writes them.")
        return source


def data_pool(question: Question, size: int | None, seed: str) -> list[str]:
    """The original, then paraphrases in a random order, so that a larger pool extends a smaller one."""
    others = sorted(set(question.paraphrases) - {question.question})
    random.Random(seed).shuffle(others)
    return [question.question, *others][:size]


def draw_orders(pool: int, count: int, length: int, seed: str) -> list[list[int]]:
    """Orders in which paraphrases join the original."""
    stream = random.Random(seed)
    return [stream.sample(range(1, pool), min(length, pool - 1)) for _ in range(count)]


def grown(order: Sequence[int], added: int) -> list[int]:
    """The original and the first paraphrases of an order: `added` of them, or as many as it has."""
    return [ORIGINAL, *order[:added]]


def draw_sets(pool: int, count: int, size: int, seed: str) -> list[list[int]]:
    """Different sets, each as likely as any other: `count` of them, or all that there are."""
    stream, sets = random.Random(seed), list[list[int]]()
    while len(sets) < min(count, math.comb(pool, size)):
        if (members := sorted(stream.sample(range(pool), size))) not in sets:
            sets.append(members)
    return sets


def set_name(members: Sequence[int]) -> str:
    """Fusion takes no notice of order, so neither does the name."""
    return "+".join(map(str, sorted(members)))
