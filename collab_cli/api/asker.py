"""What `ask` and `serve` were told to do with a question, checked before a model is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from collab_cli.answers.kinds import by_letter
from collab_cli.api.answer import NOT_SURE, Answer
from collab_cli.api.trust import Trust
from collab_cli.data.question import Question
from collab_cli.engine.request import Task
from collab_cli.errors import InputError
from collab_cli.methods.method import Method
from collab_cli.methods.plugins import Plugin
from collab_cli.methods.prediction import option_probabilities, predict
from collab_cli.methods.problem import Form, Problem, prepare
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.reading.evidence import nearest
from collab_cli.methods.registry import find_methods, implied_method, route, run_routed
from collab_cli.methods.settings import MAX_PARAPHRASES, Settings, make_settings
from collab_cli.methods.trace import Wording
from collab_cli.methods.typed import FilePath, checked, typed_question
from collab_cli.notices import notify
from collab_cli.usage import Usage


@dataclass(frozen=True)
class Asker:
    method: Method
    settings: Settings
    blank: Question
    """All of the question but its text."""
    forms: tuple[Form, ...] | None
    """The forms that the flags allow the answer to take. None allows any."""
    trust: Trust

    @classmethod
    def of(
        cls,
        plugins: Sequence[Plugin],
        method: str | Method | None = None,
        choices: Sequence[str] = (),
        choices_from: FilePath | None = None,
        instruction: str | None = None,
        wordings: Sequence[str] = (),
        kind: Form | None = None,
        min_confidence: float | None = None,
        min_p_correct: float | None = None,
        abstain: bool = False,
        schema: Any = None,
        **flags: Any,
    ) -> "Asker":
        blank = typed_question(choices, choices_from, instruction, wordings, schema)
        if wordings:
            flags |= {"paraphrases_from": "data", "paraphrases": MAX_PARAPHRASES}
        if flags.get("system"):
            flags["system"] = checked(flags["system"], "The system message")
        settings = make_settings(**flags).with_one_sample_count(chosen=flags.get("samples") is not None)
        [found] = find_methods([method or implied_method(flags)], settings, plugins)
        if kind and (blank.choices or blank.schema or kind not in ("text", "number", "long")):
            raise InputError("--kind is text, number or long, and does not go with --choice or --schema.")
        found.check_can_answer(wordings=bool(wordings), long=kind == "long")
        trust = Trust(min_confidence, min_p_correct, abstain)
        trust.check(found, long=kind == "long", typed=blank.schema is not None)
        forms: tuple[Form, ...] | None = ("text", "number") if trust.needs_confidence else None
        return cls(found, settings, blank, (kind,) if kind else forms, trust)

    def question(self, text: str) -> Question:
        return replace(self.blank, question=checked(text, "The question"))

    def problem(self, prompter: Prompter, question: Question, **surroundings: Any) -> Problem:
        return prepare(prompter, question, self.forms, **surroundings)

    def answer(self, problem: Problem) -> Task[Answer]:
        """Its `usage` is left for the caller, who has the job."""
        problem, _ = yield from route(problem, self.method)
        question, engine = problem.question, problem.prompter.engine
        calibration = (
            None if problem.long or question.schema else self.trust.calibration(problem, self.method)
        )
        if question.paraphrases and not question.schema and self.method.reads_itself(problem):
            notify("-p was not used: with documents, a short answer fuses passages and not wordings.")
        trace = yield from run_routed(problem, self.method)
        found = predict(trace, question.kind, question.choices, self.settings.pool)
        is_long = problem.long or trace.reading == "whole"
        p_correct, trusted = self.trust.judge(found.confidence, calibration)
        abstained = found.abstained or not trusted
        answer = NOT_SURE if abstained else found.prediction
        considered = [] if is_long or question.schema else [found.prediction, *trace.candidates]
        return Answer(
            **found.model_dump(exclude={"prediction", "abstained"}),
            question=question.question,
            kind="long" if is_long else "typed" if question.schema else question.kind,
            value=None if abstained or not question.schema else question.schema.instance(answer or "null"),
            fields=trace.fields,
            answer=answer,
            choice=by_letter(question.choices).get(answer or ""),
            probabilities=option_probabilities(trace, found, question.choices),
            p_correct=p_correct,
            abstained=abstained,
            sentences=trace.sentences,
            nearest=nearest(problem.sought, trace.passages) if abstained else [],
            partial=trace.partial,
            candidates=list(found.votes or dict.fromkeys(filter(None, considered))),
            method=self.method.name,
            route=trace.route,
            model=engine.name,
            device=engine.device,
            wordings=trace.wordings or [Wording(text=question.question, weight=1)],
            rejected=trace.rejected,
            outputs=trace.outputs,
            usage=Usage(),
        ).with_work(trace, question, engine.vocabulary)
