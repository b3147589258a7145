"""The figures: each is a ratio of two quantities, pooled over the rounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.job import Run
from benchmarks.sides import SERVER_DRAFTS

Runs = Mapping[str, Run]
Quantity = Callable[[Sequence[Run]], float]


@dataclass(frozen=True)
class Figure:
    label: str
    target: str
    above: tuple[str, Quantity]
    below: tuple[str, Quantity]

    def over(self, rounds: Sequence[Runs]) -> float:
        above, below = (of([runs[side] for runs in rounds]) for side, of in (self.above, self.below))
        return above / below


@dataclass(frozen=True)
class Row:
    needs: tuple[str, ...]
    """Options that have no default."""
    figures: Sequence[Figure]

    @property
    def sides(self) -> set[str]:
        return {side for figure in self.figures for side, _ in (figure.above, figure.below)}


def _total(field: str) -> Quantity:
    return lambda runs: sum(getattr(run, field) for run in runs)


_SECONDS, _PROCESS, _PEAK = _total("seconds"), _total("process_seconds"), _total("peak_bytes")


def _per_token(runs: Sequence[Run]) -> float:
    return _SECONDS(runs) / sum(run.generated_tokens for run in runs)


def _faster(product: str, baseline: str, target: str, cost: Quantity = _SECONDS) -> Figure:
    return Figure(f"{product}: times as fast as {baseline}", target, (baseline, cost), (product, cost))


def _texts(product: str, baseline: str, target: str) -> list[Figure]:
    """The sides' texts differ in length by chance, which the second figure takes out."""
    per_token = Figure("  per generated token", "", (baseline, _per_token), (product, _per_token))
    return [_faster(product, baseline, target), per_token]


def _wait(label: str, cost: Quantity) -> Figure:
    return Figure(
        f"paraphrased / plain ask, {label}", "<= 3", ("paraphrased asks", cost), ("plain asks", cost)
    )


def _inside(side: str, target: str = "") -> Figure:
    return Figure(f"{side}: share in llama.cpp", target, (side, _total("backend_seconds")), (side, _SECONDS))


ROWS = {
    "sc-server": Row(("mmlu", "server"), _texts("sc", "sc server", ">= 1.5")),
    "sc-loop": Row(("mmlu",), _texts("sc", "sc loop", ">= 3")),
    "adaptive": Row(("mmlu", "server"), [_faster("sc adaptive", "sc server", ">= 3")]),
    "edit": Row(
        ("server",),
        [
            *_texts("edit", "edit server", ">= 1.5"),
            *(figure for name in SERVER_DRAFTS for figure in _texts("edit", f"edit server {name}", ">= 1")),
        ],
    ),
    "prose": Row(("server",), _texts("prose", "prose server", ">= 1")),
    "paraphrases": Row(("facts",), [_wait("whole command", _PROCESS), _wait("model loaded", _SECONDS)]),
    "agreement": Row((), []),
    "collab": Row(("facts",), [_faster("collab", "collab loop", ">= 2")]),
    "ask": Row(("facts",), [_faster("ask", "ask script", ">= 3", _PROCESS)]),
    "inside": Row(("mmlu", "facts"), [_inside("sc adaptive", ">= 0.95"), _inside("collab", ">= 0.95")]),
    "inside-random": Row(
        ("mmlu", "facts", "random_model"), [_inside("random sc adaptive"), _inside("random collab")]
    ),
    "memory": Row(
        ("facts",),
        [Figure("peak of 8 wordings / of 1", "<= 1.25", ("8 wordings", _PEAK), ("1 wording", _PEAK))],
    ),
    "help": Row((), [Figure("--help / click and rich", "<= 3", ("help", _PROCESS), ("imports", _PROCESS))]),
}
SPEED = ("sc-server", "adaptive", "edit", "prose", "paraphrases")
"""The rows that `speed` stands for."""
