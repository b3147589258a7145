"""A question of yes or no. The model must say the same from its quotes alone, and be sure at least once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collab_cli.documents import Passage
from collab_cli.engine.request import Task
from collab_cli.methods.decide import Decision, Example, decide, lane_prompt
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.judge import BECAUSE, YES_OR_NO, Finding, copy_evidence, with_lacking_words
from collab_cli.methods.reading.passages import UNKNOWN, with_question
from collab_cli.methods.trace import Output
from collab_cli.methods.tuning import SURE_TO_ANSWER

_CHOICE = "choice"
"""The answer to "Is it on Monday or on Friday?", which only begins like a question of yes or no."""
_OPTIONS = (*YES_OR_NO, UNKNOWN, _CHOICE)


def yes_or_no(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    prompter, decision = problem.prompter, _decision(problem)
    text = with_lacking_words(with_question(problem, passages))
    first = yield from decide(prompter, decision, text, lanes=1)
    answer, runner_up = (_OPTIONS[place] for place in np.argsort(-first.probabilities)[:2])
    if answer == _CHOICE or (runner_up == _CHOICE and first.confidence < SURE_TO_ANSWER):
        return Finding(first.completions, is_other_kind=True)
    if answer == UNKNOWN or first.confidence <= 0.5:
        return Finding(first.completions)
    prompt = lane_prompt(prompter, decision, text, 0).extended(prompter.template.encode(f" {answer}"))
    evidence, copy = yield from copy_evidence(problem, prompt, passages)
    if not evidence:
        return Finding([*first.completions, copy])
    quoted = [replace(match.passage, text=match.source.quote) for match in evidence]
    alone = with_lacking_words(with_question(problem, quoted))
    second = yield from decide(prompter, decision, alone, lanes=1)
    completions = [*first.completions, copy, *second.completions]
    confidence, surest = sorted([first.confidence, float(second.probabilities[first.best])])
    if confidence <= 0.5 or surest < SURE_TO_ANSWER:
        return Finding(completions)
    output = Output(text=answer, finish="stop", tokens=1, probability=confidence)
    return Finding(completions, output, [match.source for match in evidence], is_settled=True)


def _decision(problem: Problem) -> Decision:
    examples = tuple(
        Example(with_lacking_words(asked), answer.replace("\n", f"{BECAUSE} "))
        for asked, answer in problem.prompter.prompts["read-yesno"].examples
    )
    return Decision(_OPTIONS, prompt="read-yesno", examples=examples, system=problem.settings.system)
