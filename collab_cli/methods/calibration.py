"""Stored calibrations, which turn a method's raw confidence into the chance of being right."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from collab_cli.answers import Kind
from collab_cli.errors import InputError
from collab_cli.paths import config_dir
from collab_cli.stored import read_versioned, write_json

FORMAT = 1


def log_odds(confidence: float, margin: float) -> float:
    """`margin` pulls the confidence in from 0 and 1, which a unanimous vote reaches."""
    share = margin + (1 - 2 * margin) * min(max(confidence, 0), 1)
    return math.log(share / (1 - share))


class Curve(BaseModel):
    """A logistic function of the confidence's log-odds."""

    model_config = ConfigDict(allow_inf_nan=False)

    slope: float = Field(ge=0)
    intercept: float
    margin: float = Field(ge=1e-12, lt=0.5)

    def __call__(self, confidence: float) -> float:
        # The logistic function, in a form that cannot overflow.
        return (1 + math.tanh((self.slope * log_odds(confidence, self.margin) + self.intercept) / 2)) / 2


class Calibration(BaseModel):
    format: int = FORMAT
    models: list[str]
    """SHA-256 of each model file."""
    method: str
    kind: Kind
    settings: dict[str, JsonValue]
    """Those of the run that it was fitted on. For `sc`, `samples` lists the one count that was fitted."""
    data: str
    n: int
    curve: Curve
    ece: float
    """Calibration error, cross-validated."""
    precision: float | None = None
    threshold: float | None = None
    """With 95% confidence, at least `precision` of answers at or above this raw confidence are right."""
    coverage: float | None = None
    """The share of the run's questions that reached the threshold."""

    def p_correct(self, confidence: float) -> float:
        return self.curve(confidence)


def find(models: Sequence[str], method: str, kind: Kind) -> Calibration | None:
    file = _path(models, method, kind)
    if not file.exists():
        return None
    try:
        return read_versioned(file, Calibration, FORMAT)
    except ValidationError:
        raise InputError(f"{file} is damaged; delete it or run `collab calibrate` again") from None


def store(calibration: Calibration) -> Path:
    file = _path(calibration.models, calibration.method, calibration.kind)
    write_json(file, calibration)
    return file


def _path(models: Sequence[str], method: str, kind: Kind) -> Path:
    key = hashlib.sha256(json.dumps(list(models)).encode()).hexdigest()[:16]
    return config_dir() / "calibrations" / f"{key}-{quote(method, safe='')}-{kind}.json"
