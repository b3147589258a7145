"""One question through one method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from collab_cli.answers import Kind
from collab_cli.api.answer import NOT_SURE, Answer
from collab_cli.data.question import Question
from collab_cli.engine.engine import Engine
from collab_cli.errors import InputError
from collab_cli.evaluation.usage import Stopwatch
from collab_cli.methods import ASK_METHODS, calibration
from collab_cli.methods.arithmetic import has_numeric_answer
from collab_cli.methods.case import Case
from collab_cli.methods.registry import run_methods
from collab_cli.methods.settings import MAX_PARAPHRASES, Settings, make_settings
from collab_cli.methods.verdict import judge
from collab_cli.methods.work import Outcome, Wording

MAX_CHARACTERS = 200_000
_MAX_CHOICES = 26
_AFFECT_CONFIDENCE = {
    "auto": ("effort", "fusion"),
    "collab": ("fusion", "paraphrases_from", "paraphrases"),
    "sc": ("samples", "stop"),
}


@dataclass(frozen=True)
class Asking:
    """All but the question's text, checked before a model is loaded."""

    method: str
    settings: Settings
    choices: tuple[str, ...]
    wordings: tuple[str, ...]
    kind: Kind | None
    min_confidence: float | None

    @classmethod
    def of(
        cls,
        method: str | None,
        choices: Sequence[str],
        wordings: Sequence[str],
        kind: Kind | None,
        min_confidence: float | None,
        **flags: Any,
    ) -> "Asking":
        method = method or _implied_method(wordings, flags)
        if wordings:
            flags |= {"paraphrases_from": "data", "paraphrases": MAX_PARAPHRASES}
        settings = make_settings(**flags)
        if flags.get("samples") is None:
            settings = settings.model_copy(update={"samples": settings.samples[-1:]})
        if isinstance(choices, str) or isinstance(wordings, str):
            raise InputError("Give choices and wordings as lists.")
        options = tuple(_checked(choice, "An option") for choice in choices)
        others = tuple(_checked(wording, "A wording") for wording in wordings)
        return cls(method, settings, options, others, kind, min_confidence)

    def __post_init__(self) -> None:
        if self.method not in ASK_METHODS:
            raise InputError(f'--method: there is no "{self.method}"; choose from {", ".join(ASK_METHODS)}.')
        if self.wordings and self.method != "collab":
            raise InputError(f"-p gives wordings to fuse, which --method {self.method} does not do.")
        if len(self.wordings) > MAX_PARAPHRASES:
            raise InputError(f"-p: give at most {MAX_PARAPHRASES} wordings.")
        if len(self.choices) == 1 or len(self.choices) > _MAX_CHOICES:
            raise InputError(f"--choice: give 2 to {_MAX_CHOICES} options.")
        if self.kind and (self.choices or self.kind not in ("text", "number")):
            raise InputError("--kind is text or number, and does not go with --choice.")
        if len(self.settings.samples) > 1:
            raise InputError("--samples: give one number.")
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise InputError("--min-confidence: give a number from 0 to 1.")
        if self.min_confidence and self.method == "cot":
            raise InputError("--min-confidence: one chain has no confidence; use --method sc.")

    def question(self, text: str) -> Question:
        text = _checked(text, "The question")
        kind: Kind = (
            "choice" if self.choices else self.kind or ("number" if has_numeric_answer(text) else "text")
        )
        return Question("", text, kind, choices=self.choices, paraphrases=self.wordings)

    def answer(self, engine: Engine, case: Case, notify: Callable[[str], None]) -> tuple[Answer, Outcome]:
        hashes = [file.sha256() for file in engine.files]
        question, stopwatch = case.question, Stopwatch(engine)
        [outcomes] = engine.run([run_methods(case, [self.method])], store_prefixes=True)
        outcome, usage = outcomes[self.method], stopwatch.lap()
        work = outcome.work
        verdict = judge(
            self.method, outcome.route, work.outputs, question.kind, self.choices, self.settings.pool
        )
        abstained = (verdict.confidence or 0) < (self.min_confidence or 0)
        answer = Answer(
            question=question.question,
            answer=NOT_SURE if abstained else verdict.prediction,
            confidence=verdict.confidence,
            p_correct=self._p_correct(hashes, question.kind, verdict.confidence, notify),
            abstained=abstained,
            candidates=list(
                verdict.votes or dict.fromkeys(filter(None, [verdict.prediction, *work.candidates]))
            ),
            method=self.method,
            route=outcome.route,
            model=engine.name,
            device=engine.device,
            wordings=work.wordings or [Wording(text=question.question, weight=1)],
            rejected=work.rejected,
            votes=verdict.votes,
            tie=verdict.tie,
            unparsed=verdict.unparsed,
            truncated=verdict.truncated,
            forced=verdict.forced,
            outputs=work.outputs,
            usage=usage,
        )
        return answer, outcome

    def _p_correct(
        self, hashes: list[str], kind: Kind, confidence: float | None, notify: Callable[[str], None]
    ) -> float | None:
        """None unless the confidence is of the sort that was calibrated: 3 of 3 is not 20 of 20."""
        stored = calibration.find(hashes, self.method, kind)
        if stored is None or confidence is None:
            return None
        now = self.settings.model_dump(mode="json")
        relevant = ("think", "style", *_AFFECT_CONFIDENCE.get(self.method, ()))
        changed = [name.replace("_", "-") for name in relevant if stored.settings.get(name) != now[name]]
        if changed:
            notify(f"No p_correct: the calibration was made with another --{changed[0]}.")
        return None if changed else stored.p_correct(confidence)


def _implied_method(wordings: Sequence[str], flags: dict[str, Any]) -> str:
    if wordings or flags.get("paraphrases") is not None or flags.get("preset") == "self-collab":
        return "collab"
    return "sc" if flags.get("samples") is not None or flags.get("preset") else "auto"


def _checked(text: str, what: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{what} is over the limit of {MAX_CHARACTERS:,} characters.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} is not UTF-8 text; save or type it as UTF-8.") from None
    if not (text := "\n".join(text.removeprefix("\ufeff").splitlines()).strip()):
        raise InputError(f"{what} is empty.")
    return text
