"""Decisions about a draft: which option a closed field has, and whether the text gives any other's value."""

import json
from typing import Any

from collab_cli.engine.request import Completion, Task
from collab_cli.llama import Tokens
from collab_cli.methods.decide import LANES, Outcome, weigh, while_in_doubt
from collab_cli.methods.fields.draft import Draft
from collab_cli.methods.fields.filled import Filled
from collab_cli.methods.fields.prompts import Sheet, check_question
from collab_cli.schemas.shape import Place, name_of
from collab_cli.schemas.values import at, places, replaced


def checked(sheet: Sheet, draft: Draft, probe: Tokens) -> Task[tuple[Filled, list[Completion]]]:
    filled, completions = Filled(draft.value, dict(draft.sureness)), []
    is_thorough = sheet.prompter.settings.effort != "low"
    for place in places(draft.value):
        shape, value = sheet.schema.shape.at(place), at(draft.value, place)
        if len(shape.choices) > 1 and place in draft.starts and not draft.completion.thought:
            outcome = yield from _decide(sheet, draft.starts[place], shape.choices, probe)
            chosen = replaced(filled.value, place, shape.choices[outcome.best])
            if sheet.schema.allows(chosen):
                filled.value, filled.confidence[place] = chosen, outcome.confidence
                filled.decisions[place] = outcome
        elif is_thorough and value is not None and not isinstance(value, list | dict):
            outcome = yield from _is_given(sheet, place, value)
            emptied = replaced(filled.value, place, None)
            if outcome.best and sheet.schema.allows(emptied):
                filled.value, filled.confidence[place] = emptied, outcome.confidence
            else:
                filled.confidence[place] *= outcome.probabilities[0]
        else:
            continue
        completions += outcome.completions
    return filled, completions


def _decide(sheet: Sheet, written: str, choices: tuple[Any, ...], probe: Tokens) -> Task[Outcome]:
    """At the place of the field's value. A text is left open, as the model closes it in several ways."""
    answers = tuple(json.dumps(one, ensure_ascii=False).removesuffix('"') for one in choices)
    lead = f"{sheet.file.lead} {written.lstrip()}".rstrip()

    def run(lane: int) -> Task[Outcome]:
        return weigh(sheet.prompter.template, [sheet.prompt(lane, lead)], answers, () if lane else probe)

    return while_in_doubt(run, LANES[sheet.prompter.settings.effort])


def _is_given(sheet: Sheet, place: Place, value: Any) -> Task[Outcome]:
    name = name_of(tuple(step for step in place if isinstance(step, str)))
    return weigh(sheet.prompter.template, [sheet.prompt(0, check_question(name, value))], ("yes", "no"))
