"""Decisions about a draft: which option a closed field has, and whether the text gives any other's value."""

import json
import re
from collections.abc import Sequence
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
from collab_cli.schemas.values import at, normal_form, places, replaced

_YES_OR_NO = ("yes", "no")
_GAP = re.compile(r"[,;:]? ")
_EVEN = 0.5
_DISPUTED = 0.5
"""Where the draft is overruled, one of two readings agrees with the result."""
_LONGEST_COPY, _LONGEST_WRITTEN = 48, 200
"""In tokens."""


def checked(sheet: Sheet, draft: Draft, probe: Tokens) -> Task[tuple[Filled, list[Completion]]]:
    check = _Check(sheet, draft, Filled(draft.value, dict(draft.sureness)))
    # A decision does not see a thought, and must not overrule one.
    for place in () if draft.completion.thought else places(draft.value):
        shape, value = sheet.schema.shape.at(place), at(draft.value, place)
        if shape.options:
            if len(shape.choices) > 1 and place in draft.starts:
                yield from check.closed(place, draft.starts[place], probe)
        elif sheet.prompter.settings.effort == "low" or isinstance(value, dict):
            continue
        elif isinstance(value, list):
            if shape.item and shape.item.options and place in draft.starts:
                yield from check.labels(place, draft.starts[place], shape.item.options)
        elif place not in draft.starts:
            yield from check.listed(place)
        elif (yield from check.is_written(place)):
            yield from check.in_own_words(place, draft.starts[place])
        else:
            yield from check.open(place, draft.starts[place])
    return check.filled, check.completions


@dataclass
class _Check:
    sheet: Sheet
    draft: Draft
    filled: Filled
    completions: list[Completion] = field(default_factory=list)

    def closed(self, place: Place, written: str, probe: Tokens) -> Task[None]:
        choices = self.sheet.schema.shape.at(place).choices
        outcome = yield from self._decide(written, [_left_open(one) for one in choices], probe)
        if self._set(place, choices[outcome.best], outcome.confidence):
            self.filled.decisions[place] = outcome

    def labels(self, place: Place, written: str, options: Sequence[Any]) -> Task[None]:
        """A list of options grows by decisions, each between its end and the options that it lacks."""
        chosen: list[Any] = []
        steps = []
        while left := [one for one in options if one not in chosen]:
            longer = [_left_open([*chosen, one]) for one in left]
            outcome = yield from self._decide(written, [json.dumps(chosen, ensure_ascii=False), *longer])
            steps.append(dict(zip(map(normal_form, left), outcome.probabilities[1:], strict=True)))
            if not outcome.best:
                break
            chosen.append(left[outcome.best - 1])
        # An option that comes later is no rival to the one before it.
        shares = [sum(step.get(normal_form(one), 0) for one in chosen) for step in steps[: len(chosen)]]
        ending = 1 - sum(steps[-1].values()) if left else 1
        if self._set(place, chosen, ending):
            self.filled.confidence |= {(*place, index): share for index, share in enumerate(shares)}

    def _decide(self, written: str, answers: Sequence[str], probe: Tokens = ()) -> Task[Outcome]:
        """At the place of a field's value, after what was `written` before it."""
        sheet = self.sheet

        def run(lane: int) -> Task[Outcome]:
            prompt = sheet.prompt(lane, sheet.lead_for(written))
            return weigh(sheet.prompter.template, [prompt], tuple(answers), () if lane else probe)

        outcome = yield from while_in_doubt(run, LANES[sheet.prompter.settings.effort])
        self.completions += outcome.completions
        return outcome

    def is_written(self, place: Place) -> Task[bool]:
        """Whether the field asks for words of the model's own, as a summary does."""
        if not self._is_free_text(place):
            return False
        outcome = yield from self._weigh(self._alone("fields-own", place), ("detail", "comment"))
        return bool(outcome.best)

    def in_own_words(self, place: Place, written: str) -> Task[None]:
        """Such a field is never lacking. Each of its words has rivals, so their mean probability counts."""
        text, sureness = at(self.filled.value, place), self.draft.fluency[place]
        if not text:
            prompt = self.sheet.prompt(0, f'{self.sheet.lead_for(written)} "')
            [[reply]] = yield [Request([prompt], _LONGEST_WRITTEN, stop=('"', "\n"), stop_on_loop=True)]
            self.completions.append(reply)
            if reply.finish != "stop" or not reply.steps or "\\" in reply.text:
                return
            text, sureness = reply.text, reply.probability ** (1 / len(reply.steps))
        if self._set(place, text, sureness):
            self.filled.written.add(place)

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
        is_copy = (
            self._is_free_text(place)
            and isinstance(value, str)
            and excerpt(value) == value
            and stands_in(value, self.sheet.text)
        )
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

    def _is_free_text(self, place: Place) -> bool:
        """Only the grammar sees to a format, so a text that has one is left as it was drafted."""
        shape = self.sheet.schema.shape.at(place)
        return "string" in shape.types and not any(limit.startswith("format") for limit in shape.limits)

    def _alone(self, file: str, place: Place, value: str = "") -> Prompt:
        """About a field and perhaps a value, without the text."""
        about = ": ".join(filter(None, [_name(place), self.sheet.schema.shape.at(place).description]))
        asked = f"Field: {excerpt(about)}" + f"\nValue: {excerpt(value)}" * bool(value)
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
        if not self._is_free_text(place):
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


def _left_open(value: Any) -> str:
    """As JSON, without the marks that close a text or a list, which a model writes in several ways."""
    text = json.dumps(value, ensure_ascii=False)
    return (text[:-1] if isinstance(value, list) else text).removesuffix('"')
