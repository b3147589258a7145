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
from collab_cli.methods import calibration
from collab_cli.methods.arithmetic import is_arithmetic
from collab_cli.methods.case import Case
from collab_cli.methods.registry import run_methods
from collab_cli.methods.settings import MAX_PARAPHRASES, Settings, make_settings
from collab_cli.methods.verdict import judge
from collab_cli.methods.work import Outcome, Wording

METHODS = ("auto", "origin", "collab", "direct", "cot", "sc")
MAX_CHARACTERS = 200_000
_MAX_CHOICES = 26
_AFFECT_CONFIDENCE = ("think", "fusion", "effort")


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
        """Wordings or a number of them imply `collab`, and a number of samples `sc`."""
        fuses = bool(wordings) or flags.get("paraphrases") is not None
        method = method or ("collab" if fuses else "sc" if flags.get("samples") is not None else "auto")
        if wordings:
            flags |= {"paraphrases_from": "data", "paraphrases": MAX_PARAPHRASES}
        settings = make_settings(**flags)
        checks = {
            f'--method: there is no "{method}"; choose from {", ".join(METHODS)}.': method not in METHODS,
            f"-p gives wordings to fuse, which --method {method} does not do.": wordings
            and method != "collab",
            f"-p: give at most {MAX_PARAPHRASES} wordings.": len(wordings) > MAX_PARAPHRASES,
            f"--choice: give 2 to {_MAX_CHOICES} options.": len(choices) == 1 or len(choices) > _MAX_CHOICES,
            "Give choices and wordings as lists.": isinstance(choices, str) or isinstance(wordings, str),
            "--kind is text or number, and does not go with --choice.": kind
            and (choices or kind not in ("text", "number")),
            "--samples: give one number.": len(settings.samples) > 1,
            "--min-confidence: give a number from 0 to 1.": not 0 <= (min_confidence or 0) <= 1,
            "--min-confidence: one chain has no confidence; use --method sc.": min_confidence
            and method == "cot",
        }
        for message in filter(checks.get, checks):
            raise InputError(message)
        options = tuple(_checked(choice, "An option") for choice in choices)
        return cls(
            method, settings, options, tuple(_checked(w, "A wording") for w in wordings), kind, min_confidence
        )

    def question(self, text: str) -> Question:
        text = _checked(text, "The question")
        kind: Kind = "choice" if self.choices else self.kind or ("number" if is_arithmetic(text) else "text")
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
        changed = [name for name in _AFFECT_CONFIDENCE if stored.settings.get(name) != now[name]]
        if self.method == "sc" and stored.settings.get("samples") != now["samples"]:
            changed.append("samples")
        if changed:
            notify(f"No p_correct: the calibration was made with another --{changed[0]}.")
        return None if changed else stored.p_correct(confidence)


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
