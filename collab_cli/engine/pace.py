"""How much work one step should hold on a kind of device. No clock is read, so that runs can be repeated."""

from collections.abc import Sequence
from typing import NamedTuple

from collab_cli.llama.model import Model
from collab_cli.llama.steady import may_be_steady


class Pace(NamedTuple):
    prompt_tokens: int
    """How many tokens of prompts a step reads while callers wait for their answers."""
    share: int
    """How many lanes a caller gets while there are others. More would slow them, and gain it little."""
    token_cost: float
    """The time that one more token adds to a step, as a share of a step of one token."""


def pace_of(models: Sequence[Model]) -> Pace:
    if all(model.gpu_layers for model in models):
        return Pace(prompt_tokens=512, share=32, token_cost=0.03)
    return Pace(prompt_tokens=64, share=8, token_cost=0.11 if all(map(may_be_steady, models)) else 0.3)
