"""What the engine has spent between two moments."""

import time
from dataclasses import asdict

from collab_cli.engine.engine import Engine
from collab_cli.evaluation.records import Usage


class Stopwatch:
    def __init__(self, engine: Engine) -> None:
        self._meter = engine.meter
        self._last = self._read()

    def lap(self) -> Usage:
        before, self._last = self._last, self._read()
        return Usage.model_validate({name: value - before[name] for name, value in self._last.items()})

    def _read(self) -> dict[str, float]:
        return {**asdict(self._meter), "seconds": time.perf_counter()}
