"""A question of yes or no. It is put in two wordings, and then once more with only the answer's quote."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from collab_cli.documents import Passage
from collab_cli.documents.retrieval import are_compared
from collab_cli.engine.request import Completion, Prompt, Request, Task, together
from collab_cli.methods.decide import Decision, Example, Outcome, decide, lane_prompt, weigh
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import copied, nearest
from collab_cli.methods.reading.judge import BECAUSE, YES_OR_NO, Finding, offers_a_choice, with_lacking_words
from collab_cli.methods.reading.passages import UNKNOWN, with_question
from collab_cli.methods.reading.phrases import on_the_thing_itself
from collab_cli.methods.reading.second_look import cut_to, leaves_out_a_name
from collab_cli.methods.trace import Output
from collab_cli.methods.tuning import SURE_READING

SETTLE = "read-settle"
_QUOTE_TOKENS = 60
_QUOTE_ENDS = ('"\n', '".', '" ', "\n\n")
_CHOICE = "choice"
"""The answer to "Is it on Monday or on Friday?", which only begins like a question of yes or no."""
_OPTIONS = (*YES_OR_NO, UNKNOWN, _CHOICE)
_SILENT = ("the passages", "not stated")
"""How the reply to each wording begins if they do not say."""


def yes_or_no(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    prompter = problem.prompter
    prompts = [settling_prompt(problem, passages, lane) for lane in range(len(_SILENT))]
    lanes = yield from together(
        [
            weigh(prompter.template, [one], (*YES_OR_NO, silent))
            for one, silent in zip(prompts, _SILENT, strict=True)
        ]
    )
    completions = [completion for lane in lanes for completion in lane.completions]
    shares = np.mean([lane.probabilities[: len(YES_OR_NO)] for lane in lanes], axis=0)
    if shares.max() <= 0.5:
        is_choice, asked = yield from problem.once(offers_a_choice)
        return Finding([*completions, *asked], is_other_kind=is_choice)
    best = int(shares.argmax())
    copy = yield from copy_evidence(problem, prompts[0], f"{YES_OR_NO[best].capitalize()}.")
    completions.append(copy)
    # From here on nothing more is read, since to read on until the readings agree would let chance decide.
    if not (sources := [match.source for match in copied(copy.text, passages)]):
        return Finding(completions, is_settled=True)
    sources += on_the_thing_itself(problem.sought, sources, passages)[:1]
    if are_compared(passages, problem.sought):
        sources += nearest(problem.sought, [one for one in passages if one not in cut_to(sources, passages)])
    alone = yield from _glance(problem, list(cut_to(sources, passages).values()))
    completions += alone.completions
    if _OPTIONS[alone.best] == _CHOICE:
        return Finding(completions, is_other_kind=True)
    confidence = fmean(outcome.probabilities[best] for outcome in [*lanes, alone])
    if confidence < SURE_READING or (
        alone.probabilities[best] <= 0.5 and (yield from leaves_out_a_name(problem, passages, sources))
    ):
        return Finding(completions, is_settled=True)
    output = Output(text=YES_OR_NO[best], finish="stop", tokens=1, probability=confidence)
    return Finding(completions, output, sources)


def settling_prompt(problem: Problem, passages: Sequence[Passage], lane: int) -> Prompt:
    decision = Decision(YES_OR_NO, prompt=SETTLE, system=problem.settings.system)
    return lane_prompt(problem.prompter, decision, with_question(problem, passages), lane)


def copy_evidence(problem: Problem, prompt: Prompt, answer: str) -> Task[Completion]:
    prompter = problem.prompter
    said = prompter.template.encode(f" {answer} {prompter.prompts[SETTLE].instruction}")
    [[copy]] = yield [Request([prompt.extended(said)], _QUOTE_TOKENS, stop=_QUOTE_ENDS, scored=False)]
    return copy


def _glance(problem: Problem, passages: Sequence[Passage]) -> Task[Outcome]:
    examples = tuple(
        Example(with_lacking_words(asked), answer.replace("\n", f"{BECAUSE} "))
        for asked, answer in problem.prompter.prompts["read-yesno"].examples
    )
    decision = Decision(_OPTIONS, prompt="read-yesno", examples=examples, system=problem.settings.system)
    return decide(problem.prompter, decision, with_lacking_words(with_question(problem, passages)), lanes=1)
