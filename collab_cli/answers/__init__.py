"""Extract, normalise, score and vote. Pure functions, with one normal form for voting and scoring."""

from collab_cli.answers.extraction import extract
from collab_cli.answers.kinds import Kind, letter, letter_index
from collab_cli.answers.normal_form import normalise
from collab_cli.answers.numbers import parse_number
from collab_cli.answers.scoring import Score, score
from collab_cli.answers.voting import Tally, vote

__all__ = [
    "Kind",
    "Score",
    "Tally",
    "extract",
    "letter",
    "letter_index",
    "normalise",
    "parse_number",
    "score",
    "vote",
]
