"""What a method is. No other code tells methods apart by their names."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, JsonValue

from collab_cli.engine.request import Task
from collab_cli.errors import InputError
from collab_cli.methods.settings import PENALTIES, SHAPES, Settings
from collab_cli.methods.trace import Reading, Trace

# Stored runs hold definitions, and must open without llama.cpp.
if TYPE_CHECKING:
    from collab_cli.methods.problem import Problem
    from collab_cli.methods.prompter import Prompter

SETTINGS = ("seed", "style", "system", "think", "think_tokens", "max_tokens", *SHAPES, *PENALTIES)
"""The settings behind any answer."""
PROMPTS = ("answer", "cloze", "choice")
"""The prompt files behind a short answer."""
FIELD_PROMPTS = ("fields", "fields-kind", "fields-own", "fields-trim")
"""And those behind fields that are taken from a text."""
_THINKING_REVISION = "+think2"
"""How a thought is prompted and cut is common to all methods, and has a revision of its own."""
_LABELS_REVISION = "+labels1"
"""The same goes for how a set of labels is put to the model."""
_FIELDS_REVISION = "+fields1"
"""And for a schema."""
_READING_REVISION = "+read6"
"""And for how documents are read."""
_READING_PROMPTS = (
    "read",
    "read-check",
    "read-long",
    "read-route",
    "read-fact",
    "read-judge",
    "read-own",
    "read-count",
    "read-yesno",
    "read-settle",
    "read-name",
    "read-choice",
    "read-reply",
    "read-explain",
    "read-support",
)


class Definition(BaseModel):
    """All that decides a method's answers, apart from the model and the examples. Runs store it."""

    family: str
    """The method's name without a sample count: `sc` for `sc@5`."""
    revision: str
    reading: Reading
    baselines: list[str]
    settings: dict[str, JsonValue]
    prompts: dict[str, str]
    """The hash of each prompt file."""


@dataclass(frozen=True)
class Method:
    name: str
    run: Callable[["Problem"], Task[Trace]]
    """A generator: it yields lists of requests, is sent their completions, and returns a trace."""
    reading: Reading = "answer"
    baselines: tuple[str, ...] = ("origin",)
    """Reports compare it with the first of these that the run has."""
    settings: tuple[str, ...] = ()
    """The settings that it uses, beyond those behind any answer."""
    prompts: tuple[str, ...] = PROMPTS
    revision: str = "1"
    """It changes when the answers do, so that a run never mixes old and new ones."""
    full_replies: Literal["never", "by request", "always"] = "never"
    """When it writes a long answer, unless the user says what form the answer takes."""
    reads: bool = False
    """Whether it has its own way to a short answer from documents. If not, passages precede the question."""
    quotes_steps: bool = False
    """Whether it answers a question of how or why in the documents' own words."""
    decides_labels: bool = False
    """Whether a set of labels is put to the model as a decision."""
    finds_own_form: bool = False
    """Whether choosing the answer's form is part of it. `eval` tells other methods the gold's kind."""
    overrides: dict[str, JsonValue] = field(default_factory=dict, hash=False)
    """Settings of its own, such as the 5 samples of `sc@5`."""
    weighs_chains: bool = False
    """Whether it needs the probabilities of the chains that it shares with other methods."""
    fills: Callable[["Problem"], Task[Trace]] | None = None
    """Its way to fill in a schema. Without one, `run` is used, and its short answers keep to the grammar."""
    variant: Callable[[Settings], str] = lambda settings: ""
    """What is added to the revision, for a way of answering that only some settings bring in."""

    @property
    def family(self) -> str:
        return self.name.partition("@")[0]

    @property
    def votes(self) -> bool:
        return self.reading == "vote" or bool({"samples", "pool"} & set(self.settings))

    def reads_itself(self, problem: "Problem") -> bool:
        if problem.corpus is None or problem.question.choices:
            return False
        if problem.long:
            return self.quotes_steps and problem.purpose == "steps" and not problem.piped
        return self.reads

    def check_can_answer(self, wordings: bool, long: bool) -> None:
        if self.reading == "mean":
            raise InputError(
                f"--method {self.name} gives a mean score and no answer; use it in `collab eval`."
            )
        if wordings and "paraphrases" not in self.settings:
            raise InputError(f"-p gives wordings to fuse, which --method {self.name} does not do.")
        if long and self.full_replies == "never":
            raise InputError(f"--method {self.name} gives only short answers; drop it or --kind long.")

    def definition(
        self, prompter: "Prompter", documents: bool = False, labels: bool = False, typed: bool = False
    ) -> Definition:
        labels = labels and self.decides_labels and not typed
        values = prompter.setting_values() | self.overrides
        settings = (*SETTINGS, *self.settings, *(["passages"] if documents else ()))
        prompts = (*self.prompts, *(_READING_PROMPTS if documents else ()), *["label"] * labels)
        prompts += FIELD_PROMPTS * typed
        common = (
            _THINKING_REVISION * prompter.settings.think
            + _LABELS_REVISION * labels
            + _FIELDS_REVISION * typed
        )
        return Definition(
            family=self.family,
            revision=self.revision + self.variant(prompter.settings) + common + _READING_REVISION * documents,
            reading=self.reading,
            baselines=list(self.baselines),
            settings={name: values[name] for name in settings},
            prompts={name: prompter.prompts[name].sha256() for name in prompts},
        )
