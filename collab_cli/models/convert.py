"""Safetensors of the Llama, Qwen3 or SmolLM3 layout to a quantised GGUF file, one tensor at a time."""

from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from collab_cli.errors import InputError
from collab_cli.llama.quantise import quantise
from collab_cli.models.architecture import Architecture, read_architecture
from collab_cli.models.store import Notify, require_space
from collab_cli.models.vocabulary import Vocabulary, read_vocabulary
from collab_cli.models.weights import DTYPES, Tensor, read_tensors

_LAYOUTS = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
}
QUANTS = ("Q4_0", "Q4_K_M", "Q5_0", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16", "F32")


def check(folder: Path, quant: str, label: str) -> tuple[Architecture, Vocabulary]:
    """Refuse what cannot be converted, as far as that can be told without the weights."""
    if quant not in QUANTS:
        raise InputError(f"cannot quantise {label} to {quant}; choose from {', '.join(QUANTS)}")
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        if not (folder / file).is_file():
            adapter = (folder / "adapter_config.json").exists()
            remedy = (
                "merge this adapter into its base model" if adapter else "pass a GGUF file or a whole model"
            )
            raise InputError(f"{label} has no {file}; {remedy}")
    architecture = read_architecture(folder, label)
    return architecture, read_vocabulary(folder, architecture.vocab_size, label)


def convert(folder: Path, scratch: Path, quant: str, label: str, notify: Notify) -> Path:
    """The GGUF file, made in `scratch` by way of a full-precision one. `label` is for messages."""
    architecture, vocabulary = check(folder, quant, label)
    tensors = read_tensors(folder, architecture, label)
    require_space(scratch, _bytes_needed(tensors, quant), f"converting {label}")
    notify(f"Converting {label} to GGUF ({quant}).")
    exact, target = scratch / "exact.gguf", scratch / f"{quant}.gguf"
    _write(exact, architecture, vocabulary, tensors)
    quantise(exact, target, gguf.LlamaFileType["ALL_F32" if quant == "F32" else f"MOSTLY_{quant}"])
    exact.unlink()
    return target


def _bytes_needed(tensors: list[Tensor], quant: str) -> int:
    # Mixed quantisations keep some tensors at up to eight bits, so that is their bound.
    block, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[quant if quant in DTYPES else "Q8_0"]]
    return sum(
        tensor.size * DTYPES[tensor.dtype].itemsize + tensor.size * size // block for tensor in tensors
    )


def _write(path: Path, architecture: Architecture, vocabulary: Vocabulary, tensors: list[Tensor]) -> None:
    names = gguf.TensorNameMap(_LAYOUTS[architecture.model_type], architecture.num_hidden_layers)
    with closing(gguf.GGUFWriter(path, architecture.model_type)) as writer:
        _add_sizes(writer, architecture)
        vocabulary.add_to(writer)
        for tensor in tensors:
            name = names[tensor.name.removesuffix(".weight")] + ".weight"
            kind = _stored_as(tensor)
            size = tensor.size * DTYPES[kind].itemsize
            writer.add_tensor_info(name, tensor.shape, DTYPES[kind], size, gguf.GGMLQuantizationType[kind])
        scaled = architecture.rope.rope_type == "llama3"
        divisors = architecture.rope.divisors(architecture.head_dim)
        if scaled:
            writer.add_tensor_info("rope_freqs.weight", divisors.shape, divisors.dtype, divisors.nbytes)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(_values(tensor, architecture))
        if scaled:
            writer.write_tensor_data(divisors)


def _add_sizes(writer: gguf.GGUFWriter, architecture: Architecture) -> None:
    writer.add_vocab_size(architecture.vocab_size)
    writer.add_context_length(architecture.max_position_embeddings)
    writer.add_embedding_length(architecture.hidden_size)
    writer.add_feed_forward_length(architecture.intermediate_size)
    writer.add_block_count(architecture.num_hidden_layers)
    writer.add_head_count(architecture.num_attention_heads)
    writer.add_head_count_kv(architecture.num_key_value_heads)
    writer.add_key_length(architecture.head_dim)
    writer.add_value_length(architecture.head_dim)
    writer.add_rope_dimension_count(architecture.head_dim)
    writer.add_rope_freq_base(architecture.rope.rope_theta)
    writer.add_layer_norm_rms_eps(architecture.rms_norm_eps)


def _stored_as(tensor: Tensor) -> str:
    """llama.cpp takes norms only as F32. Matrices keep their type, so nothing is rounded twice."""
    return "F32" if len(tensor.shape) == 1 else tensor.dtype


def _values(tensor: Tensor, architecture: Architecture) -> NDArray[Any]:
    values = tensor.read().astype(DTYPES[_stored_as(tensor)], copy=False)
    if architecture.model_type != "qwen3" and tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
        # transformers rotates row i of a head with row i + half; llama.cpp's Llama rotates neighbours.
        halves = values.reshape(-1, 2, architecture.head_dim // 2, architecture.hidden_size)
        values = halves.swapaxes(1, 2).reshape(tensor.shape)
    return np.ascontiguousarray(values)
