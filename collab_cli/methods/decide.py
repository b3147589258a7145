"""A decision: a text, a question about it and a closed set of options give a probability for each option.

A lane is one wording of the question with one order of the options. The lanes' probabilities are averaged.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collab_cli.answers import letter
from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.engine.template import Message, Template
from collab_cli.llama import Tokens
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.tuning import DECISIVE_LEAD

LANES = {"low": 1, "normal": 4, "high": 8}
"""The most lanes at each effort."""
_LONGEST_NAME = 40
"""In bytes. A model does not repeat a longer option reliably, so such options get letters."""
_NEGLIGIBLE = 0.02
"""Options that begin alike are not told apart if they have less than this probability together."""


class Example(NamedTuple):
    text: str
    answer: str
    """The right option."""
    options: tuple[str, ...] = ()
    """Its own, if they are not the decision's."""


@dataclass(frozen=True)
class Decision:
    """All but the text."""

    options: tuple[str, ...]
    question: str = ""
    """Empty takes the instruction of the prompt file."""
    meanings: tuple[str, ...] = ()
    """If any, what each option means."""
    prompt: str = "label"
    """The prompt file. `label` suits many texts, and `decide` many questions about one text."""
    examples: tuple[Example, ...] = ()
    """Empty takes those of the prompt file."""
    system: str | None = None

    @property
    def by_letter(self) -> bool:
        """Words are better than letters, of which models favour some, wherever options can be named."""
        if len(self.options) > len(ascii_uppercase):
            return False
        short = all(len(option.encode()) <= _LONGEST_NAME and "\n" not in option for option in self.options)
        return not short or self.names_letters or len(set(self.options)) < len(self.options)

    @property
    def names_letters(self) -> bool:
        """Whether an option refers to others, as "A and C" does, so that the order must stay."""
        letters = set(ascii_uppercase[: len(self.options)])
        return any(
            len(letters.intersection(re.findall(r"\b[A-Z]\b", one, re.ASCII))) > 1 for one in self.options
        )


