"""A choice question under several rotations of its options, since models favour some letters."""

import re

import numpy as np

from collab_cli.answers import letter
from collab_cli.engine.request import Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output, Trace

_NAMES_OTHERS = re.compile(
    r"(?i)\b(?:above|below|preceding|(?:all|none|both) of these)\b|^\W*(?:all|none|both|neither)\W*$"
    r"|\b[a-e]\)? ?(?:and|or|nor|&) \(?[a-e]\b"
)


def rotate(problem: Problem, most: int) -> Task[Trace]:
    """Each option's mean share of the letters' probability. Options that name others stay in place."""
    choices, count = problem.question.choices, len(problem.question.choices)
    turns = 1 if any(map(_NAMES_OTHERS.search, choices)) else min(most, count)
    shifts = [turn * count // turns for turn in range(turns)]
    lead, letters = problem.prompter.letters(count)
    prompts = [problem.prompt(problem.text, choices[s:] + choices[:s]).extended(lead) for s in shifts]
    problem.on_stage("Answering")
    replies = yield [Request([prompt], 1, given=(token,)) for prompt in prompts for token in letters]
    scored = [completion for [completion] in replies]
    rows = (
        np.reshape([completion.probability for completion in scored], (turns, count)) + np.finfo(float).tiny
    )
    shares = np.mean(
        [np.roll(row / row.sum(), shift) for row, shift in zip(rows, shifts, strict=True)], axis=0
    )
    ranked = [letter(index) for index in np.argsort(-shares, kind="stable")]
    output = Output(text=ranked[0], finish="stop", tokens=1, probability=float(shares.max()))
    route = "rotations" if turns > 1 else "letters"
    return Trace(outputs=[output], candidates=ranked[1:], spent=scored, route=route)
