"""A choice question under several rotations of its options, since models favour some letters."""

import re

import numpy as np

from collab_cli.answers import letter
from collab_cli.engine.request import Request, Task
from collab_cli.methods.case import Case
from collab_cli.methods.short import short_prompt
from collab_cli.methods.work import Outcome, Output, Work

_NAMES_OTHERS = re.compile(
    r"(?i)\b(?:above|below|preceding|(?:all|none|both) of these)\b|^\W*(?:all|none|both|neither)\W*$"
    r"|\b[a-e]\)? ?(?:and|or|nor|&) \(?[a-e]\b"
)


def rotate(case: Case, most: int) -> Task[Outcome]:
    """Each option's mean share of the letters' probability. Options that name others stay in place."""
    choices, count = case.question.choices, len(case.question.choices)
    turns = 1 if any(map(_NAMES_OTHERS.search, choices)) else min(most, count)
    shifts = [turn * count // turns for turn in range(turns)]
    lead, letters = case.kit.letters(count)
    prompts = [
        short_prompt(case, case.question.question, choices[s:] + choices[:s]).extended(lead) for s in shifts
    ]
    case.on_stage("Answering")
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
    return Outcome(
        "auto", Work(outputs=[output], candidates=ranked[1:]), scored, "rotations" if turns > 1 else "letters"
    )