@dataclass(frozen=True)
class Outcome:
    lanes: NDArray[np.float64]
    """A row for each lane that ran, with its probability for each option."""
    completions: list[Completion]
    probed: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The first lane's probability of each token of the probe, where the answers first differ."""

    @property
    def probabilities(self) -> NDArray[np.float64]:
        mean: NDArray[np.float64] = self.lanes.mean(axis=0)
        return mean

    @property
    def best(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def confidence(self) -> float:
        return float(self.probabilities.max())

    @property
    def lead(self) -> float:
        """By how much the best option is ahead of the next, summed over the lanes."""
        *_, second, first = 0.0, *np.sort(self.lanes.sum(axis=0))
        return float(first - second)


def decide(
    prompter: Prompter,
    decision: Decision,
    text: str,
    lanes: int | None = None,
    probe: Tokens = (),
) -> Task[Outcome]:
    """Lanes are added, up to `lanes` or those of --effort, while the result is in doubt."""

    def run(lane: int) -> Task[Outcome]:
        return run_lanes(prompter, decision, text, [lane], () if lane else probe)

    return (yield from while_in_doubt(run, lanes or LANES[prompter.settings.effort]))


def while_in_doubt(run: Callable[[int], Task[Outcome]], most: int) -> Task[Outcome]:
    outcome = yield from run(0)
    while len(outcome.lanes) < most and outcome.lead < DECISIVE_LEAD:
        more = yield from run(len(outcome.lanes))
        both = np.vstack([outcome.lanes, more.lanes])
        outcome = Outcome(both, outcome.completions + more.completions, outcome.probed)
    return outcome


def run_lanes(
    prompter: Prompter, decision: Decision, text: str, lanes: Sequence[int], probe: Tokens = ()
) -> Task[Outcome]:
    """Just these lanes, in one batch."""
    prompts = [lane_prompt(prompter, decision, text, lane) for lane in lanes]
    count = len(decision.options)
    answers = tuple(map(letter, range(count))) if decision.by_letter else decision.options
    outcome = yield from weigh(prompter.template, prompts, answers, probe)
    if decision.by_letter:
        for shares, lane in zip(outcome.lanes, lanes, strict=True):
            shares[_order(decision, lane)] = shares.copy()
    return outcome


def weigh(
    template: Template, prompts: Sequence[Prompt], answers: tuple[str, ...], probe: Tokens = ()
) -> Task[Outcome]:
    """How likely each answer is to follow each prompt. It walks the tree of their tokens, where it forks."""
    root = _tree(template, answers)
    shares, completions = np.zeros((len(prompts), len(answers))), []
    reached = [(row, root, 1.0) for row in range(len(prompts))]
    while reached:
        forks = []
        for row, node, share in reached:
            if len(node.answers) > 1 and node.children and share >= _NEGLIGIBLE:
                forks.append((row, node, share))
            else:
                shares[row, node.answers] += share / len(node.answers)
        replies = yield [node.request(prompts[row], probe if node is root else ()) for row, node, _ in forks]
        completions += [completion for [completion] in replies]
        reached = [
            (row, branch, share * part)
            for (row, node, share), [completion] in zip(forks, replies, strict=True)
            for branch, part in node.branches(completion)
        ]
    if probe and completions:
        return Outcome(shares, completions, _watched(completions[0])[-len(probe) :])
    return Outcome(shares, completions)


def lane_prompt(prompter: Prompter, decision: Decision, text: str, lane: int) -> Prompt:
    """What precedes the text in a wording is fixed. Examples repeat it from the text's paragraph on."""
    file = prompter.prompts[decision.prompt]
    wordings = file.wordings or ("{question}\n{options}\n\n{text}",)
    before, _, after = wordings[lane % len(wordings)].partition("{text}")
    head, gap, label = before.rpartition("\n\n")

    def filled(part: str, asked: Decision = decision) -> str:
        return part.format(question=decision.question or file.instruction, options=_listed(asked, lane))

    examples = decision.examples or [Example(*pair) for pair in file.examples]
    fixed = filled(head + gap)
    for example in examples:
        asked = replace(decision, options=example.options, meanings=()) if example.options else decision
        shown = filled(label, asked) + example.text + filled(after, asked)
        fixed += f"{shown}\n{file.lead} {_spelled(asked, example.answer, lane)}\n\n"
    fixed, text = fixed + filled(label), text + filled(after)
    if prompter.chats(examples, think=False):
        system = [Message("system", fixed=decision.system)] if decision.system else []
        return prompter.template.conversation([*system, Message("user", text, fixed)], False, file.lead)
    opening = f"{decision.system}\n\n" if decision.system else ""
    return prompter.template.completion(opening + fixed, f"{text}\n{file.lead}")


def turn_of(lane: int) -> float:
    """Rotations by a half, a quarter, three quarters and so on, so that any number of lanes is spread."""
    return int(f"{lane:b}"[::-1], 2) / (1 << lane.bit_length())


def _order(decision: Decision, lane: int) -> list[int]:
    count = len(decision.options)
    shift = 0 if decision.names_letters else lane % count if count <= 3 else int(turn_of(lane) * count)
    return [*range(shift, count), *range(shift)]


def _listed(decision: Decision, lane: int) -> str:
    meanings, lettered = decision.meanings or [""] * len(decision.options), decision.by_letter
    lines = []
    for place, index in enumerate(_order(decision, lane)):
        mark = f"{letter(place)}." if lettered else "-"
        lines.append(f"{mark} {decision.options[index]}" + f": {meanings[index]}" * bool(meanings[index]))
    return "\n".join(lines)


def _spelled(decision: Decision, option: str, lane: int) -> str:
    if decision.by_letter and option in decision.options:
        return letter(_order(decision, lane).index(decision.options.index(option)))
    return option


@dataclass(frozen=True)
class _Node:
    """The answers that begin with `path`, which runs as far as they agree."""

    path: Tokens
    answers: list[int]
    children: dict[int, "_Node"]
    ending: "_Node | None" = None
    """The answer that ends here, where others go on."""

    def request(self, prompt: Prompt, probe: Tokens) -> Request:
        tokens = tuple(self.children)
        return Request([prompt.extended(self.path)], 1, continuation=tokens[:1], watched=tokens + probe)

    def branches(self, completion: Completion) -> list[tuple["_Node", float]]:
        """Each with its share. An answer that ends here has all that does not lead on to another."""
        nodes = list(self.children.values())
        weights = _watched(completion)[: len(nodes)] + np.finfo(float).tiny
        if self.ending:
            nodes, weights = [*nodes, self.ending], np.append(weights, max(0, 1 - weights.sum()))
        return list(zip(nodes, weights / weights.sum(), strict=True))


def _watched(completion: Completion) -> NDArray[np.float64]:
    return (completion.stop_step or completion.steps[0]).watched


@lru_cache(maxsize=16)
def _tree(template: Template, answers: tuple[str, ...]) -> _Node:
    """A model may begin its answer with a capital, so that spelling counts too."""
    spellings = {answer[0].upper() + answer[1:]: index for index, answer in enumerate(answers)}
    spellings |= {answer: index for index, answer in enumerate(answers)}
    return _node({template.encode(f" {text}"): index for text, index in spellings.items()}, 0)


def _node(spellings: dict[Tokens, int], depth: int) -> _Node:
    answers = sorted(set(spellings.values()))
    if len(answers) == 1:
        return _Node((), answers, {})
    groups: dict[int | None, dict[Tokens, int]] = {}
    for tokens, index in spellings.items():
        groups.setdefault(tokens[depth] if depth < len(tokens) else None, {})[tokens] = index
    if len(groups) == 1:
        return _node(spellings, depth + 1)
    branches = {token: _node(group, depth + 1) for token, group in groups.items()}
    children = {token: branch for token, branch in branches.items() if token is not None}
    return _Node(next(iter(spellings))[:depth], answers, children, branches.get(None))
