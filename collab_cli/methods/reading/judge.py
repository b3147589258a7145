"""Asking the model whether passages answer a question, and whether a quote bears out a statement."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from weakref import WeakKeyDictionary

import regex

from collab_cli.documents import Passage, Quote, terms
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Completion, Prompt, Request, Task
from collab_cli.methods.decide import Decision, Example, decide, lane_prompt
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Examples, Prompter
from collab_cli.methods.reading.evidence import holds
from collab_cli.methods.reading.passages import QUESTION, is_unknown, with_question
from collab_cli.methods.route import excerpt
from collab_cli.methods.trace import Output

ANSWER, BECAUSE = "\nAnswer:", "\nBecause:"
YES_OR_NO = ("yes", "no")
_SUPPORT = Decision(YES_OR_NO, prompt="read-support")
_CHOICE, _CHOICE_TOKENS = "read-choice", 32
_WORD = regex.compile(r"\w+", regex.WORD)
_MOST_LACKING = 20
_UNRELATED = f"Passage (Weather): It rained on Monday.{QUESTION}How do I renew my library card?"
_LEANINGS: WeakKeyDictionary[Engine, dict[Prompt, float]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Verdict:
    passages: Sequence[Passage]
    said: float
    """The model's probability that they answer the question."""
    leaning: float
    """The same for a passage that is plainly about something else."""
    prompt: Prompt
    """It ends with the model's yes. An answer that goes on from here finds the passages in the cache."""
    completions: list[Completion]

    @property
    def probability(self) -> float:
        """Only what exceeds the leaning counts, so a model that says yes to anything has no say."""
        return max(0, self.said - self.leaning) / (1 - self.leaning) if self.leaning < 1 else 0


@dataclass(frozen=True)
class Finding:
    """What one reading of some passages gave."""

    completions: list[Completion]
    answer: Output | None = None
    sources: list[Quote] = field(default_factory=list)
    is_settled: bool = False
    """Whether no more passages should be read, though there is no answer."""
    may_answer: bool = False
    """Whether the passages seem to be the right ones, whether or not an answer was kept."""
    refused: str = ""
    """An answer that stands in the passages, and was not kept."""
    is_count: bool = False
    """Whether the model's first answer was a small number, kept or not."""
    is_other_kind: bool = False
    """Whether the question turned out to want a fact in place of a yes or no, or the reverse."""


def judge_for_fact(problem: Problem, passages: Sequence[Passage]) -> Task[Verdict]:
    prompts = problem.prompter.prompts
    in_turn = chain.from_iterable(zip_longest(prompts["read"].examples, prompts["read-fact"].examples))
    examples = [(asked, _reply(answer)) for asked, answer in filter(None, in_turn)]
    return _judge(problem, passages, "read-fact", examples)


def judge_for_steps(problem: Problem, passage: Passage) -> Task[Verdict]:
    return _judge(problem, [passage], "read-explain", problem.prompter.prompts["read-explain"].examples)


def judge_by_meaning(problem: Problem, passages: Sequence[Passage]) -> Task[Verdict]:
    """Asked with no examples, a model is less misled by which words are shared and which are not."""
    return _judge(problem, passages, "read-judge", ())


def _judge(problem: Problem, passages: Sequence[Passage], name: str, examples: Examples) -> Task[Verdict]:
    prompter, posed = problem.prompter, with_lacking_words if examples else str
    text = posed(with_question(problem, passages))
    solved = tuple(Example(posed(asked), answer) for asked, answer in examples)
    decision = Decision(YES_OR_NO, prompt=name, examples=solved, system=problem.settings.system)
    outcome = yield from decide(prompter, decision, text, lanes=1)
    prompt = lane_prompt(prompter, decision, text, 0).extended(prompter.template.encode(" yes"))
    leaning = yield from _leaning(prompter, decision, posed(_UNRELATED))
    return Verdict(passages, float(outcome.probabilities[0]), leaning, prompt, outcome.completions)


def _leaning(prompter: Prompter, decision: Decision, unrelated: str) -> Task[float]:
    """It is the same for every question, so like the examples it is no part of an answer's cost."""
    known, prompt = _LEANINGS.setdefault(prompter.engine, {}), lane_prompt(prompter, decision, unrelated, 0)
    if prompt not in known:
        known[prompt] = float((yield from decide(prompter, decision, unrelated, lanes=1)).probabilities[0])
    return known[prompt]


def with_lacking_words(text: str) -> str:
    """A small model overlooks that a passage never names the thing asked about, unless it is told."""
    passages, _, question = text.rpartition(QUESTION)
    held = set(terms(passages))
    lacking = [word for word in _WORD.findall(question) if _is_lacking(terms(word), held)]
    return f"{text}\nWords that the passages lack: {', '.join(lacking[:_MOST_LACKING]) or '-'}"


def _is_lacking(pieces: list[str], held: set[str]) -> bool:
    """A script without spaces gives many pieces for one run of letters."""
    return 2 * sum(piece in held for piece in pieces) < len(pieces)


def _reply(answer: str) -> str:
    if is_unknown(answer):
        return "no"
    evidence, _, conclusion = answer.rpartition("\n")
    return "yes" + f"{BECAUSE} {evidence}" * bool(evidence) + f"{ANSWER} {conclusion}"


def offers_a_choice(problem: Problem) -> Task[tuple[bool, list[Completion]]]:
    """The model lists what there is to choose among, which it does more surely than say yes or no."""
    prompter, question = problem.prompter, excerpt(problem.sought)
    examples = prompter.prompts[_CHOICE].examples
    prompt = prompter.prompt(_CHOICE, examples, question, ("Question:", "To choose among:"))
    [[listed]] = yield [Request([prompt], _CHOICE_TOKENS, stop=("\n",), scored=False)]
    things = [thing.strip() for thing in listed.text.split(";")]
    return len(things) > 1 and all(holds(question, thing) for thing in things), [listed]


def bears_out(
    problem: Problem, title: str, quotes: Sequence[Quote], statement: str
) -> Task[tuple[bool, list[Completion]]]:
    quoted = " ".join([f"({title})", *(source.quote for source in quotes)])
    text = f"Quote: {' '.join(quoted.split())}\nStatement: {' '.join(statement.split())}"
    outcome = yield from decide(problem.prompter, _SUPPORT, text, lanes=1)
    return outcome.best == 0, outcome.completions
