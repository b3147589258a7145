"""Time the document index on generated text: python -m benchmarks.index [--megabytes 100] [--files 1000].

Each step runs in a process of its own, as a command would, so its time includes imports.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

FORMATS = ("md", "txt", "jsonl")
VOCABULARY = 200_000
NEEDLE = "The lighthouse keeper feeds the albatross at dawn."
COMMON = "the of and in to a was is for on as by with that"


def vocabulary(rng: random.Random) -> list[str]:
    """Commonest first. Rarer words are longer, as in real text."""
    syllables = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
    made = (
        "".join(rng.choices(syllables, k=2 + (rank > 500) + (rank > 20_000))) for rank in range(VOCABULARY)
    )
    return [*COMMON.split(), *made]


def paragraphs(rng: random.Random, words: list[str]) -> Iterator[str]:
    """Words follow Zipf's law, and some paragraphs are too long for one passage."""
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    while True:
        sentences = (
            rng.choices(words, cum_weights=weights, k=rng.randint(6, 30)) for _ in range(rng.randint(1, 10))
        )
        yield " ".join(" ".join(sentence).capitalize() + "." for sentence in sentences)


def formatted(paragraph: str, number: int, ending: str) -> str:
    title = " ".join(paragraph.split()[:3])
    if ending == "jsonl":
        return json.dumps({"title": title, "text": paragraph}) + "\n"
    if ending == "md":
        return f"## {title}\n\n" * (number % 5 == 0) + paragraph + "\n\n"
    return textwrap.fill(paragraph, 78) + "\n\n"


def generate(folder: Path, size: int, files: int, endings: list[str]) -> list[str]:
    """Writes the files, and returns the words that they are made of."""
    rng = random.Random(0)
    words = vocabulary(rng)
    stream = enumerate(paragraphs(rng, words))
    folder.mkdir()
    for index in range(files):
        ending, written = endings[index % len(endings)], 0
        with (folder / f"{index:06}.{ending}").open("w") as file:
            while written < size / files:
                number, paragraph = next(stream)
                written += file.write(formatted(paragraph, number, ending))
    return words


def search(folder: str, query: str) -> None:
    from collab_cli.documents import Corpus

    with Corpus.open([folder], lambda _: None) as corpus:
        best = corpus.search(query, 8)[0]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            json.dumps({"passages": len(corpus), "best": best.text, "peak": peak, "cpu": time.process_time()})
        )


def step(name: str, folder: Path, query: str) -> str:
    """Prints a row of the table, and returns the best passage."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "benchmarks.index", "--search", folder, query])
    seconds, result = time.perf_counter() - start, json.loads(output)
    print(f"{name:34}{seconds:8.2f}{result['cpu']:8.2f}{result['peak'] / 1e6:9.0f}{result['passages']:10,}")
    return result["best"]


def measure(home: Path, size: int, files: int, endings: list[str]) -> None:
    os.environ["COLLAB_HOME"] = str(home)
    folder = home / "text"
    words = generate(folder, size, files, endings)
    question = "what is the " + " ".join(words[rank] for rank in (20, 100, 500, 2500, 12_500))
    print(f"{'':34}{'seconds':>8}{'CPU':>8}{'peak MB':>9}{'passages':>10}")
    step("index and search", folder, question)
    step("open and search", folder, question)
    step("the same, with ten common words", folder, " ".join(words[14:24]))
    with min(folder.iterdir()).open("a") as file:
        file.write(NEEDLE + "\n")
    if NEEDLE not in step("the same, after editing a file", folder, "Who feeds the albatross?"):
        sys.exit("The edit was not found.")
    print(f"The index takes {sum(file.stat().st_size for file in home.rglob('*.sqlite')) / 1e6:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--search", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.search:
        search(*given.search)
    else:
        with tempfile.TemporaryDirectory() as home:
            measure(Path(home), int(given.megabytes * 1e6), given.files, given.formats)


if __name__ == "__main__":
    main()
