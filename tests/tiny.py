"""Small GGUFs, mostly `qwen3`, that real llama.cpp runs, with random weights or scripted replies."""

import math
from contextlib import closing

import gguf
import numpy as np

from collab_cli.engine.engine import Hardware, open_engine

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}{{ '\\n' + m.content }}<|im_end|>{{ '\\n' }}{% endfor %}"
    "<|im_start|>assistant{{ '\\n' }}"
    "{% if not enable_thinking %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}"
)
NO_THINKING = TEMPLATE.partition("{% if not")[0]
END = "<|im_end|>"
WINDOW = 8
"""How many tokens the first layer of a `gemma3` or `gpt-oss` model sees."""
_ROUTES = {"fact": "tf", "math": "m", "reply": "cw"}
"""The first letters of each route's mark, without documents and with them."""
"""The first letters of types in the route's prompt: trivia, math and code."""
_SPECIAL = {
    "<|im_start|>": gguf.TokenType.CONTROL,
    END: gguf.TokenType.CONTROL,
    "<think>": gguf.TokenType.USER_DEFINED,
    "</think>": gguf.TokenType.USER_DEFINED,
}
_PRINTED = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SPELLING = {byte: chr(byte) for byte in _PRINTED} | {
    byte: chr(256 + place) for place, byte in enumerate(sorted(set(range(256)) - set(_PRINTED)))
}


def _bytes(piece):
    return piece if isinstance(piece, bytes) else piece.encode()


def _pieces(extra):
    """Single bytes, then a blank line, then pieces that only the model can write."""
    return list(
        dict.fromkeys([*(bytes([b]) for b in range(256)), b"\n\n", *map(_bytes, [*_SPECIAL, *extra])])
    )


