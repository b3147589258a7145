"""How far to trust an answer, and when to say "not sure" in its place."""

from dataclasses import dataclass

from collab_cli.errors import InputError
from collab_cli.methods.calibration import Calibration, find_calibration
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.notices import notify


@dataclass(frozen=True)
class Trust:
    """Each field is the flag of the same name."""

    min_confidence: float | None = None
    min_p_correct: float | None = None
    abstain: bool = False

    @property
    def needs_confidence(self) -> bool:
        return bool(self.min_confidence or self.min_p_correct or self.abstain)

    def check(self, method: Method, long: bool, typed: bool) -> None:
        if typed and (self.min_p_correct or self.abstain):
            raise InputError("Fields have no calibration; with --schema, use --min-confidence.")
        if long and self.needs_confidence:
            raise InputError("A long answer has no confidence to abstain by; drop --kind long.")
        limits = {"--min-confidence": self.min_confidence, "--min-p-correct": self.min_p_correct}
        for flag, least in limits.items():
            if not 0 <= (least or 0) <= 1:
                raise InputError(f"{flag}: give a number from 0 to 1.")
            if least and method.reading == "chain" and not typed:
                raise InputError(f"{flag}: one chain has no confidence; use --method sc.")

    def calibration(self, problem: Problem, method: Method) -> Calibration | None:
        """None unless the confidence is of the sort that was calibrated: 3 of 3 is not 20 of 20."""
        engine, question = problem.prompter.engine, problem.question
        kind, name, documents = question.kind, method.name, problem.corpus is not None
        hashes = ([file.sha256(first_part) for file in engine.files] for first_part in (False, True))
        stored = next(filter(None, (find_calibration(each, name, kind, documents) for each in hashes)), None)
        change = stored and stored.change(method.definition(problem.prompter, documents, question.labels))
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

    def judge(self, confidence: float | None, calibration: Calibration | None) -> tuple[float | None, bool]:
        """The chance of being right, if it is known, and whether the answer is sure enough to give."""
        p_correct = calibration.p_correct(confidence) if calibration and confidence is not None else None
        threshold = calibration.threshold if calibration and self.abstain else None
        least = max(self.min_confidence or 0, threshold or 0)
        return p_correct, (confidence or 0) >= least and (p_correct or 0) >= (self.min_p_correct or 0)
