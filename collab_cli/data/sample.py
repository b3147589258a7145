"""Which questions are scored, and which worked examples go before each."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from collab_cli.data.hub import has_card
from collab_cli.data.load import load
from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question
from collab_cli.data.sources import mmlu_subject, on_hub
from collab_cli.errors import InputError

_Identity = tuple[str, frozenset[str]]


def _identity(question: Question) -> _Identity:
    """Ids mean nothing across files, so a question is known by its text."""
    return " ".join(question.question.casefold().split()), frozenset(question.choices)


class _Examples:
    """Examples in the order in which they are drawn. Choice questions only serve choice questions."""

    def __init__(self, ranked: Iterable[tuple[int, Question]], shots: int) -> None:
        self._shots = shots
        self._groups: dict[tuple[bool, str | None], dict[_Identity, tuple[int, Question]]] = {}
        for position, example in ranked:
            for subject in {example.subject, None}:
                group = self._groups.setdefault((bool(example.choices), subject), {})
                # The spares stand in for a question's own row.
                if len(group) <= 2 * shots:
                    group.setdefault(_identity(example), (position, example))

    def before(self, question: Question) -> tuple[Question, ...]:
        if not self._shots:
            return ()
        groups = (self._groups.get((bool(question.choices), s), {}) for s in (question.subject, None))
        candidates = dict(chain.from_iterable(group.items() for group in groups))
        candidates.pop(_identity(question), None)
        drawn = sorted(islice(candidates.values(), self._shots), key=lambda pair: pair[0])
        return tuple(example for _, example in drawn)


@dataclass(frozen=True)
class Selection:
    questions: list[Question]
    """The questions to score, in the data's order, which keeps those with the same examples together."""
    _examples: _Examples

    def shots_for(self, question: Question) -> tuple[Question, ...]:
        return self._examples.before(question)


def select(
    questions: Sequence[Question],
    *,
    limit: int | None,
    shots: int,
    seed: int,
    examples: Sequence[Question] | None = None,
    need_rationale: bool = False,
) -> Selection:
    """A seeded sample of `questions`, with `shots` examples from `examples` or else from rows left out.

    The sample is the front of one seeded order and left-out rows come from its back, so a larger
    limit extends a smaller one and the number of shots hardly changes the sample.
    """
    ranked = _ranked(questions, seed)
    pool: list[tuple[int, Question]] = []
    if shots:
        offered = ranked if examples is None else _ranked(examples, seed)
        pool = [(i, q) for i, q in reversed(offered) if q.answers and (q.rationale or not need_rationale)]
    if shots and examples is None:
        pool = _held_out(pool, shots)
        shown = {_identity(example) for _, example in pool}
        ranked = [pair for pair in ranked if _identity(pair[1]) not in shown]
    scored = [question for _, question in sorted(ranked[:limit], key=lambda pair: pair[0])]
    selection = Selection(scored, _Examples(pool, shots))
    if shots:
        _check_enough(selection, shots, need_rationale)
    return selection


def _ranked(questions: Sequence[Question], seed: int) -> list[tuple[int, Question]]:
    """Positions and questions in a random order that depends only on the seed and the ids."""
    return sorted(
        enumerate(questions), key=lambda pair: hashlib.sha256(f"{seed} {pair[1].id}".encode()).digest()
    )


def _held_out(pool: Sequence[tuple[int, Question]], shots: int) -> list[tuple[int, Question]]:
    groups: dict[bool, dict[_Identity, tuple[int, Question]]] = {False: {}, True: {}}
    for position, question in pool:
        if len(group := groups[bool(question.choices)]) < shots:
            group.setdefault(_identity(question), (position, question))
    return [pair for group in groups.values() for pair in group.values()]


def _check_enough(selection: Selection, shots: int, need_rationale: bool) -> None:
    fewest = min((len(selection.shots_for(question)) for question in selection.questions), default=None)
    if fewest is None:
        raise InputError(f"--shots {shots} leaves no question to score; lower it, or pass --shots-from FILE")
    if fewest < shots:
        need = "an answer and a rationale (a worked solution)" if need_rationale else "an answer"
        raise InputError(
            f"--shots {shots} needs as many other questions of the same kind with {need}, and there are "
            f"{fewest}; lower --shots, or pass --shots-from a file with more"
        )


def default_examples(source: str, options: DataOptions) -> list[Question] | None:
    """MMLU's dev rows, when `source` is MMLU's test or validation rows."""
    name, split = on_hub(source) or (None, None)
    if (split or options.split) in ("dev", "all"):
        return None
    path = Path(source).resolve()
    if name == "cais/mmlu":
        return load(f"hf:{name}:dev", options)
    if name is None and path.name.lower() == "mmlu" and has_card(path):
        return load(source, replace(options, split="dev"))
    dev = None if name else _dev_beside(path)
    return load(str(dev), replace(options, split=None, config=None)) if dev else None


def _dev_beside(path: Path) -> Path | None:
    if path.is_dir():
        top = path.parent if path.name in ("test", "val") else path
        return top / "dev" if any(top.glob("dev/*_dev.csv")) and any(top.glob("test/*_test.csv")) else None
    places = []
    if subject := mmlu_subject(path):
        places = [folder / f"{subject}_dev.csv" for folder in (path.parent.parent / "dev", path.parent)]
    elif "mmlu" in "/".join(path.parts[-3:]).lower():
        places = [path.with_name(re.sub("test|validation", "dev", path.name))]
    return next((place for place in places if place != path and place.is_file()), None)
