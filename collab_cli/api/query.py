"""One question through one method: checking what was asked for, and making the Answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from collab_cli.answers import Kind
from collab_cli.answers.kinds import by_letter
from collab_cli.api.answer import NOT_SURE, Answer
from collab_cli.data.limits import MAX_CHOICES
from collab_cli.data.question import Question
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Task
from collab_cli.errors import InputError
from collab_cli.methods.auto import AUTO
from collab_cli.methods.auto.arithmetic import has_numeric_answer, is_arithmetic
from collab_cli.methods.calibration import Calibration, find_calibration
from collab_cli.methods.long_answer import asks_for_text, is_long, wants_long_answer
from collab_cli.methods.method import Method
from collab_cli.methods.plugins import Plugin
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Examples
from collab_cli.methods.registry import PRESETS, find_methods, reads_itself, run_method
from collab_cli.methods.self_collab import COLLAB
from collab_cli.methods.self_consistency import SC
from collab_cli.methods.settings import MAX_PARAPHRASES, Settings, make_settings
from collab_cli.methods.trace import Wording
from collab_cli.notices import notify
from collab_cli.usage import Usage

MAX_CHARACTERS = 200_000
_HISTORY = TypeAdapter(list[tuple[str, str]])


@dataclass(frozen=True)
class Query:
    """All but the question's text. It is checked before a model is loaded."""

    method: Method
    settings: Settings
    choices: tuple[str, ...]
    wordings: tuple[str, ...]
    kind: Literal["text", "number", "long"] | None
    min_confidence: float | None
    min_p_correct: float | None
    abstain: bool

    @classmethod
    def of(
        cls,
        plugins: Sequence[Plugin],
        method: str | Method | None = None,
        choices: Sequence[str] = (),
        wordings: Sequence[str] = (),
        kind: Literal["text", "number", "long"] | None = None,
        min_confidence: float | None = None,
        min_p_correct: float | None = None,
        abstain: bool = False,
        **flags: Any,
    ) -> "Query":
        if isinstance(choices, str) or isinstance(wordings, str):
            raise InputError("Give choices and wordings as lists.")
        own = {"paraphrases_from": "data", "paraphrases": MAX_PARAPHRASES} if wordings else {}
        if flags.get("system"):
            flags["system"] = checked(flags["system"], "The system message")
        settings = make_settings(**flags | own)
        if flags.get("samples") is None and len(settings.samples) > 1:
            settings = settings.model_copy(update={"samples": settings.samples[-1:]})
        if len(settings.samples) > 1:
            raise InputError("--samples: give one number.")
        [found] = find_methods([method or _implied(flags | own).name], settings, plugins)
        options = tuple(checked(choice, "An option") for choice in choices)
        others = tuple(checked(wording, "A wording") for wording in wordings)
        return cls(found, settings, options, others, kind, min_confidence, min_p_correct, abstain)

    def __post_init__(self) -> None:
        name = self.method.name
        if self.method.reading == "mean":
            raise InputError(f"--method {name} gives a mean score and no answer; use it in `collab eval`.")
        if self.wordings and "paraphrases" not in self.method.settings:
            raise InputError(f"-p gives wordings to fuse, which --method {name} does not do.")
        if len(self.wordings) > MAX_PARAPHRASES:
            raise InputError(f"-p: give at most {MAX_PARAPHRASES} wordings.")
        if len(self.choices) == 1 or len(self.choices) > MAX_CHOICES:
            raise InputError(f"--choice: give 2 to {MAX_CHOICES} options.")
        if self.kind and (self.choices or self.kind not in ("text", "number", "long")):
            raise InputError("--kind is text, number or long, and does not go with --choice.")
        if self.kind == "long" and not self.method.write:
            raise InputError(f"--method {name} gives only short answers; drop it or --kind long.")
        if self.kind == "long" and self._needs_confidence:
            raise InputError("A long answer has no confidence to abstain by; drop --kind long.")
        for flag, least in (
            ("--min-confidence", self.min_confidence),
            ("--min-p-correct", self.min_p_correct),
        ):
            if not 0 <= (least or 0) <= 1:
                raise InputError(f"{flag}: give a number from 0 to 1.")
            if least and self.method.reading == "chain":
                raise InputError(f"{flag}: one chain has no confidence; use --method sc.")

    @property
    def _needs_confidence(self) -> bool:
        return bool(self.min_confidence or self.min_p_correct or self.abstain)

    def question(self, text: str) -> Question:
        text = checked(text, "The question")
        guessed: Kind = "number" if not self.kind and has_numeric_answer(text) else "text"
        kind: Kind = "choice" if self.choices else "number" if self.kind == "number" else guessed
        return Question("", text, kind, choices=self.choices, paraphrases=self.wordings)

    def is_long(self, question: Question, history: Examples) -> bool:
        """Flags that only make sense for a short answer keep it short."""
        if (
            self.kind
            or self.choices
            or self.settings.preset
            or self._needs_confidence
            or not self.method.write
        ):
            return self.kind == "long"
        if self.settings.system:
            return True
        if is_arithmetic(question.question):
            return asks_for_text(question.question)
        return wants_long_answer(question.question) or bool(history and is_long(history[-1][1]))

    def answer(self, engine: Engine, problem: Problem) -> Task[Answer]:
        """Its `usage` is left for the caller, who has the job."""
        question = problem.question
        calibration = None if problem.long else self._calibration(engine, problem)
        if self.wordings and reads_itself(problem, self.method):
            notify("-p was not used: with documents, a short answer fuses passages and not wordings.")
        trace = yield from run_method(problem, self.method)
        found = predict(trace, question.kind, self.choices, self.settings.pool)
        confidence = found.confidence
        p_correct = calibration.p_correct(confidence) if calibration and confidence is not None else None
        threshold = calibration.threshold if calibration and self.abstain else None
        least = max(self.min_confidence or 0, threshold or 0)
        abstained = (
            found.abstained or (confidence or 0) < least or (p_correct or 0) < (self.min_p_correct or 0)
        )
        answer = NOT_SURE if abstained else found.prediction
        considered = [] if problem.long else [found.prediction, *trace.candidates]
        return Answer(
            **found.model_dump(exclude={"prediction", "abstained"}),
            question=question.question,
            kind="long" if problem.long else question.kind,
            answer=answer,
            choice=by_letter(self.choices).get(answer or ""),
            p_correct=p_correct,
            abstained=abstained,
            candidates=list(found.votes or dict.fromkeys(filter(None, considered))),
            method=self.method.name,
            route=trace.route,
            model=engine.name,
            device=engine.device,
            wordings=trace.wordings or [Wording(text=question.question, weight=1)],
            rejected=trace.rejected,
            outputs=trace.outputs,
            usage=Usage(),
        ).with_tokens(trace, engine.vocabulary)

    def _calibration(self, engine: Engine, problem: Problem) -> Calibration | None:
        """None unless the confidence is of the sort that was calibrated: 3 of 3 is not 20 of 20."""
        kind, name = problem.question.kind, self.method.name
        documents = problem.corpus is not None
        hashes = ([file.sha256(first_part) for file in engine.files] for first_part in (False, True))
        stored = next(filter(None, (find_calibration(each, name, kind, documents) for each in hashes)), None)
        change = stored.change(self.method.definition(problem.prompter, documents)) if stored else None
        if stored and problem.history:
            change = change or "no earlier turns of a conversation"
        reason = f"{name} has no calibration for {kind} questions on {engine.name}"
        if change:
            stored, reason = None, f"the calibration was made with {change}"
        if self.min_p_correct and not stored:
            raise InputError(f"--min-p-correct: {reason}; run `collab eval`, then `collab calibrate`.")
        if self.abstain and (not stored or stored.threshold is None):
            reason = "the calibration has no threshold" if stored else reason
            raise InputError(f"--abstain: {reason}; run `collab calibrate --precision` on a run.")
        if change:
            notify(f"No p_correct: {reason}.")
        return stored


def _implied(flags: dict[str, Any]) -> Method:
    if flags.get("paraphrases") is not None:
        return COLLAB
    if flags.get("preset"):
        return PRESETS[flags["preset"]][-1]
    return AUTO if flags.get("samples") is None else SC


def checked(text: str, what: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{what} is over the limit of {MAX_CHARACTERS:,} characters.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} is not UTF-8 text; save or type it as UTF-8.") from None
    if not (text := "\n".join(text.removeprefix("\ufeff").splitlines()).strip()):
        raise InputError(f"{what} is empty.")
    return text


def checked_history(history: Examples | None) -> Examples:
    try:
        return _HISTORY.validate_python(history or ())
    except ValidationError:
        raise InputError("Give history as a list of (question, answer), both of them texts.") from None
