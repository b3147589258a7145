"""Decisions about a draft: which option a closed field has, and whether the text gives any other's value."""

import json
import re
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.llama import Tokens
from collab_cli.methods.decide import LANES, Decision, Outcome, lane_prompt, weigh, while_in_doubt
from collab_cli.methods.fields.draft import Draft
from collab_cli.methods.fields.filled import Filled
from collab_cli.methods.fields.prompts import Sheet, check_question
from collab_cli.methods.fields.quotes import stands_in
from collab_cli.methods.route import excerpt
from collab_cli.schemas.shape import Place, name_of
from collab_cli.schemas.values import at, places, replaced

_YES_OR_NO = ("yes", "no")
_GAP = re.compile(r"[,;:]? ")
_EVEN = 0.5
_DISPUTED = 0.5
"""Where the draft is overruled, one of two readings agrees with the result."""
_LONGEST_COPY = 48
"""In tokens."""


def checked(sheet: Sheet, draft: Draft, probe: Tokens) -> Task[tuple[Filled, list[Completion]]]:
    check = _Check(sheet, Filled(draft.value, dict(draft.sureness)))
    # A decision does not see a thought, and must not overrule one.
    for place in () if draft.completion.thought else places(draft.value):
        shape, value = sheet.schema.shape.at(place), at(draft.value, place)
        if shape.options:
            if len(shape.choices) > 1 and place in draft.starts:
                yield from check.closed(place, draft.starts[place], probe)
        elif sheet.prompter.settings.effort != "low" and not isinstance(value, list | dict):
            yield from (
                check.open(place, draft.starts[place]) if place in draft.starts else check.listed(place)
            )
    return check.filled, check.completions


@dataclass
class _Check:
    sheet: Sheet
    filled: Filled
    completions: list[Completion] = field(default_factory=list)

    def closed(self, place: Place, written: str, probe: Tokens) -> Task[None]:
        """A decision at the place of the field's value, after what was `written` before it."""
        sheet, choices = self.sheet, self.sheet.schema.shape.at(place).choices
        # A text is left open, as the model closes it in several ways.
        answers = tuple(json.dumps(one, ensure_ascii=False).removesuffix('"') for one in choices)
        lead = sheet.lead_for(written)

        def run(lane: int) -> Task[Outcome]:
            return weigh(sheet.prompter.template, [sheet.prompt(lane, lead)], answers, () if lane else probe)

        outcome = yield from while_in_doubt(run, LANES[sheet.prompter.settings.effort])
        self.completions += outcome.completions
        if self._set(place, choices[outcome.best], outcome.confidence):
            self.filled.decisions[place] = outcome

    def open(self, place: Place, written: str) -> Task[None]:
        """The draft's value if it holds up, else a second reading if that does, else null."""
        value, sureness, support = at(self.filled.value, place), self.filled.confidence[place], 0.0
        if value is not None:
            value, whole = yield from self._trimmed(place, value)
            support = yield from self._support(place, value, written)
            self._set(place, value, sureness * whole * support)
        if support <= _EVEN or not stands_in(value, self.sheet.text):
            copy = yield from self._copy(place)
            if copy and copy.text != value:
                second = yield from self._support(place, copy.text)
                if second > _EVEN and self._set(place, copy.text, second * copy.probability * _DISPUTED):
                    return
                support = max(support, min(second, _EVEN))
        if support <= _EVEN:
            self._set(place, None, (1 - support) * (sureness if value is None else _DISPUTED))

    def listed(self, place: Place) -> Task[None]:
        """Within a list a field has many values, so only one that the text lacks is questioned."""
        value = at(self.filled.value, place)
        if value is not None and not stands_in(value, self.sheet.text):
            support = yield from self._support(place, value)
            self.filled.confidence[place] *= support
            if support <= _EVEN:
                self._set(place, None, (1 - support) * _DISPUTED)

    def _support(self, place: Place, value: Any, written: str = "") -> Task[float]:
        """That the text gives this value. The model is asked, and a value in the text gets a second view.

        Words are judged without the text. A number cannot be, so it is weighed against null in the draft.
        """
        sheet = self.sheet
        views = [(sheet.prompt(0, check_question(_name(place), value)), _YES_OR_NO)]
        if stands_in(value, sheet.text):
            if isinstance(value, str):
                views.append((self._alone("fields-kind", place, value), _YES_OR_NO))
            else:
                views.append((sheet.prompt(0, sheet.lead_for(written)), (json.dumps(value), "null")))
        shares = []
        for prompt, answers in views:
            shares.append((yield from self._weigh(prompt, answers)).probabilities[0])
        return fmean(shares)

    def _trimmed(self, place: Place, value: Any) -> Task[tuple[Any, float]]:
        """The words of a copy that belong to the field, and how surely it ends there."""
        is_copy = isinstance(value, str) and excerpt(value) == value and stands_in(value, self.sheet.text)
        beginnings = [value[: gap.start()] for gap in _GAP.finditer(value)] if is_copy else []
        cuts = [
            one
            for one in beginnings
            if one and self.sheet.schema.allows(replaced(self.filled.value, place, one))
        ]
        if not cuts:
            return value, 1.0
        outcome = yield from self._weigh(self._alone("fields-trim", place, value), (value, *cuts))
        return (value, *cuts)[outcome.best], outcome.confidence * (_DISPUTED if outcome.best else 1)

    def _alone(self, file: str, place: Place, value: str) -> Prompt:
        """About a field and its value, without the text."""
        about = ": ".join(filter(None, [_name(place), self.sheet.schema.shape.at(place).description]))
        asked = f"Field: {excerpt(about)}\nValue: {excerpt(value)}"
        return lane_prompt(self.sheet.prompter, Decision(_YES_OR_NO, prompt=file), asked, 0)

    def _weigh(self, prompt: Prompt, answers: tuple[str, ...]) -> Task[Outcome]:
        outcome = yield from weigh(self.sheet.prompter.template, [prompt], answers)
        self.completions += outcome.completions
        return outcome

    def _copy(self, place: Place) -> Task[Completion | None]:
        """What the model copies from the text if this field comes first and may not be null.

        In a draft, words go to the first field that they loosely fit, and the right one then stays empty.
        """
        sheet = self.sheet
        if "string" not in sheet.schema.shape.at(place).types:
            return None
        keys = "".join(f"{{{json.dumps(key, ensure_ascii=False)}: " for key in place)
        folded = sheet.text.casefold()
        request = Request(
            [sheet.prompt(0, f'{sheet.file.lead} {keys}"')],
            _LONGEST_COPY,
            stop=('"',),
            check=lambda text: text.casefold() in folded,
        )
        [[copy]] = yield [request]
        self.completions.append(copy)
        return copy if copy.finish == "stop" and stands_in(copy.text, sheet.text) else None

    def _set(self, place: Place, value: Any, confidence: float) -> bool:
        """Unless the schema forbids it."""
        changed = replaced(self.filled.value, place, value)
        if is_allowed := self.sheet.schema.allows(changed):
            self.filled.value, self.filled.confidence[place] = changed, confidence
        return is_allowed


def _name(place: Place) -> str:
    return name_of(tuple(step for step in place if isinstance(step, str)))
