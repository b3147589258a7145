"""A byte-level BPE `tokenizer.json` as GGUF's vocabulary."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import gguf
from pydantic import BaseModel, NonNegativeInt

from collab_cli.errors import InputError
from collab_cli.models.architecture import unconvertible
from collab_cli.stored import parse, validate


def _split(digits: str) -> dict[str, object]:
    pattern = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
        + digits
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
_WORDS = _BYTES | {"use_regex": True}
# llama.cpp knows ways of cutting text only by name: its name, the steps and `ignore_merges`.
_PRE_TOKENISERS = (
    ("gpt-2", [_WORDS], False),
    ("smollm", [{"type": "Digits", "individual_digits": True}, _WORDS], False),
    ("qwen2", [_split(r"\p{N}"), _BYTES], False),
    ("llama-bpe", [_split(r"\p{N}{1,3}"), _BYTES], True),
)


class _Added(BaseModel):
    id: NonNegativeInt
    content: str
    special: bool = False
    single_word: Literal[False] = False
    lstrip: Literal[False] = False
    rstrip: Literal[False] = False


class _Bpe(BaseModel):
    type: Literal["BPE"] = "BPE"
    byte_fallback: Literal[False] = False
    ignore_merges: bool = False
    vocab: dict[str, NonNegativeInt]


class _Normaliser(BaseModel):
    # llama.cpp skips NFC, for Qwen's own GGUF files too.
    type: Literal["NFC", "Sequence"]
    normalizers: list["_Normaliser"] = []


class _Tokeniser(BaseModel):
    model: _Bpe
    normalizer: _Normaliser | None = None
    pre_tokenizer: dict[str, Any]
    added_tokens: list[_Added] = []

    def pre_tokeniser_name(self) -> str:
        steps = self.pre_tokenizer.get("pretokenizers", [self.pre_tokenizer])
        steps = [{key: value for key, value in step.items() if key != "trim_offsets"} for step in steps]
        for name, known, ignore_merges in _PRE_TOKENISERS:
            if steps == known and self.model.ignore_merges == ignore_merges:
                return name
        raise InputError("tokenizer.json cuts text unlike GPT-2, SmolLM, Llama 3 and Qwen")


@dataclass
class Vocabulary:
    pre_tokeniser: str
    tokens: list[str]
    kinds: list[gguf.TokenType]
    special: gguf.SpecialVocab

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.pre_tokeniser)
        writer.add_token_list(self.tokens)
        writer.add_token_types(self.kinds)
        self.special.add_to_gguf(writer, quiet=True)


def read_vocabulary(folder: Path, size: int, label: str) -> Vocabulary:
    """`size` is the embedding's number of rows; Qwen3 has more of them than tokens."""
    data = parse(folder / "tokenizer.json")
    try:
        tokeniser = validate(_Tokeniser, data, "tokenizer.json")
        pre_tokeniser = tokeniser.pre_tokeniser_name()
    except InputError as error:
        raise unconvertible(label, str(error)) from None
    known = {index: (text, gguf.TokenType.NORMAL) for text, index in tokeniser.model.vocab.items()}
    known |= {added.id: (added.content, _kind(added)) for added in tokeniser.added_tokens}
    if (needed := max(known, default=0) + 1) > size:
        raise InputError(f"{label}: tokenizer.json has {needed} tokens but the model only {size}")
    rows = [known.get(index, (f"[PAD{index}]", gguf.TokenType.UNUSED)) for index in range(size)]
    tokens, kinds = [text for text, _ in rows], [kind for _, kind in rows]
    return Vocabulary(pre_tokeniser, tokens, kinds, _special(folder, size, label))


def _kind(token: _Added) -> gguf.TokenType:
    marker = token.content.startswith("<|") and token.content.endswith("|>")
    return gguf.TokenType.CONTROL if token.special or marker else gguf.TokenType.USER_DEFINED


def _special(folder: Path, size: int, label: str) -> gguf.SpecialVocab:
    """Merges, special token ids and the chat template."""
    try:
        special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    except ValueError as error:
        raise InputError(
            f"{label}: cannot read config.json, tokenizer.json or tokenizer_config.json: {error}"
        ) from None
    # Where both exist, transformers prefers this file and SpecialVocab the older tokenizer_config.json.
    if (template := folder / "chat_template.jinja").is_file():
        special.chat_template = template.read_text(encoding="utf-8")
    special.add_special_token.setdefault("bos", False)
    return special
