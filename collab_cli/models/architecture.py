"""The `config.json` files that convert faithfully, and the tensors that each implies."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat, PositiveInt, model_validator

from collab_cli.errors import InputError
from collab_cli.stored import parse, validate

EMBEDDING = "model.embed_tokens.weight"
OUTPUT = "lm_head.weight"


class Rope(BaseModel):
    rope_type: Literal["default", "llama3"]
    rope_theta: PositiveFloat
    partial_rotary_factor: Literal[1] = 1
    factor: PositiveFloat = 8
    low_freq_factor: PositiveFloat = 1
    high_freq_factor: PositiveFloat = 4
    original_max_position_embeddings: PositiveInt = 8192

    def divisors(self, head_dim: int) -> NDArray[np.float32]:
        """Llama 3's scaling: slow rotations are slowed by `factor`, fast ones kept, the rest blended."""
        frequencies = self.rope_theta ** -(np.arange(0, head_dim, 2) / head_dim)
        turns = self.original_max_position_embeddings * frequencies / (2 * np.pi)
        scale = np.interp(turns, [self.low_freq_factor, self.high_freq_factor], [1 / self.factor, 1])
        return np.asarray(1 / scale, dtype=np.float32)


class Architecture(BaseModel):
    model_type: Literal["llama", "qwen3", "smollm3"]
    # Each of these changes the arithmetic in a way that the converted file would not follow.
    quantization_config: None = None
    auto_map: None = None
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    use_sliding_window: Literal[False] = False
    rope_interleaved: Literal[False] = False
    layer_types: list[Literal["full_attention"]] | None = None

    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt
    head_dim: PositiveInt
    max_position_embeddings: PositiveInt
    rms_norm_eps: PositiveFloat = 1e-6
    tie_word_embeddings: bool = False
    rope: Rope
    no_rope_layer_interval: Literal[4] = 4
    no_rope_layers: list[int] | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, config: dict[str, Any]) -> dict[str, Any]:
        """As transformers does. Its version 5 moved `rope_theta` and `rope_scaling` to `rope_parameters`."""
        given = {key: value for key, value in config.items() if value is not None}
        width, heads = given.get("hidden_size"), given.get("num_attention_heads")
        defaults = {"num_key_value_heads": heads, "head_dim": 128}
        if given.get("model_type") != "qwen3" and isinstance(width, int) and isinstance(heads, int) and heads:
            defaults["head_dim"] = width // heads
        if given.get("model_type") == "smollm3":
            defaults |= {"tie_word_embeddings": True}
        rope = given.get("rope_scaling") or given.get("rope_parameters") or {}
        if isinstance(rope, dict):
            theta = 2_000_000 if given.get("model_type") == "smollm3" else 10_000
            rope = {"rope_theta": theta, "rope_type": rope.get("type", "default")} | given | rope
        return defaults | given | {"rope": rope}

    @model_validator(mode="after")
    def _rope_is_followed(self) -> Self:
        if self.model_type != "llama" and self.rope.rope_type != "default":
            raise ValueError(
                f"llama.cpp ignores {self.rope.rope_type} rope scaling in a {self.model_type.title()} model"
            )
        rotated = [int(number % 4 > 0) for number in range(1, self.num_hidden_layers + 1)]
        if self.no_rope_layers not in (None, rotated):
            raise ValueError("llama.cpp leaves rope out of every fourth layer, and no_rope_layers differs")
        return self

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every tensor of the model, by its name in transformers."""
        width, inner = self.hidden_size, self.intermediate_size
        queries, keys = self.num_attention_heads * self.head_dim, self.num_key_value_heads * self.head_dim
        layer: dict[str, tuple[int, ...]] = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (queries, width),
            "self_attn.k_proj": (keys, width),
            "self_attn.v_proj": (keys, width),
            "self_attn.o_proj": (width, queries),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (inner, width),
            "mlp.up_proj": (inner, width),
            "mlp.down_proj": (width, inner),
        }
        if self.model_type == "qwen3":
            layer |= {"self_attn.q_norm": (self.head_dim,), "self_attn.k_norm": (self.head_dim,)}
        shapes = {EMBEDDING: (self.vocab_size, width), "model.norm.weight": (width,)}
        for index in range(self.num_hidden_layers):
            shapes |= {f"model.layers.{index}.{name}.weight": shape for name, shape in layer.items()}
        return shapes if self.tie_word_embeddings else shapes | {OUTPUT: (self.vocab_size, width)}


def read_architecture(folder: Path, label: str) -> Architecture:
    config = parse(folder / "config.json")
    try:
        return validate(Architecture, config, "config.json")
    except InputError as error:
        raise unconvertible(label, str(error)) from None


def unconvertible(label: str, reason: str) -> InputError:
    return InputError(
        f"{label} cannot be converted faithfully: {reason}.\n"
        "Use a GGUF release of it, or make one with llama.cpp's convert_hf_to_gguf.py."
    )
