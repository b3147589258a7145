"""Every number in `methods/` that was chosen by measuring. Each group names the command that measures it.

Change one, and compare the new run with the old by `collab report NEW --against OLD`.
"""

from typing import NamedTuple

# python -m benchmarks.routes
SURE_OF_SHORT = 0.75
"""A request is taken for a fact, or for a sum, only if the model gives that this probability."""

# collab eval TABLE --choices-from LABELS
DECISIVE_LEAD = 0.9
"""A decision takes no further lane once its best option leads by this much, summed over the lanes."""

# collab eval mmlu/test --method cot,auto
SURE_WITHOUT_REASONING = 0.8
"""Below this probability, a choice question is worked out in chains of thought too."""

# collab eval myriadlama/facts.jsonl --method origin,auto --shots 5
HOPELESS_FACT, SURE_FACT = 0.02, 0.85
"""Outside these probabilities of the first answer, further work hardly ever mends it."""
PLAUSIBLE_RIVAL = 1 / 30
"""A first token is followed up if it has this share of the likeliest one's probability."""
RECALL_WEIGHT, OPENING_WEIGHT = 0.25, 0.4
"""Beside the question's 1. A model trusts what it has just written even when that is wrong."""

# python -m benchmarks.documents; collab eval nq-docs/questions.jsonl -f nq-docs/passages.jsonl
MAY_ANSWER, SURE_TO_ANSWER = 0.4, 0.75
"""The model's probability that passages answer a question. From the first, an answer may be inferred from
them, and from the second one is quoted though it lacks the question's words."""
MAY_HOLD_STEPS = 0.25
"""The least for a passage that is quoted. A manual often just names the setting asked about."""
SURE_READING = 0.6
"""Below this probability of an answer from passages, other beginnings are tried. A yes or no needs it,
and so does a sentence of the model's own."""
LEAST_MATCH = 0.4
"""The share of the best search score that a passage needs to be read after the first ones."""
LEAST_READING = 0.05
"""Below this confidence, an answer from passages is a guess and is not given. A verdict this low is a
firm no."""


# collab eval gsm8k/test.jsonl --method chat,auto
class Vote(NamedTuple):
    lead: float
    """The vote is over when the first answer outweighs the second by this much."""
    chains: int
    thoughts: int
    chains_if_no_thought: int


VOTES = {"low": Vote(1.2, 3, 0, 3), "normal": Vote(1.8, 4, 1, 8), "high": Vote(3.6, 8, 3, 20)}
THOUGHT_WEIGHT = 3
"""A chain weighs less than 1, so a thought outvotes three of them."""
UNSEEN_WEIGHT = 0.25
"""That of all the answers that no chain gave. With it, agreement counts for more if chains are sure."""
