"""The results, as JSON and as tables."""

import os
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from benchmarks.replay import Replay
from benchmarks.rows import ROWS, Runs
from benchmarks.sides import Options


def results(
    options: Options, rows: Sequence[str], rounds: Sequence[Runs], votes: Replay | None
) -> dict[str, Any]:
    figures = [
        {
            "row": name,
            "label": figure.label,
            "target": figure.target,
            "value": figure.over(rounds),
            "rounds": [figure.over([runs]) for runs in rounds],
        }
        for name in rows
        for figure in ROWS[name].figures
    ]
    return {
        "options": asdict(options),
        "machine": {"platform": platform.platform(), "cpus": os.cpu_count()},
        "versions": {name: version(name) for name in ("collab-cli", "llama-cpp-python")},
        "figures": figures,
        "agreement": asdict(votes) if votes else None,
        "runs": {side: [runs[side].model_dump() for runs in rounds] for side in rounds[0]},
    }


def show(found: dict[str, Any]) -> None:
    console, options = Console(markup=False, highlight=False, width=110), found["options"]
    if found["figures"]:
        console.print(_ratios(found["figures"]), "", _sides(found["runs"]))
    if "sc loop" in found["runs"] and options["loop_samples"] < options["samples"]:
        console.print(
            f"sc loop drew {options['loop_samples']} of {options['samples']} chains; "
            "its work seconds and generated tokens are scaled up to all."
        )
    if votes := found["agreement"]:
        console.print(
            f"Adaptive stopping has the full vote's winner on {votes['same']} of "
            f"{votes['questions'] - votes['unanswered']} questions that have one (target 97%), "
            f"with {votes['chains']:,} of {votes['full_chains']:,} chains "
            f"and {votes['tokens']:,} of {votes['full_tokens']:,} tokens."
        )


def _ratios(figures: Sequence[dict[str, Any]]) -> Table:
    table = _table(["row", "figure"], ["pooled", "lowest", "highest", "target"])
    for figure in figures:
        values = (figure["value"], min(figure["rounds"]), max(figure["rounds"]))
        table.add_row(figure["row"], figure["label"], *(f"{value:.3f}" for value in values), figure["target"])
    return table


def _sides(runs: dict[str, list[dict[str, Any]]]) -> Table:
    formats = {"seconds": ".2f", "process_seconds": ".2f", "prompt_tokens": ",", "generated_tokens": ","}
    table = _table(["all rounds"], ["work s", "process s", "prompt tokens", "generated", "peak MiB"])
    for side, rounds in runs.items():
        cells = [(sum(run[field] for run in rounds), form) for field, form in formats.items()]
        cells.append((max(run["peak_bytes"] for run in rounds) / 2**20, ",.0f"))
        table.add_row(side, *(format(value, form) if value else "" for value, form in cells))
    return table


def _table(labels: Sequence[str], numbers: Sequence[str]) -> Table:
    return Table(*labels, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)
