"""The two files of a run folder: `run.json` is a Manifest, and each line of `records.jsonl` a Record."""

from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from collab_cli.answers import Kind
from collab_cli.methods.method import Definition
from collab_cli.methods.prediction import Prediction
from collab_cli.methods.trace import Reading, Rejection, Trace
from collab_cli.usage import Usage

FORMAT = 1

Experiment = Literal["eval", "quantity", "quality", "diversity", "combined"]
"""`combined` is the three studies in one run."""


class Source(BaseModel):
    """A model or a data set. Runs are compared by the hash, so a file may move or be renamed."""

    name: str
    sha256: str


class Manifest(BaseModel):
    format: int = FORMAT
    experiment: Experiment = "eval"
    models: list[Source]
    data: Source
    questions: int
    """How many questions the whole run has, over all its shards."""
    shard: tuple[int, int] = (1, 1)
    """(I, N), counted from 1: this folder has questions I, I + N, I + 2N, ... of the run."""
    methods: list[str]
    """The names in each record's results, such as `cot` and `sc@5`."""
    settings: dict[str, JsonValue]
    """Everything that can change an answer, under the flags' names with underscores."""
    prompts: dict[str, str]
    """The hash of each prompt file."""
    definitions: dict[str, Definition] = Field(default_factory=dict)
    versions: dict[str, str]
    device: str


class Result(Prediction):
    """One method's answer to one question."""

    work: str
    """A key of the record's `work`."""
    used: int
    """The method read this many of that work's outputs, from the first on."""
    correct: float | None
    """1 or 0; for `paraavg` the mean over wordings. Like the next two, None without a gold answer."""
    f1: float | None
    contains: float | None
    tokens: int
    """What the method would compute if run alone, fixed prefixes left out."""
    reading: Reading | None = None
    route: str | None = None
    """How `auto` answered."""


class Trial(BaseModel):
    """One question of a study. A wording is known by its place in `wordings`, where 0 is the original."""

    wordings: list[str]
    rejected: list[Rejection] = Field(default_factory=list)
    orders: list[list[int]] = Field(default_factory=list)
    """For quantity: orders in which paraphrases join the original."""
    sets: list[list[int]] = Field(default_factory=list)
    """For quality and diversity."""
    diversity: dict[str, list[float]] = Field(default_factory=dict)
    """Each measure's value for each of `sets`."""
    results: dict[str, Result] = Field(default_factory=dict)
    """Of each set that was decoded, under a name such as 0+3+4."""


class Record(BaseModel):
    id: str
    question: str
    kind: Kind
    answers: list[str]
    choices: list[str] = Field(default_factory=list)
    subject: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    work: dict[str, Trace] = Field(default_factory=dict)
    results: dict[str, Result] = Field(default_factory=dict)
    trial: Trial | None = None
    error: str | None = None
    """Why the question failed; it then has no results."""
    usage: Usage = Field(default_factory=Usage)
    """What the engine spent since the record before, so that a run's usage is the sum."""
