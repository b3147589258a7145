import json
import sys

import gguf
import llama_cpp
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from collab_cli.errors import CollabError, InputError
from collab_cli.llama.quantise import quantise
from collab_cli.models import installed, resolve
from collab_cli.paths import models_dir

TOKENS = list(range(40, 240, 5))
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 64}


def reference_logits(weights, head_dim, slowed, unrotated=()):
    """The transformer as transformers defines it, in numpy."""
    count = len(TOKENS)
    angles = np.outer(np.arange(count), 500.0 ** -(np.arange(0, head_dim, 2) / head_dim) / slowed)[:, None]

    def norm(x, name):
        scale = weights.get(f"{name}.weight")
        return x if scale is None else x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * scale

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def rotate(x):
        a, b = np.split(x, 2, axis=-1)
        return np.concatenate(
            [a * np.cos(angles) - b * np.sin(angles), b * np.cos(angles) + a * np.sin(angles)], -1
        )

    x = weights["model.embed_tokens.weight"][TOKENS]
    for index in range(sum(name.endswith("q_proj.weight") for name in weights)):
        layer = f"model.layers.{index}"
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (linear(h, f"{layer}.self_attn.{p}_proj").reshape(count, -1, head_dim) for p in "qkv")
        q, k = norm(q, f"{layer}.self_attn.q_norm"), norm(k, f"{layer}.self_attn.k_norm")
        if index not in unrotated:
            q, k = rotate(q), rotate(k)
        scores = np.tril(np.exp(np.einsum("thd,shd->hts", q, k.repeat(2, 1)) / np.sqrt(head_dim)))
        mixed = np.einsum("hts,shd->thd", scores / scores.sum(-1, keepdims=True), v.repeat(2, 1))
        x = x + linear(mixed.reshape(count, -1), f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate = linear(h, f"{layer}.mlp.gate_proj")
        x = x + linear(
            gate / (1 + np.exp(-gate)) * linear(h, f"{layer}.mlp.up_proj"), f"{layer}.mlp.down_proj"
        )
    return linear(norm(x, "model.norm"), "lm_head" if "lm_head.weight" in weights else "model.embed_tokens")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def logits_of(folder):
    model = llama_cpp.Llama(
        str(resolve(str(folder), print).path), n_threads=1, n_threads_batch=1, logits_all=True, verbose=False
    )
    model.eval(TOKENS)
    logits = model.scores[: len(TOKENS)].copy()
    model.close()
    return logits


def converted(folder):
    return gguf.GGUFReader(resolve(str(folder), print).path)


@pytest.mark.parametrize(
    ("config", "head_dim", "slowed"),
    [
        ({"tie_word_embeddings": True}, 16, 1),
        ({"model_type": "qwen3", "head_dim": 32}, 32, 1),
        # Plain frequencies over those of _compute_llama3_parameters in transformers 5.27.1.
        ({"rope_scaling": LLAMA3}, 16, [1, 1, 2.1663754, 8, 8, 8, 8, 8]),
        ({"rope_theta": None, "rope_parameters": {"rope_type": "default", "rope_theta": 500}}, 16, 1),
    ],
)
def test_logits_equal_the_reference(checkpoint, no_quantiser, config, head_dim, slowed):
    folder, weights = checkpoint(**config)
    np.testing.assert_allclose(logits_of(folder), reference_logits(weights, head_dim, slowed), atol=0.03)


def test_smollm3_leaves_rope_out_of_every_fourth_layer(checkpoint, no_quantiser):
    folder, weights = checkpoint(model_type="smollm3", num_hidden_layers=5, no_rope_layers=[1, 1, 1, 0, 1])
    logits = logits_of(folder)
    assert "lm_head.weight" not in weights
    np.testing.assert_allclose(logits, reference_logits(weights, 16, 1, unrotated=[3]), atol=0.03)
    assert np.abs(logits - reference_logits(weights, 16, 1)).max() > 0.3


def test_bfloat16_is_quantised(checkpoint):
    folder, weights = checkpoint(ml_dtypes.bfloat16)
    tensor = next(t for t in converted(f"{folder}:q8_0").tensors if t.name == "blk.1.ffn_up.weight")
    assert tensor.tensor_type == gguf.GGMLQuantizationType.Q8_0
    expected = weights["model.layers.1.mlp.up_proj.weight"].astype(np.float32)
    np.testing.assert_allclose(gguf.dequantize(tensor.data, tensor.tensor_type), expected, atol=0.005)


def test_a_failure_of_the_quantiser_is_a_message(tmp_path):
    (tmp_path / "in.gguf").write_text("not a model")
    with pytest.raises(CollabError, match=r"could not quantise the model: .*magic"):
        quantise(tmp_path / "in.gguf", tmp_path / "out.gguf", gguf.LlamaFileType.MOSTLY_Q8_0)


def test_a_killed_quantiser_is_a_message_and_leaves_nothing(checkpoint, monkeypatch, tmp_path):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\necho GGUF > "$5"\necho a stray line >&2\nkill -9 $$\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    with pytest.raises(CollabError, match=r"Killed.*memory"):
        resolve(str(checkpoint()[0]), print)
    assert list(models_dir().rglob("*.gguf")) == []


def test_an_interrupted_conversion_leaves_nothing(checkpoint, monkeypatch):
    def interrupted(source, target, _):
        target.write_bytes(source.read_bytes()[:100])
        raise KeyboardInterrupt

    monkeypatch.setattr("collab_cli.models.convert.quantise", interrupted)
    with pytest.raises(KeyboardInterrupt):
        resolve(str(checkpoint()[0]), print)
    assert list(models_dir().rglob("*.gguf")) == []


def test_vocabulary_and_template(checkpoint, no_quantiser):
    folder, _ = checkpoint()
    (folder / "chat_template.jinja").write_text("new")
    fields = {name.removeprefix("tokenizer."): f.contents() for name, f in converted(folder).fields.items()}
    assert fields["ggml.tokens"][256:260] == ["ab", "<|im_end|>", "<think>", "[PAD259]"]
    kinds = [gguf.TokenType(kind).name for kind in fields["ggml.token_type"][256:260]]
    assert kinds == ["NORMAL", "CONTROL", "USER_DEFINED", "UNUSED"]
    assert (fields["ggml.eos_token_id"], fields["ggml.add_bos_token"]) == (257, False)
    assert fields["chat_template"] == "new"


def test_shards_give_the_same_file(checkpoint, no_quantiser):
    folder, weights = checkpoint()
    whole = resolve(str(folder), print).sha256()
    (folder / "model.safetensors").unlink()
    homes = {name: f"part-{index % 2}.safetensors" for index, name in enumerate(weights)}
    for home in set(homes.values()):
        save_file({name: weights[name] for name in weights if homes[name] == home}, folder / home)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    assert resolve(str(folder), print).sha256() == whole


@pytest.mark.parametrize(("shift", "kept"), [(0, False), (1, True)])
def test_a_tied_output_is_kept_only_if_it_differs(checkpoint, no_quantiser, shift, kept):
    folder, weights = checkpoint(tie_word_embeddings=True)
    save_file(
        weights | {"lm_head.weight": weights["model.embed_tokens.weight"] + shift},
        folder / "model.safetensors",
    )
    assert ("output.weight" in [tensor.name for tensor in converted(folder).tensors]) == kept


def test_a_folder_is_converted_again_only_when_it_changes(checkpoint, no_quantiser):
    folder, _ = checkpoint()
    notices = []
    first = resolve(str(folder), notices.append)
    assert resolve(str(folder), notices.append) == first
    assert notices == ["Converting tuned to GGUF (Q8_0)."]
    edit(folder / "config.json", rope_theta=12345)
    second = resolve(str(folder), notices.append)
    assert second.path != first.path
    assert [model.path for model in installed()] == [second.path]


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config", {"model_type": "gemma"}, "model_type is 'gemma'"),
        ("config", {"hidden_act": "gelu"}, "hidden_act is 'gelu'"),
        ("config", {"attention_bias": True}, "attention_bias is True"),
        ("config", {"use_sliding_window": True}, "use_sliding_window"),
        ("config", {"rope_scaling": {"type": "yarn", "factor": 4}}, "rope_type is 'yarn'"),
        ("config", {"rope_parameters": {"rope_type": "linear"}}, "rope_type is 'linear'"),
        ("config", {"model_type": "smollm3", "rope_scaling": LLAMA3}, "ignores llama3 rope scaling"),
        ("config", {"model_type": "smollm3", "no_rope_layers": [1, 0]}, "no_rope_layers differs"),
        ("config", {"model_type": "smollm3", "no_rope_layer_interval": 2}, "no_rope_layer_interval is 2"),
        ("config", {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ("config", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("config", {"hidden_size": None}, '"hidden_size" is missing'),
        ("config", {"num_hidden_layers": 3}, "no tensor model.layers.2"),
        ("config", {"num_hidden_layers": 1}, "model.layers.1.* is no part of the llama layout"),
        ("config", {"intermediate_size": 128}, r"is \(96, 64\) but config.json says \(128, 64\)"),
        ("config", {"vocab_size": 200}, "259 tokens but the model only 200"),
        ("tokenizer", {"pre_tokenizer": {"type": "Metaspace"}}, "cuts text unlike"),
        ("tokenizer", {"model": {"byte_fallback": True, "vocab": {}}}, "byte_fallback"),
        ("tokenizer", {"normalizer": {"type": "Lowercase"}}, "Lowercase"),
    ],
)
def test_what_would_not_be_faithful_is_refused(checkpoint, file, change, cause):
    folder, _ = checkpoint()
    edit(folder / f"{file}.json", **change)
    with pytest.raises(InputError, match=cause):
        resolve(str(folder), print)
    assert installed() == []


@pytest.mark.parametrize(
    "file", ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
)
def test_a_cut_or_missing_file_is_named(checkpoint, file):
    folder, _ = checkpoint()
    (folder / file).write_bytes((folder / file).read_bytes()[:-9])
    with pytest.raises(InputError, match=file):
        resolve(str(folder), print)
    (folder / file).unlink()
    with pytest.raises(InputError, match=file):
        resolve(str(folder), print)


def test_an_unknown_quantisation_lists_the_known(checkpoint):
    with pytest.raises(InputError, match="to Q9; choose from Q4_0"):
        resolve(f"{checkpoint()[0]}:q9", print)
