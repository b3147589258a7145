"""How much the wordings of a set differ: the mean, over its pairs, of each of three distances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import combinations
from statistics import fmean
from typing import Any

from collab_cli.errors import CollabError, InputError
from collab_cli.methods.problem import MASK

LIBRARIES = ("spacy", "snowballstemmer", "apted", "torch", "transformers")
LONGEST = 120
"""Words and marks in a wording. The time of a tree edit distance grows with the cube of this."""


@dataclass(frozen=True)
class _Tree:
    """The two attributes that APTED reads."""

    name: str
    children: list["_Tree"]


@dataclass(frozen=True)
class _Features:
    stems: set[str]
    tree: _Tree
    embedding: list[float]


def require_libraries() -> None:
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise CollabError(
            f"Measuring diversity needs {', '.join(missing)}. Install the extra and spaCy's English model:\n"
            '  pip install "collab-cli[diversity]"    (in a checkout: pip install ".[diversity]")\n'
            "  python -m spacy download en_core_web_sm"
        )


def jaccard_distance(first: set[str], second: set[str]) -> float:
    return len(first ^ second) / max(len(first | second), 1)


class Diversity:
    def __init__(self, parser: str, encoder: str, threads: int) -> None:
        import snowballstemmer

        self._parser = _load_parser(parser)
        self._tokenizer, self._encoder = _load_encoder(encoder, threads)
        self._stemmer = snowballstemmer.stemmer("english")
        self.versions = {name: version(name) for name in LIBRARIES} | {"parser": self._parser.meta["version"]}

    def __call__(self, pool: Sequence[str], sets: Sequence[Sequence[int]]) -> dict[str, list[float]]:
        places = sorted(set().union(*sets))
        features = dict(zip(places, self._features([pool[place] for place in places]), strict=True))
        pairs = [list(combinations(members, 2)) for members in sets]
        distances = {(a, b): _distances(features[a], features[b]) for a, b in set().union(*pairs)}
        return {
            name: [round(fmean(distances[pair][name] for pair in of_set), 6) for of_set in pairs]
            for name in distances[pairs[0][0]]
        }

    def _features(self, texts: list[str]) -> list[_Features]:
        # The parser would take [MASK] for three tokens. To the encoder it is the mask token, and stays.
        parses = list(self._parser.pipe(" ".join(text.replace(MASK, "something").split()) for text in texts))
        if (longest := max(map(len, parses))) > LONGEST:
            raise InputError(f"A wording has {longest} words and marks; diversity takes at most {LONGEST}.")
        return [
            _Features(self._stems(parse), _Tree("", [_tree(part.root) for part in parse.sents]), embedding)
            for parse, embedding in zip(parses, self._embed(texts), strict=True)
        ]

    def _stems(self, parse: Any) -> set[str]:
        return {self._stemmer.stemWord(token.lemma_.lower()) for token in parse if not token.is_punct}

    def _embed(self, texts: list[str]) -> list[list[float]]:
        import torch

        batch = self._tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            states = self._encoder(**batch).last_hidden_state
        # Once normalised, the sum over the real tokens equals their mean.
        sums = (states * batch["attention_mask"].unsqueeze(-1)).sum(dim=1)
        embeddings: list[list[float]] = torch.nn.functional.normalize(sums).tolist()
        return embeddings


def _tree(token: Any) -> _Tree:
    """Relations and no words, which are the lexical measure's business."""
    return _Tree(token.dep_, [_tree(child) for child in token.children])


def _distances(first: _Features, second: _Features) -> dict[str, float]:
    from apted import APTED

    return {
        "lexical": jaccard_distance(first.stems, second.stems),
        "syntactic": APTED(first.tree, second.tree).compute_edit_distance(),
        "semantic": math.dist(first.embedding, second.embedding),
    }


def _load_parser(name: str) -> Any:
    import spacy

    try:
        parser = spacy.load(name, exclude=["ner"])
    except OSError:
        raise CollabError(f"spaCy has no model {name}; run `python -m spacy download {name}`.") from None
    if not {"parser", "lemmatizer"} <= set(parser.pipe_names):
        raise InputError(f"--parser: {name} lacks a parser or a lemmatizer; try en_core_web_sm.")
    return parser


def _load_encoder(name: str, threads: int) -> tuple[Any, Any]:
    import torch
    import transformers

    torch.set_num_threads(threads)
    # It would list the weights of the language-model head, which an encoder does not use.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return (
            transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False),
            transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32),
        )
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise CollabError(
            f"cannot load the encoder {name}: {reason}\nCheck its name and the network, or pass a folder."
        ) from None
