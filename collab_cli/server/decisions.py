"""`POST /v1/systemone`: typed questions about one text, in the shape that Ollama gives them."""

import json
import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from collab_cli.data.limits import MAX_CHOICES
from collab_cli.engine.request import Task
from collab_cli.methods.decide import Decision, Outcome, decide
from collab_cli.methods.prompter import Prompter
from collab_cli.server.fields import Fields
from collab_cli.server.replies import Json
from collab_cli.server.schema import Body
from collab_cli.server.worker import Finished

_MAX_QUESTIONS, _MAX_LEVELS = 64, 10
_PROMPT = "decide"
"""It puts the text first, so each question finds that in the cache."""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _as_text(content: object) -> object:
    return json.dumps(content, ensure_ascii=False) if isinstance(content, dict | list) else content


_Text = Annotated[str, AfterValidator(_not_blank)]
_Content = Annotated[_Text, BeforeValidator(_as_text)]


class _Choice(Fields):
    type: Literal["choice"]
    instructions: _Content
    criteria: dict[_Text, _Content | Literal[""] | None] = Field(min_length=2, max_length=MAX_CHOICES)

    def decision(self) -> Decision:
        meanings = tuple(meaning or "" for meaning in self.criteria.values())
        return Decision(tuple(self.criteria), self.instructions, meanings, _PROMPT)

    def answer(self, outcome: Outcome) -> Json:
        names = list(self.criteria)
        return {"choice": names[outcome.best]} | _distribution(names, outcome)


class _Noul(Fields):
    """A question whose answer is yes or no."""

    type: Literal["noul"]
    instructions: _Content
    criteria: dict[Literal["true", "false"], str | None] = Field(default_factory=dict)

    def decision(self) -> Decision:
        meanings = self.criteria.get("true") or "", self.criteria.get("false") or ""
        return Decision(("yes", "no"), self.instructions, meanings, _PROMPT)

    def answer(self, outcome: Outcome) -> Json:
        return {"noul": float(outcome.probabilities[0])}


class _Score(Fields):
    type: Literal["score"]
    instructions: _Content
    criteria: list[_Content] = Field(min_length=2, max_length=_MAX_LEVELS)

    def decision(self) -> Decision:
        return Decision(tuple(self.criteria), self.instructions, prompt=_PROMPT)

    def answer(self, outcome: Outcome) -> Json:
        levels = range(len(self.criteria))
        names = list(map(str, levels))
        legend = dict(zip(names, self.criteria, strict=True))
        score = float(np.dot(levels, outcome.probabilities))
        return {"score": score, "legend": legend} | _distribution(names, outcome)


def _distribution(names: list[str], outcome: Outcome) -> Json:
    """This API's confidence is 0 where all options are level, and 1 where one has it all."""
    shares = outcome.probabilities.tolist()
    entropy = -sum(share * math.log(share) for share in shares if share > 0)
    confidence = float(np.clip(1 - entropy / math.log(len(shares)), 0, 1))
    return {"probabilities": dict(zip(names, shares, strict=True)), "confidence": confidence}


_Question = Annotated[_Choice | _Noul | _Score, Field(discriminator="type")]


class DecisionBody(Body):
    text_field = "state"

    state: _Content
    questions: dict[_Text, _Question] = Field(min_length=1, max_length=_MAX_QUESTIONS)

    def characters(self) -> int:
        """Of the longest prompt, about."""
        return len(self.state) + max(len(question.model_dump_json()) for question in self.questions.values())

    def decide(self, prompter: Prompter) -> Task[list[Outcome]]:
        outcomes = []
        for question in self.questions.values():
            decision = replace(question.decision(), system=prompter.settings.system)
            outcomes.append((yield from decide(prompter, decision, self.state)))
        return outcomes

    def reply(self, finished: Finished) -> Json:
        outcomes: list[Outcome] = finished.result
        answers = {
            name: {"type": question.type} | question.answer(outcome)
            for (name, question), outcome in zip(self.questions.items(), outcomes, strict=True)
        }
        scored = sum(len(outcome.completions) for outcome in outcomes)
        usage = {"input_tokens": finished.prefilled, "output_tokens": scored}
        return {"model": self.model, "answers": answers, "usage": usage}
