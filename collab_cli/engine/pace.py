"""How much work one step should hold on a kind of device. No clock is read, so that runs can be repeated."""

from collections.abc import Sequence
from typing import NamedTuple

from collab_cli.llama.model import Model


class Pace(NamedTuple):
    prompt_tokens: int
    """How many tokens of prompts a step reads while callers wait for their answers."""
    share: int
    """How many lanes a caller gets while there are others. More would slow them, and gain it little."""


def pace_of(models: Sequence[Model]) -> Pace:
    if all(model.gpu_layers for model in models):
        return Pace(prompt_tokens=512, share=32)
    return Pace(prompt_tokens=64, share=8)
