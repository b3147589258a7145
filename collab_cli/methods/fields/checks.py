"""Decisions about a draft: which option a closed field has, and whether the text gives any other's value."""

import json
from dataclasses import dataclass, field
from typing import Any

from collab_cli.engine.request import Completion, Request, Task
from collab_cli.llama import Tokens
from collab_cli.methods.decide import LANES, Decision, Outcome, decide, weigh, while_in_doubt
from collab_cli.methods.fields.draft import Draft
from collab_cli.methods.fields.filled import Filled
from collab_cli.methods.fields.prompts import Sheet, check_question
from collab_cli.methods.fields.quotes import stands_in
from collab_cli.methods.route import excerpt
from collab_cli.schemas.shape import Place, name_of
from collab_cli.schemas.values import at, places, replaced

_YES_OR_NO = ("yes", "no")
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
            yield from (check.open if place in draft.starts else check.listed)(place)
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
        lead = f"{sheet.file.lead} {written.lstrip()}".rstrip()

        def run(lane: int) -> Task[Outcome]:
            return weigh(sheet.prompter.template, [sheet.prompt(lane, lead)], answers, () if lane else probe)

        outcome = yield from while_in_doubt(run, LANES[sheet.prompter.settings.effort])
        self.completions += outcome.completions
        if self._set(place, choices[outcome.best], outcome.confidence):
            self.filled.decisions[place] = outcome

    def open(self, place: Place) -> Task[None]:
        """The draft's value if it holds up, else a second reading if that does, else null."""
        value, sureness = at(self.filled.value, place), self.filled.confidence[place]
        support = 0.0 if value is None else (yield from self._support(place, value))
        if not isinstance(value, str | None):
            # A number cannot be judged alone, so the draft is the second view.
            support = (support + sureness) / 2 if stands_in(value, self.sheet.text) else support
        self.filled.confidence[place] = sureness * (1 if value is None else support)
        if support <= _EVEN or not stands_in(value, self.sheet.text):
            copy = yield from self._copy(place)
            if copy and copy.text != value:
                second = yield from self._support(place, copy.text)
                if second > _EVEN and self._set(place, copy.text, second * copy.probability * _DISPUTED):
                    return
                if support <= _EVEN:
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

    def _support(self, place: Place, value: Any) -> Task[float]:
        """That the text gives this value. Any words of the text look right, so they are judged alone too."""
        sheet, prompter = self.sheet, self.sheet.prompter
        name = name_of(tuple(step for step in place if isinstance(step, str)))
        lanes = [
            (yield from weigh(prompter.template, [sheet.prompt(0, check_question(name, value))], _YES_OR_NO))
        ]
        if isinstance(value, str) and stands_in(value, sheet.text):
            about = ": ".join(filter(None, [name, sheet.schema.shape.at(place).description]))
            asked = f"Field: {excerpt(about)}\nValue: {excerpt(value)}"
            lanes.append((yield from decide(prompter, Decision(_YES_OR_NO, prompt="fields-kind"), asked, 1)))
        self.completions += [completion for lane in lanes for completion in lane.completions]
        return sum(float(lane.probabilities[0]) for lane in lanes) / len(lanes)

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
