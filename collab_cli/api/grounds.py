"""What the documents bear out of an answer and what they do not, as lines for a reader."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from collab_cli.api.answer import Answer
from collab_cli.methods.trace import Sentence


def grounds(answer: Answer) -> Iterator[str]:
    if answer.kind == "typed":
        yield from _by_field(answer)
    elif answer.route == "not found":
        yield "No answer was found in the documents." + " The nearest passages:" * bool(answer.nearest)
        yield from (f"  {source.place}: {_shortened(source.quote)}" for source in answer.nearest)
    elif answer.route == "quoted":
        yield "Quoted from " + ", ".join(dict.fromkeys(source.place for source in answer.sources))
    elif answer._read_documents and not answer.sources and not answer.abstained:
        yield "No sentence of the documents was found that supports this answer."
    elif answer.sentences and answer.route != "explained":
        yield from _one_by_one(answer.sentences)
    else:
        for heading, sources in groupby(answer.sources, lambda source: source.heading):
            yield from (f"{source.place}: {source.quote}" for source in sources)
            if heading:
                yield f"  under: {_shortened(heading)}"


def _by_field(answer: Answer) -> Iterator[str]:
    """An object or a list has a line only if it is empty."""
    wholes = {name.rpartition(".")[0] for name in answer.fields}
    fields = {name: field for name, field in answer.fields.items() if name not in wholes}
    width = max(map(len, fields), default=0)
    for name, field in fields.items():
        quote = " ".join((field.quote or "").split())
        place = next(
            (f"{source.place}: " for source in answer.sources if quote and quote in source.quote), ""
        )
        yield f"{name:{width}}  {field.confidence:.2f}  {place}{quote}".rstrip()
    if answer.partial:
        yield f"Only {answer.partial.read} of {answer.partial.total:,} passages were read."


def _one_by_one(sentences: Sequence[Sentence]) -> Iterator[str]:
    """What lacks support comes last, where it is seen."""
    for sentence in sentences:
        if sentence.source:
            yield f'"{_shortened(sentence.text, 60)}"'
            yield f"  {sentence.source.place}: {sentence.source.quote}"
    if unsupported := [sentence.text for sentence in sentences if not sentence.supported]:
        yield f"No support was found for {len(unsupported)} of {len(sentences)} sentences:"
        yield from (f'  "{_shortened(text)}"' for text in unsupported)


def _shortened(text: str, width: int = 160) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
