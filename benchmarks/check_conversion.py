"""Compare converted models with transformers: token ids and logits.

    pip install torch transformers
    python benchmarks/check_conversion.py FOLDER

FOLDER is a safetensors model such as SmolLM2-135M-Instruct. Its vocabulary is also lent to two small
random models, which cover the Qwen3 layout and Llama 3's rope scaling. Exits 1 if any of them differs.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np
import torch
import transformers
from scipy.special import log_softmax

from collab_cli.models.convert import convert

TEXT = (
    "<|im_start|>user\nA train leaves Zürich at 09:45 and covers 1,234.5 km. It's late; why?<|im_end|>\n"
    "<|im_start|>assistant\nThe capital of France is Paris, and 東京 is the capital of Japan.\n\n"
    "def mean(xs):\n    return sum(xs) / len(xs)\n"
)
# At F32, llama.cpp still rounds its cache of keys and values to F16.
TOLERANCE = 0.05
SMALL = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def random_model(config: transformers.PretrainedConfig, lender: Path, folder: Path) -> Path:
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():
        if weight.ndim == 1:  # Norms start as ones, which would hide two that were swapped.
            torch.nn.init.normal_(weight, 1, 0.2)
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(lender / name, folder)
    return folder


def compare(folder: Path, quants: tuple[str, ...], scratch: Path) -> bool:
    tokeniser = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    tokens = tokeniser.encode(TEXT, add_special_tokens=False)
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        expected = reference(torch.tensor([tokens])).logits[0].numpy()
    faithful = True
    for quant in quants:
        path = convert(folder, scratch, quant, folder.name, lambda _: None)
        model = llama_cpp.Llama(str(path), n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
        same_tokens = model.tokenize(TEXT.encode(), add_bos=False, special=True) == tokens
        model.eval(tokens)
        logits = model.scores[: len(tokens)].copy()
        model.close()
        largest = np.abs(logits - expected).max()
        p, q = log_softmax(expected.astype(float), axis=1), log_softmax(logits.astype(float), axis=1)
        print(
            f"{folder.name:14} {quant:5} same ids {same_tokens}  largest logit difference {largest:.4f}  "
            f"mean KL {(np.exp(p) * (p - q)).sum(1).mean():.1e}  "
            f"same top token {(logits.argmax(1) == expected.argmax(1)).sum()}/{len(tokens)}"
        )
        faithful &= same_tokens and (quant != "F32" or largest < TOLERANCE)
    return faithful


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    size = transformers.AutoConfig.from_pretrained(folder).vocab_size
    configs = {
        "random-qwen3": transformers.Qwen3Config(vocab_size=size + 64, head_dim=64, **SMALL),
        "random-llama3": transformers.LlamaConfig(vocab_size=size, rope_parameters=LLAMA3_ROPE, **SMALL),
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        results = [compare(folder, ("F32", "Q8_0"), scratch)]
        for label, config in configs.items():
            results.append(compare(random_model(config, folder, scratch / label), ("F32",), scratch))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
