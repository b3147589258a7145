"""What a piece of work cost."""

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt


class Usage(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    prompt_tokens: NonNegativeInt = 0
    """Those really computed: a token that was found in a cache does not count."""
    generated_tokens: NonNegativeInt = 0
    decode_calls: NonNegativeInt = 0
    seconds: NonNegativeFloat = 0.0
    """Without loading the model."""
    backend_seconds: NonNegativeFloat = 0.0
    """The part of `seconds` that was spent inside llama.cpp."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in Usage.model_fields})
