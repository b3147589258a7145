"""Finding passages and putting them to the model, for any method."""

from collections.abc import Callable, Sequence

from collab_cli.documents import Corpus, Passage
from collab_cli.engine.request import Completion, Prompt
from collab_cli.methods.problem import Problem, posed
from collab_cli.methods.trace import Output, Trace

PASSAGES = 4
WHOLE_TOKENS = 6000
"""The most of a text that is read whole, however large the context."""
UNKNOWN = "unknown"
QUESTION = "\nQuestion: "
_FEW_PASSAGES, _FEW_PAGES = 40, 6000
"""Documents within this many passages and characters are short enough to read whole for any question."""

Search = Callable[[Corpus, str, int], list[Passage]]


def find(problem: Problem, search: Search = Corpus.search, count: int = PASSAGES) -> list[Passage]:
    """The best passages. Where there are only a few in all, those that share no word come after them."""
    corpus, count = problem.corpus, problem.settings.passages or count
    assert corpus
    found = search(corpus, posed(problem.sought, problem.question.choices), count)
    return list(dict.fromkeys([*found, *(corpus.passages() if len(corpus) <= 2 * count else ())]))[:count]


def may_read_all(problem: Problem) -> bool:
    """A few pages are worth reading whole, since the search knows no synonyms."""
    corpus = problem.corpus
    assert corpus
    if problem.settings.passages or len(corpus) > _FEW_PASSAGES:
        return False
    return sum(len(passage.text) for passage in corpus.passages()) <= _FEW_PAGES


def shown(passages: Sequence[Passage]) -> str:
    """Line breaks carry meaning in lists and code. An indent keeps a line from passing for the prompt's."""
    blocks = (f"Passage ({passage.title}): {passage.text.strip()}" for passage in passages)
    return "".join("\n  ".join(block.splitlines()) + "\n" for block in blocks)


def with_question(problem: Problem, passages: Sequence[Passage]) -> str:
    """The passages come first, so that reading one more keeps those before it in the cache."""
    return shown(passages).removesuffix("\n") + QUESTION + "\n  ".join(problem.sought.splitlines())


def reading_prompt(problem: Problem, passages: Sequence[Passage], name: str = "read") -> Prompt:
    prompter, text = problem.prompter, with_question(problem, passages)
    examples = prompter.prompts[name].examples
    return prompter.prompt(name, examples, text, ("", "Answer:"), think=problem.settings.think)


def is_unknown(text: str) -> bool:
    return text.casefold().strip(" .") == UNKNOWN


def not_found(passages: Sequence[Passage] = (), completions: Sequence[Completion] = ()) -> Trace:
    nothing = Output(text="", finish="stop", tokens=0)
    return Trace(
        outputs=[nothing],
        passages=list(passages),
        abstained=True,
        completions=list(completions),
        route="not found",
    )
