"""Everything that can change an answer, apart from the model and the prompts. Each field is a flag."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from collab_cli.errors import InputError
from collab_cli.stored import explain

Preset = Literal["self-collab", "self-consistency"]
Temperature = Annotated[float, Field(ge=0, le=100)]
Share = Annotated[float, Field(gt=0, le=1)]
Budget = Annotated[int, Field(ge=1, le=100_000)]

SHAPES = ("temperature", "top_p", "top_k")
PENALTIES = ("presence_penalty", "frequency_penalty", "repetition_penalty")
MAX_PARAPHRASES = 31
MAX_SAMPLES = 1000
MAX_PASSAGES = 32


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Preset | None = None
    seed: int = 0
    style: Literal["chat", "completion"] | None = None
    system: str | None = None
    think: bool = False
    think_tokens: Budget = 1024
    max_tokens: Budget | None = None
    paraphrases: int = Field(default=4, ge=0, le=MAX_PARAPHRASES)
    paraphrases_from: Literal["model", "data"] = "model"
    attempts: int | None = Field(default=None, ge=1, le=MAX_SAMPLES)
    paraphrase_temperature: Temperature = 1.0
    paraphrase_top_p: Share = 0.95
    filters: bool = True
    fusion: Literal["logit", "prob"] = "logit"
    samples: tuple[Annotated[int, Field(ge=1, le=MAX_SAMPLES)], ...] = Field(
        default=(5,), min_length=1, max_length=20
    )
    temperature: Temperature | None = None
    """None, here and in the next five, takes the model's advice."""
    top_p: Share | None = None
    top_k: int | None = Field(default=None, ge=0)
    presence_penalty: float | None = Field(default=None, ge=-2, le=2)
    frequency_penalty: float | None = Field(default=None, ge=-2, le=2)
    repetition_penalty: float | None = Field(default=None, gt=0, le=10)
    stop: Literal["exact", "adaptive", "none"] | None = None
    force_answer: bool = True
    pool: bool = True
    passages: int | None = Field(default=None, ge=1, le=MAX_PASSAGES)
    effort: Literal["low", "normal", "high"] = "normal"

    @field_validator("samples", mode="before")
    @classmethod
    def _one_or_several(cls, counts: object) -> object:
        return [counts] if isinstance(counts, int) else counts

    @field_validator("samples")
    @classmethod
    def _ascending(cls, counts: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(counts)))

    def for_thinker(self) -> "Settings":
        """A model that can only think does so, unless the user said otherwise."""
        if "think" in self.model_fields_set or self.style == "completion":
            return self
        return self.model_copy(update={"think": True})

    def with_one_sample_count(self, chosen: bool) -> "Settings":
        """For one answer. It takes a preset's largest count, and refuses several that were `chosen`."""
        if len(self.samples) == 1:
            return self
        if chosen:
            raise InputError("--samples: give one number.")
        return self.model_copy(update={"samples": self.samples[-1:]})


_NO_ADDITIONS = {"filters": False, "force_answer": False, "pool": False, "stop": "none"}
_PRESETS: dict[str, dict[str, Any]] = {
    "self-collab": {"paraphrases": 2, "attempts": 16, "paraphrase_temperature": 1.5, **_NO_ADDITIONS},
    "self-consistency": {
        "samples": (3, 5, 20),
        "temperature": 0.7,
        "top_p": 0.9,
        "top_k": 0,
        **_NO_ADDITIONS,
    },
}


def make_settings(**flags: Any) -> Settings:
    """A flag that is None takes its preset's value, or else the default."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        settings = Settings(**_PRESETS.get(given.get("preset", ""), {}) | given)
    except ValidationError as error:
        raise InputError(f"{explain(error, flags=True)}.") from None
    if settings.think and settings.style == "completion":
        raise InputError("--think needs the chat template; drop --style completion.")
    return settings
