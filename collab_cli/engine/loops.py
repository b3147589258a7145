"""Telling when a model has fallen into an endless repetition.

A loop is one run of tokens, repeated exactly and with nothing between, several times and at great length.
The rows of a table and lines of code differ somewhere. What people ask to have repeated is seldom as long.
"""

import numpy as np

ANSWER_SPAN, THOUGHT_SPAN = 512, 256
"""The tokens that a loop must cover. Closing a thought too soon costs less than cutting an answer."""
_COPIES = 4
_LONGEST_PERIOD = 1024


class LoopDetector:
    def __init__(self, span: int) -> None:
        self.found = False
        periods = np.arange(1, _LONGEST_PERIOD + 1)
        self._recent = np.full(_LONGEST_PERIOD, -1)
        """The newest first."""
        self._matches = np.zeros_like(periods)
        """For each period, how many of the last tokens equal the one that far before them."""
        self._needed = np.maximum(span, _COPIES * periods) - periods

    def add(self, token: int) -> None:
        self._matches = np.where(self._recent == token, self._matches + 1, 0)
        self._recent = np.concatenate(([token], self._recent[:-1]))
        self.found = bool((self._matches >= self._needed).any())
