"""Variants of a tiny GGUF file."""

import gguf
import numpy as np


def rewritten(source, target, numbers=None, called=None, without=None, **options):
    """`source` with a name, more whole-number keys or a key fewer. `options` go to the writer."""
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(target, reader.fields["general.architecture"].contents(), **options)
    for name, field in reader.fields.items():
        if not name.startswith("GGUF.") and name not in ("general.architecture", without):
            writer.add_key_value(name, field.contents(), *field.types)
    for name, number in (numbers or {}).items():
        writer.add_uint32(name, number)
    if called:
        writer.add_name(called)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    _save(writer)
    return target


def embedding_model(source, target):
    """As Qwen3-Embedding is: a chat model's layout, with pooling."""
    return rewritten(source, target, {"qwen3.pooling_type": gguf.PoolingType.LAST})


def qwen35(source, target, layers=4):
    """`source`'s vocabulary on zero weights, with recurrent states as large as Qwen3.5-4B's."""
    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(target, "qwen35")
    for name, field in reader.fields.items():
        if name.startswith("tokenizer."):
            writer.add_key_value(name, field.contents(), *field.types)
    sizes = {
        **{"context_length": 4096, "embedding_length": 32, "feed_forward_length": 32, "block_count": layers},
        **{"attention.head_count": 1, "attention.key_length": 256, "attention.value_length": 256},
        **{"ssm.conv_kernel": 4, "ssm.inner_size": 4096, "ssm.state_size": 128},
        **{"ssm.time_step_rank": 32, "ssm.group_count": 16},
    }
    for name, size in sizes.items():
        writer.add_uint32(f"qwen35.{name}", size)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    shared = {"attn_norm": (32,), "post_attention_norm": (32,)}
    shared |= dict.fromkeys(("ffn_gate", "ffn_up", "ffn_down"), (32, 32))
    attention = {"attn_q": (512, 32), "attn_k": (256, 32), "attn_v": (256, 32), "attn_output": (32, 256)}
    attention |= {"attn_q_norm": (256,), "attn_k_norm": (256,)}
    recurrent = {
        **{"attn_qkv": (8192, 32), "attn_gate": (4096, 32), "ssm_conv1d": (8192, 4), "ssm_out": (32, 4096)},
        **{"ssm_dt": (32,), "ssm_a": (32,), "ssm_alpha": (32, 32), "ssm_beta": (32, 32), "ssm_norm": (128,)},
    }
    shapes = {"token_embd.weight": (len(reader.fields["tokenizer.ggml.tokens"].data), 32)}
    shapes["output_norm.weight"] = (32,)
    for layer in range(layers):
        for name, shape in (shared | (attention if layer % 4 == 3 else recurrent)).items():
            shapes[f"blk.{layer}.{name}" + {"ssm_dt": ".bias", "ssm_a": ""}.get(name, ".weight")] = shape
    for name, shape in shapes.items():
        writer.add_tensor(name, np.zeros(shape, np.float32))
    _save(writer)
    return target


def _save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
