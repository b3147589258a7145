"""Stored calibrations, which turn a method's raw confidence into the chance of being right."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt

from collab_cli.answers import Kind
from collab_cli.methods.method import Definition
from collab_cli.methods.prediction import Share
from collab_cli.methods.prompts import bundled_prompts
from collab_cli.methods.settings import Settings
from collab_cli.paths import config_dir
from collab_cli.stored import read, write_json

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
    documents: bool = False
    """Whether it is for answers from documents, whose confidences mean something else."""
    settings: dict[str, JsonValue]
    """Those of the run that it was fitted on. For `sc`, `samples` lists the one count that was fitted."""
    revision: str = "1"
    prompts: dict[str, str] | None = None
    """The hash of each prompt file that the method used. One that is not listed was the bundled file."""
    data: str
    n: PositiveInt
    curve: Curve
    ece: Share
    """Calibration error, cross-validated."""
    precision: Share | None = None
    threshold: Share | None = None
    """With 95% confidence, at least `precision` of answers at or above this raw confidence are right."""
    coverage: Share | None = None
    """The share of the run's questions that reached the threshold."""

    def p_correct(self, confidence: float) -> float:
        return self.curve(confidence)

    def change(self, now: Definition) -> str | None:
        """What it was fitted with that `ask` does not have now, and that gives other confidences."""
        if self.documents != ("passages" in now.settings):
            return "documents" if self.documents else "no documents"
        if self.revision != now.revision:
            return f"another version of {self.method}"
        if self.settings.get("shots") is not None:
            return f"--shots {self.settings['shots']}, and ask shows the prompt files' examples"
        settings = Settings().model_dump(mode="json") | self.settings
        for name, value in now.settings.items():
            if name != "seed" and settings.get(name) != value:
                return f"another --{name.replace('_', '-')}"
        then = {name: file.sha256() for name, file in bundled_prompts().items()} | (self.prompts or {})
        return next(
            (f"another {name} prompt" for name in now.prompts if then.get(name) != now.prompts[name]), None
        )


def find_calibration(
    models: Sequence[str], method: str, kind: Kind, documents: bool = False
) -> Calibration | None:
    file = _path(models, method, kind, documents)
    remedy = "it is damaged, so delete it or run `collab calibrate` again"
    return read(file, Calibration, newest=FORMAT, remedy=remedy) if file.exists() else None


def store(calibration: Calibration) -> Path:
    file = _path(calibration.models, calibration.method, calibration.kind, calibration.documents)
    write_json(file, calibration)
    return file


def _path(models: Sequence[str], method: str, kind: Kind, documents: bool) -> Path:
    key = hashlib.sha256(json.dumps(list(models)).encode()).hexdigest()[:16]
    name = f"{key}-{quote(method, safe='')}-{kind}{'-documents' * documents}.json"
    return config_dir() / "calibrations" / name
