"""A question of yes or no. It is read twice, at a glance and with a reason, and the answers must agree.

The glance can say that the passages are silent, but often misreads code. The reasoning reads better, but
takes silence for a no. So a no must also follow from its quote alone.
"""

from collections.abc import Sequence

import numpy as np

from collab_cli.documents import Passage, Quote
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.decide import Decision, Example, Outcome, decide, lane_prompt, weigh
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import copied
from collab_cli.methods.reading.judge import BECAUSE, YES_OR_NO, Finding, with_lacking_words
from collab_cli.methods.reading.passages import QUESTION, UNKNOWN, with_question
from collab_cli.methods.reading.second_look import cut_to, leaves_out_a_name
from collab_cli.methods.trace import Output
from collab_cli.methods.tuning import SURE_TO_ANSWER

_REASON_TOKENS = 90
_CHOICE = "choice"
"""The answer to "Is it on Monday or on Friday?", which only begins like a question of yes or no."""
_OPTIONS = (*YES_OR_NO, UNKNOWN, _CHOICE)


def yes_or_no(problem: Problem, passages: Sequence[Passage]) -> Task[Finding]:
    first = yield from _glance(problem, passages)
    answer, runner_up = (_OPTIONS[place] for place in np.argsort(-first.probabilities)[:2])
    if answer == _CHOICE or (runner_up == _CHOICE and first.confidence < SURE_TO_ANSWER):
        return Finding(first.completions, is_other_kind=True)
    if answer == UNKNOWN or first.confidence <= 0.5:
        return Finding(first.completions)
    shares, sources, reasoning = yield from _reasoned(problem, passages)
    completions = [*first.completions, *reasoning]
    confidence, surest = sorted([first.confidence, shares[first.best]])
    if confidence <= 0.5:
        # To read on until the two agree would let chance decide.
        return Finding(completions, is_settled=True)
    if not sources or surest < SURE_TO_ANSWER:
        return Finding(completions)
    lacks_name = yield from leaves_out_a_name(problem, passages, sources)
    if answer == "no" or lacks_name:
        alone = yield from _glance(problem, list(cut_to(sources, passages).values()))
        completions += alone.completions
        if alone.best != first.best or (lacks_name and alone.confidence <= 0.5):
            return Finding(completions)
    output = Output(text=answer, finish="stop", tokens=1, probability=confidence)
    return Finding(completions, output, sources, is_settled=True)


def _reasoned(
    problem: Problem, passages: Sequence[Passage]
) -> Task[tuple[list[float], list[Quote], list[Completion]]]:
    """The probabilities of yes and of no once the model has given its reason, and the lines it copied."""
    prompter, template = problem.prompter, problem.prompter.template
    decision = Decision(YES_OR_NO, prompt="read-reason", system=problem.settings.system)
    prompt = lane_prompt(prompter, decision, with_question(problem, passages), 0)
    [[reason]] = yield [Request([prompt], _REASON_TOKENS, stop=(QUESTION,), scored=False)]
    found = copied(reason.text.partition("\n\n")[0], passages)
    prompt = prompt.extended(reason.tokens + template.encode(f"\n\n{problem.sought} Yes or no:"))
    outcome = yield from weigh(template, [prompt], YES_OR_NO)
    return outcome.probabilities.tolist(), [match.source for match in found], [reason, *outcome.completions]


def _glance(problem: Problem, passages: Sequence[Passage]) -> Task[Outcome]:
    examples = tuple(
        Example(with_lacking_words(asked), answer.replace("\n", f"{BECAUSE} "))
        for asked, answer in problem.prompter.prompts["read-yesno"].examples
    )
    decision = Decision(_OPTIONS, prompt="read-yesno", examples=examples, system=problem.settings.system)
    return decide(problem.prompter, decision, with_lacking_words(with_question(problem, passages)), lanes=1)
