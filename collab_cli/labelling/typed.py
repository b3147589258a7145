"""A schema's fields for each text, as `auto` fills them in."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collab_cli.data.question import Question
from collab_cli.engine.request import Task
from collab_cli.labelling.fields import Field, Finding, Findings, probe, state_of
from collab_cli.methods.fields import with_checks
from collab_cli.methods.method import FIELD_PROMPTS
from collab_cli.methods.problem import prepare
from collab_cli.methods.prompter import Prompter
from collab_cli.schemas.schema import Schema
from collab_cli.schemas.shape import name_of
from collab_cli.schemas.values import at


@dataclass(frozen=True)
class Typed:
    schema: Schema
    prefix: str = ""
    """Of each column's name."""
    instruction: str = ""

    @property
    def fields(self) -> Sequence[Field]:
        return [
            Field(self.prefix + name_of(place), shape, quoted=not (shape.item or shape).options)
            for place, shape in self.schema.shape.columns()
        ]

    def identity(self, prompter: Prompter) -> object:
        prompts = [prompter.prompts[name].sha256() for name in FIELD_PROMPTS]
        return [self.schema.json, self.instruction, *prompts]

    def find(self, prompter: Prompter, text: str) -> Task[Findings]:
        question = Question("", text, labels=True, instruction=self.instruction, schema=self.schema)
        trace = yield from with_checks(prepare(prompter, question, probe=probe(prompter.vocabulary.size)))
        value, findings = json.loads(trace.value or "null"), {}
        # A class of the user's may have validators of its own.
        self.schema.instance(trace.value or "null")
        for place, _ in self.schema.shape.columns():
            name = name_of(place)
            quotes = [
                one.quote
                for its, one in trace.fields.items()
                if f"{its}.".startswith(f"{name}.") or not place
            ]
            quote = "\n".join(dict.fromkeys(filter(None, quotes))) or None
            decision = trace.decisions.get(name)
            learnable = (
                (decision.probabilities.astype(np.float32), state_of(decision.probed))
                if decision
                else (None, None)
            )
            findings[self.prefix + name] = Finding(
                at(value, place), trace.fields[name].confidence, quote, *learnable
            )
        return findings