def write(
    path,
    pieces,
    tensor,
    *,
    width,
    layers,
    hidden=32,
    heads=2,
    template=TEMPLATE,
    family="qwen3",
    special=None,
):
    """`tensor(name, shape)` gives each matrix. `lfm2` has a recurrent layer, and `dream` has no cache."""
    kv_heads, head = 1, 32
    writer = gguf.GGUFWriter(path, family)
    writer.add_context_length(4096)
    writer.add_embedding_length(width)
    writer.add_block_count(layers)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(heads)
    writer.add_head_count_kv([kv_heads, 0] if family == "lfm2" else kv_heads)
    writer.add_key_length(head)
    writer.add_value_length(head // 2 if family == "deepseek2" else head)
    writer.add_layer_norm_rms_eps(1e-9)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(["".join(map(_SPELLING.get, piece)) for piece in pieces])
    kinds = _SPECIAL | (special or {})
    writer.add_token_types([kinds.get(piece.decode("latin-1"), gguf.TokenType.NORMAL) for piece in pieces])
    writer.add_token_merges([f"{_SPELLING[10]} {_SPELLING[10]}"])
    writer.add_eos_token_id(pieces.index(END.encode()))
    writer.add_add_bos_token(False)
    if template:
        writer.add_chat_template(template)
    shapes = {"token_embd": (len(pieces), width), "output": (len(pieces), width), "output_norm": (width,)}
    block = {
        **{"attn_q": (heads * head, width), "attn_output": (width, heads * head)},
        **{"attn_k": (kv_heads * head, width), "attn_v": (kv_heads * head, width)},
        **{"ffn_gate": (hidden, width), "ffn_up": (hidden, width), "ffn_down": (width, hidden)},
        **{"attn_norm": (width,), "ffn_norm": (width,), "attn_q_norm": (head,), "attn_k_norm": (head,)},
    }
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(layers) for name, shape in block.items()}
    if family == "dream":
        shapes = {name: shape for name, shape in shapes.items() if not name.endswith(("q_norm", "k_norm"))}
    if family == "lfm2":
        writer.add_shortconv_l_cache(3)
        shapes["token_embd_norm"] = shapes.pop("output_norm")
        shapes = {
            name: shape
            for name, shape in shapes.items()
            if not name.startswith("blk.1.attn") or name == "blk.1.attn_norm"
        }
        recurrent = {"conv": (width, 3), "in_proj": (3 * width, width), "out_proj": (width, width)}
        shapes |= {f"blk.1.shortconv.{name}": shape for name, shape in recurrent.items()}
    if family in _BLOCKS:
        block = _BLOCKS[family](writer, block)
        shapes = {name: shape for name, shape in shapes.items() if not name.startswith("blk.")}
        shapes |= {f"blk.{layer}.{name}": shape for layer in range(layers) for name, shape in block.items()}
    for name, shape in shapes.items():
        values = np.ones(shape, np.float32) if len(shape) == 1 else tensor(name, shape)
        writer.add_tensor(name if name.endswith(".bias") else f"{name}.weight", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return str(path)


def _add_window(writer):
    writer.add_sliding_window(WINDOW)
    writer.add_sliding_window_pattern(2)


def _gemma3_block(writer, block):
    _add_window(writer)
    return block | dict.fromkeys(["post_attention_norm", "post_ffw_norm"], block["attn_norm"])


def _gpt_oss_block(writer, block):
    """Attention sinks, biases, and two experts that are both used, so that no near tie can pick another."""
    experts, (hidden, width) = 2, block["ffn_up"]
    _add_window(writer)
    writer.add_expert_count(experts)
    writer.add_expert_used_count(experts)
    writer.add_expert_feed_forward_length(hidden)
    weights = {f"{name}_exps": (experts, *block[name]) for name in ("ffn_gate", "ffn_up", "ffn_down")}
    weights |= {"ffn_gate_inp": (experts, width), "attn_output": block["attn_output"]}
    biases = {f"{name}.bias": shape[:-1] for name, shape in weights.items()}
    same = {name: block[name] for name in ("attn_norm", "attn_q", "attn_k", "attn_v")}
    heads = block["attn_q"][0] // block["attn_q_norm"][0]
    return same | weights | biases | {"post_attention_norm": (width,), "attn_sinks": (heads,)}


def _deepseek2_block(writer, block):
    """Latent attention: the cache holds one short vector for all heads. No layer has experts."""
    (both, width), (head,) = block["attn_q"], block["attn_q_norm"]
    heads, half = both // head, head // 2
    writer.add_leading_dense_block_count(2)
    writer.add_expert_feed_forward_length(head)
    writer.add_expert_shared_count(0)
    writer.add_q_lora_rank(0)
    writer.add_kv_lora_rank(half)
    writer.add_rope_dimension_count(half)
    writer.add_key_length_mla(head)
    writer.add_value_length_mla(head)
    latent = {"attn_kv_a_mqa": (head, width), "attn_kv_a_norm": (half,)}
    latent |= {"attn_k_b": (heads, half, half), "attn_v_b": (heads, head, half)}
    unused = ("attn_k", "attn_v", "attn_q_norm", "attn_k_norm")
    return {name: shape for name, shape in block.items() if name not in unused} | latent


_BLOCKS = {"gemma3": _gemma3_block, "gpt-oss": _gpt_oss_block, "deepseek2": _deepseek2_block}


def random_model(path, seed=0, extra=(), family="qwen3", width=64, hidden=64, gain=2, heads=2, **more):
    """Its next token depends on the whole context, so a wrong cache shows."""
    random = np.random.default_rng(seed)

    def tensor(name, shape):
        scale = gain * (2 if "output" in name else 1)
        return (random.normal(size=shape) * scale / shape[-1] ** 0.5).astype(np.float32)

    return write(
        path, _pieces(extra), tensor, width=width, layers=2, hidden=hidden, heads=heads, family=family, **more
    )


def scripted_model(path, script, template=TEMPLATE, route="fact", special=None):
    """A bigram model. `script` maps a piece to the next, or to several with their probabilities.

    After any other piece the turn ends. Asked for a request's route, it leans to `route`.
    `special` gives the token types of those of its pieces that are special.
    """
    script = {before: after if isinstance(after, dict) else {after: 1} for before, after in script.items()}
    script[" "] = dict.fromkeys(_ROUTES[route], 1e-9) | script.get(" ", {END: 1})
    script["t"] = {"r": 1e-9} | script.get("t", {END: 1})
    pieces = _pieces([*script, *(piece for after in script.values() for piece in after)])
    width = -(-len(pieces) // 32) * 32
    logits = np.full((len(pieces), width), -30.0)
    for column, piece in enumerate(pieces):
        after = next((after for before, after in script.items() if _bytes(before) == piece), {END: 1})
        for following, probability in after.items():
            logits[pieces.index(_bytes(following)), column] = math.log(probability)
    given = {"token_embd": np.eye(len(pieces), width), "output": logits / width**0.5}

    def tensor(name, shape):
        return given.get(name, np.zeros(shape)).astype(np.float32)

    return write(path, pieces, tensor, width=width, layers=1, template=template, special=special)


def engine_for(*models, **hardware):
    return closing(open_engine(models, Hardware(**{"threads": 1} | hardware), print))


def asking(*requests):
    """A task that returns each request's samples."""
    return (yield requests)


def job_for(engine, *requests, **options):
    [job] = engine.jobs([asking(*requests)], **options)
    return job


def complete(engine, *requests, **options):
    """Each request's samples."""
    return job_for(engine, *requests, **options).result
