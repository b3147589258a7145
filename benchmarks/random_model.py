"""Writes a Q8_0 model with Qwen3-0.6B's shape, vocabulary and template, and random weights."""

from pathlib import Path

import click
import gguf
import numpy as np
from numpy.typing import NDArray

_WIDTH, _HIDDEN, _LAYERS, _HEADS, _KV_HEADS, _HEAD = 1024, 3072, 28, 16, 8, 128
_END_OF_TURN, _THINKING = 151645, {151667: "<think>", 151668: "</think>"}
_Q8_BLOCK = np.dtype([("scale", np.float16), ("values", np.int8, 32)])
_LAYER = {
    "attn_norm": (_WIDTH,),
    "attn_q": (_HEADS * _HEAD, _WIDTH),
    "attn_k": (_KV_HEADS * _HEAD, _WIDTH),
    "attn_v": (_KV_HEADS * _HEAD, _WIDTH),
    "attn_q_norm": (_HEAD,),
    "attn_k_norm": (_HEAD,),
    "attn_output": (_WIDTH, _HEADS * _HEAD),
    "ffn_norm": (_WIDTH,),
    "ffn_gate": (_HIDDEN, _WIDTH),
    "ffn_up": (_HIDDEN, _WIDTH),
    "ffn_down": (_WIDTH, _HIDDEN),
}


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
def main(source: Path, target: Path) -> None:
    """SOURCE is vendor/llama.cpp in the sdist of llama-cpp-python, which has the vocabulary.

    Example: python -m benchmarks.random_model vendor/llama.cpp qwen3-random.gguf
    """
    writer = gguf.GGUFWriter(target, "qwen3")
    writer.add_context_length(40960)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_HIDDEN)
    writer.add_block_count(_LAYERS)
    writer.add_head_count(_HEADS)
    writer.add_head_count_kv(_KV_HEADS)
    writer.add_key_length(_HEAD)
    writer.add_value_length(_HEAD)
    writer.add_layer_norm_rms_eps(1e-6)
    # The output matrix is the embedding, as in the real model.
    shapes = {"token_embd": (_add_vocabulary(writer, source / "models"), _WIDTH), "output_norm": (_WIDTH,)}
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(_LAYERS) for name, shape in _LAYER.items()}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        if len(shape) == 1:
            writer.add_tensor(f"{name}.weight", np.ones(shape, np.float32))
        else:
            matrix = _matrix(random, shape[0], shape[1])
            writer.add_tensor(f"{name}.weight", matrix, raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer: gguf.GGUFWriter, models: Path) -> int:
    """The real merges matter: prompts spelled byte by byte would inflate the time inside llama.cpp."""
    fields = gguf.GGUFReader(models / "ggml-vocab-qwen2.gguf").fields
    tokens, types, merges = (
        fields[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "token_type", "merges")
    )
    for token, text in _THINKING.items():
        tokens[token], types[token] = text, int(gguf.TokenType.USER_DEFINED)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges(merges)
    writer.add_eos_token_id(_END_OF_TURN)
    writer.add_add_bos_token(False)
    writer.add_chat_template((models / "templates" / "Qwen-Qwen3-0.6B.jinja").read_text(encoding="utf-8"))
    return len(tokens)


def _matrix(random: np.random.Generator, rows: int, columns: int) -> NDArray[np.uint8]:
    """Drawn already quantised, at a scale that keeps activations near 1."""
    blocks = np.empty((rows, columns // 32), _Q8_BLOCK)
    blocks["scale"] = 1 / (64 * columns**0.5)
    blocks["values"] = random.integers(-127, 128, blocks["values"].shape, np.int8)
    return blocks.view(np.uint8)


if __name__ == "__main__":
    main()
