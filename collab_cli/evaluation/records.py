"""The two files of a run folder: `run.json` is a Manifest, and each line of `records.jsonl` a Record."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, JsonValue, field_validator, model_validator

from collab_cli.answers import Kind
from collab_cli.evaluation.studies.design import ORIGINAL, grown, set_name
from collab_cli.methods.method import Definition
from collab_cli.methods.prediction import Prediction
from collab_cli.methods.trace import Reading, Rejection, Trace
from collab_cli.usage import Usage

FORMAT = 2
MOST_SHARDS = 999_999
_MOST = 10**12

Experiment = Literal["eval", "quantity", "quality", "diversity", "combined"]
"""`combined` is the three studies in one run."""
Count = Annotated[int, Field(ge=0, le=_MOST)]
Mark = Annotated[float, Field(ge=0, le=1)]


class Fingerprint(BaseModel):
    """A model or a data set. Runs are compared by the hash, so a file may move or be renamed."""

    name: str
    sha256: str


def checked_shard(shard: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= shard[0] <= shard[1] <= MOST_SHARDS:
        raise ValueError(f"it must be I of N, with I from 1 to N and N at most {MOST_SHARDS:,}")
    return shard


class Manifest(BaseModel):
    format: int = Field(default=FORMAT, ge=FORMAT)
    experiment: Experiment = "eval"
    models: list[Fingerprint] = Field(min_length=1)
    data: Fingerprint
    questions: Count
    """How many questions the whole run has, over all its shards."""
    shard: tuple[int, int] = (1, 1)
    """(I, N), counted from 1: this folder has questions I, I + N, I + 2N, ... of the run."""
    methods: list[str] = Field(min_length=1)
    """The names in each record's results, such as `cot` and `sc@5`."""
    definitions: dict[str, Definition]
    """Of each method. With the model, the data and the scope, they say which run this is."""
    settings: dict[str, JsonValue]
    """The scope and every other flag, under the flags' names with underscores."""
    prompts: dict[str, str]
    """The hash of each prompt file."""
    versions: dict[str, str]
    device: str

    _shard = field_validator("shard")(checked_shard)

    @model_validator(mode="after")
    def _defined(self) -> Self:
        if sorted(self.methods) != sorted(self.definitions):
            raise ValueError('"methods" must name each of the "definitions" once')
        return self

    def samples(self, method: str) -> int | None:
        """How many chains the method draws, if that is the same for every question."""
        match self.definitions[method]:
            case Definition(reading="chain"):
                return 1
            case Definition(reading="vote", settings={"samples": [int(count)]}):
                return count
        return None


class FieldMark(BaseModel):
    """One field of a typed answer, against its gold."""

    correct: Mark
    confidence: Mark | None
    invented: Mark | None
    """Whether it was given a value. None unless the gold is empty."""


class Result(Prediction):
    """One method's answer to one question."""

    work: str
    """A key of the record's `work`."""
    used: Count
    """The method read this many of that work's outputs, from the first on."""
    correct: Mark | None
    """1 or 0; for `paraavg` the mean over wordings. Like the next two, None without a gold answer."""
    f1: Mark | None
    contains: Mark | None
    tokens: Count
    """What the method would compute if run alone, fixed prefixes left out."""
    reading: Reading
    route: str | None = None
    """How `auto` answered."""
    retrieved: bool | None = None
    """Whether the passages that it read had the answer. None where that cannot be told."""
    supported: bool | None = None
    """For a right answer from documents, whether its first quote holds a gold answer."""
    fields: dict[str, FieldMark] = Field(default_factory=dict, exclude_if=lambda fields: not fields)
    """With a schema, each field that has a gold. `correct` is then their mean."""


class Trial(BaseModel):
    """One question of a study. A wording is known by its place in `wordings`, where 0 is the original."""

    wordings: list[str]
    rejected: list[Rejection] = Field(default_factory=list)
    orders: list[list[int]] = Field(default_factory=list)
    """For quantity: orders in which paraphrases join the original."""
    sets: list[Annotated[list[int], Field(min_length=1)]] = Field(default_factory=list)
    """For quality and diversity."""
    diversity: dict[str, list[FiniteFloat]] = Field(default_factory=dict)
    """Each measure's value for each of `sets`."""
    results: dict[str, Result] = Field(default_factory=dict)
    """Of each set that was decoded, under a name such as 0+3+4."""

    def to_decode(self) -> dict[str, list[int]]:
        """Each set whose answer the figures need, by name."""
        wanted = [
            [ORIGINAL],
            *([place] for members in self.sets for place in members),
            *self.sets,
            *(grown(order, added) for order in self.orders for added in range(1, len(order) + 1)),
        ]
        return {set_name(members): sorted(members) for members in wanted}

    def check(self) -> None:
        for name, members in self.to_decode().items():
            if members[0] < 0 or members[-1] >= len(self.wordings):
                raise ValueError(f"trial: the set {name} names a wording that is not there")
            if name not in self.results:
                raise ValueError(f"trial: the set {name} has no result")
        if len({len(order) for order in self.orders}) > 1:
            raise ValueError("trial: the orders must be of one length")
        if any(len(values) != len(self.sets) for values in self.diversity.values()):
            raise ValueError("trial: each measure of diversity must have one value for each set")


class Record(BaseModel):
    id: str
    question: str
    kind: Kind
    answers: list[str]
    choices: list[str] = Field(default_factory=list)
    subject: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    typed: bool = Field(default=False, exclude_if=lambda typed: not typed)
    """Whether it was asked with a schema. Its one answer is then JSON: each field's gold, by its name."""
    open_book: bool = False
    """Whether the question was answered from documents."""
    gold_titles: list[str] = Field(default_factory=list)
    work: dict[str, Trace] = Field(default_factory=dict)
    results: dict[str, Result] = Field(default_factory=dict)
    trial: Trial | None = None
    errors: dict[str, str] = Field(default_factory=dict)
    """Why each method that failed did so."""
    error: str | None = None
    """Why the question has no result at all."""
    usage: Usage = Field(default_factory=Usage)
    """What the engine spent on this question, so that a run's usage is the sum."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for name, result in [*self.results.items(), *(self.trial.results.items() if self.trial else ())]:
            self._check(name, result)
        if max(vars(self.usage).values()) > _MOST:
            raise ValueError(f"usage: a figure is above {_MOST:,}")
        if self.trial:
            self.trial.check()
        return self

    def _check(self, name: str, result: Result) -> None:
        if result.work not in self.work:
            raise ValueError(f'{name} reads the work "{result.work:.40}", which the record lacks')
        trace = self.work[result.work]
        fewest, outputs = 0 if trace.abstained else 1, len(trace.outputs)
        if not fewest <= result.used <= outputs:
            raise ValueError(f"{name} used {result.used} outputs, and its work has {outputs}")
        if max(result.unparsed, result.truncated, result.forced, result.thoughts_cut) > result.used:
            raise ValueError(f"{name} counts more outputs than the {result.used} that it used")
        if result.reading != "mean" and not self.typed and result.correct not in (None, 0, 1):
            raise ValueError(f'"correct" is {result.correct} for {name}; it should be 0 or 1')

    def failures(self, methods: Iterable[str]) -> dict[str, str]:
        """The error of each of `methods` that failed. A bare `error` stands for all of them."""
        errors = self.errors or ({} if self.error is None else dict.fromkeys(methods, self.error))
        return {name: error for name, error in errors.items() if name not in self.results}
