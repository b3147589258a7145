"""What an answer may be: the protocol that a grammar also fits, and a choice among token sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from collab_cli.llama import Tokens


class Matcher(Protocol):
    """Where one sample's answer stands. It never sees a thought or an end of turn."""

    @property
    def may_end(self) -> bool:
        """Whether the answer so far is a whole one."""

    @property
    def finished(self) -> bool:
        """Whether it is whole and nothing can follow."""

    def allowed(self) -> NDArray[np.intp]:
        """The tokens that may come next."""

    def forced(self) -> Tokens:
        """The coming tokens, as far as each is the only one allowed. They all go into one step."""

    def accept(self, token: int) -> None: ...


class Constraint(Protocol):
    def start(self) -> Matcher:
        """A state of its own for one sample."""


@dataclass(slots=True)
class _Node:
    children: dict[int, "_Node"] = field(default_factory=dict)
    ends: bool = False


class OneOf:
    """The answer is exactly one of these."""

    def __init__(self, token_sequences: Iterable[Sequence[int]]) -> None:
        self._root = _Node()
        for tokens in token_sequences:
            node = self._root
            for token in tokens:
                node = node.children.setdefault(token, _Node())
            node.ends = True
        if not self._root.children:
            raise ValueError("OneOf needs a sequence with a token in it.")

    def start(self) -> Matcher:
        return _Walk(self._root)


@dataclass(slots=True)
class _Walk:
    node: _Node

    @property
    def may_end(self) -> bool:
        return self.node.ends

    @property
    def finished(self) -> bool:
        return not self.node.children

    def allowed(self) -> NDArray[np.intp]:
        return np.fromiter(self.node.children, np.intp)

    def forced(self) -> Tokens:
        tokens, node = [], self.node
        while len(node.children) == 1 and not node.ends:
            [(token, node)] = node.children.items()
            tokens.append(token)
        return tuple(tokens)

    def accept(self, token: int) -> None:
        self.node = self.node.children[token]


@dataclass(frozen=True)
class Either:
    """The answer meets one of these. Its first token settles which, and the earlier wins a tie."""

    constraints: Sequence[Constraint]

    def start(self) -> Matcher:
        return _Fork([constraint.start() for constraint in self.constraints])


@dataclass(slots=True)
class _Fork:
    matchers: list[Matcher]

    @property
    def may_end(self) -> bool:
        return any(matcher.may_end for matcher in self.matchers)

    @property
    def finished(self) -> bool:
        return all(matcher.finished for matcher in self.matchers)

    def allowed(self) -> NDArray[np.intp]:
        return reduce(np.union1d, (matcher.allowed() for matcher in self.matchers))

    def forced(self) -> Tokens:
        return self.matchers[0].forced() if len(self.matchers) == 1 else ()

    def accept(self, token: int) -> None:
        if len(self.matchers) > 1:
            self.matchers = [next(matcher for matcher in self.matchers if token in matcher.allowed())]
        self.matchers[0].accept(token)
