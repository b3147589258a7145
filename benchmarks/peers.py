"""collab beside `llama-batched-bench`, of llama.cpp or of a fork such as ik_llama.cpp. Use an idle machine.

A peer's time is that of its model alone. collab's also holds its scheduler and its sampling.
"""

import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import NamedTuple

import click
from rich.console import Console
from rich.table import Column, Table

from collab_cli.engine.engine import Engine, Hardware
from collab_cli.engine.request import Prompt, Request, Task
from collab_cli.errors import CollabError
from collab_cli.llama.context import padded
from collab_cli.models import ModelFile, resolve

_WARM_UP = 16
"""Tokens, as many as the peers read before they start the clock."""
_NUMBERS = re.compile(r"^\|(?: *\S*\d\S* *\|| *-?nan *\|| *inf *\|){10}$", re.MULTILINE)


@dataclass(frozen=True)
class Work:
    file: ModelFile
    threads: int
    prompt: int
    chains: int
    steps: int

    @property
    def cells(self) -> int:
        return padded(self.prompt + self.chains * (self.steps + 1))


class Seconds(NamedTuple):
    prompt: float
    steps: float


@click.command()
@click.option("-m", "--model", default="smollm3-3b", show_default=True, help="As for collab.")
@click.option("--threads", type=click.IntRange(1), required=True, metavar="N", help="For every side.")
@click.option("--peer", "peers", type=(str, str), multiple=True, metavar="NAME 'PROGRAM FLAGS'")
@click.option("--prompt", type=click.IntRange(_WARM_UP), default=700, show_default=True, help="Its tokens.")
@click.option("--chains", type=click.IntRange(1, 64), default=20, show_default=True, help="That share it.")
@click.option("--steps", type=click.IntRange(0), default=0, show_default=True, help="Tokens in each chain.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True, help="The median counts.")
def main(model: str, peers: Sequence[tuple[str, str]], repeats: int, **sizes: int) -> None:
    """Time the reading of a prompt, and then chains that continue it."""
    sides: dict[str, Callable[[Work], Seconds]] = {"collab": _collab}
    sides |= {name: partial(_peer, shlex.split(command)) for name, command in peers}
    runs: dict[str, list[Seconds]] = {name: [] for name in sides}
    try:
        work = Work(resolve(model, click.echo), **sizes)
        for number in range(repeats):
            # Every other round runs backwards, so that a machine that drifts favours no side.
            for name in reversed(sides) if number % 2 else sides:
                runs[name].append(sides[name](work))
    except (CollabError, OSError) as error:
        raise click.ClickException(str(error)) from None
    _show(f"a prompt of {work.prompt} tokens", work.prompt, "prompt", runs)
    if work.steps:
        _show(f"{work.chains} chains of {work.steps} tokens", work.chains * work.steps, "steps", runs)


def _collab(work: Work) -> Seconds:
    hardware = Hardware(threads=work.threads, gpu_layers=0, ctx=2 * work.cells, drafts=False)
    with closing(Engine([work.file], hardware, click.echo)) as engine:
        vocabulary = engine.vocabulary
        tokens = tuple(place % vocabulary.size for place in range(work.prompt))
        endless = {token: -1e9 for token in range(vocabulary.size) if vocabulary.ends_generation(token)}
        read = Request([Prompt(tokens)], 1, sampling=work.file.sampling, scored=False, logit_bias=endless)
        _timed(engine, replace(read, prompts=[Prompt(tokens[-_WARM_UP:])]), fresh=True)
        prompt = _timed(engine, read, fresh=True)
        # Each chain begins with another token, or the engine would compute those that are alike only once.
        chains = replace(read, max_tokens=work.steps + 1, samples=range(work.chains), ranked=True)
        return Seconds(prompt, _timed(engine, chains, fresh=False) if work.steps else 0)


def _timed(engine: Engine, request: Request, fresh: bool) -> float:
    def task() -> Task[int]:
        [samples] = yield [request]
        return min(len(sample.tokens) for sample in samples)

    [job] = engine.jobs([task()], fresh=fresh)
    if job.result < request.max_tokens:
        raise CollabError("A chain ended early, so the sides did not do the same work.")
    return job.usage.seconds


def _peer(command: Sequence[str], work: Work) -> Seconds:
    flags = {"-m": work.file.path, "-t": work.threads, "-tb": work.threads, "-c": work.cells}
    flags |= {"-npp": work.prompt, "-ntg": work.steps, "-npl": work.chains if work.steps else 1}
    ours = ["-pps", *(str(part) for pair in flags.items() for part in pair)]
    done = subprocess.run([command[0], *ours, *command[1:]], capture_output=True, text=True, errors="replace")
    if done.returncode or not (row := _NUMBERS.search(done.stdout + done.stderr)):
        raise CollabError(f"{command[0]} gave no timings:\n{done.stderr[-2000:]}")
    _, _, _, _, prompt, _, steps, *_ = row[0].strip("|").split("|")
    return Seconds(float(prompt), float(steps))


def _show(title: str, tokens: int, part: str, runs: dict[str, list[Seconds]]) -> None:
    numbers = ("tokens a second", "collab is times as fast", "seconds in each round")
    table = Table(title, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)
    seconds = {name: [getattr(run, part) for run in own] for name, own in runs.items()}
    for name, own in seconds.items():
        ratio = median(own) / median(seconds["collab"])
        table.add_row(
            name, f"{tokens / median(own):.1f}", f"{ratio:.2f}", " ".join(f"{one:.1f}" for one in own)
        )
    Console(markup=False, width=110).print(table)


if __name__ == "__main__":
    main()
