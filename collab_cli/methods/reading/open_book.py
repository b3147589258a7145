"""Documents for a method that has no way of its own to read: passages before the question, quotes after."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from collab_cli.answers.kinds import by_letter
from collab_cli.documents import Corpus, Passage, terms
from collab_cli.engine.engine import LONGEST_TOKEN
from collab_cli.engine.request import Completion, Task, TooLongError
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import Match, claims_of, matches, support, without_list_mark
from collab_cli.methods.reading.judge import bears_out, judge_for_steps
from collab_cli.methods.reading.passages import PASSAGES, WHOLE_TOKENS, find, may_read_all, not_found, shown
from collab_cli.methods.reading.steps import judge_in_turn
from collab_cli.methods.trace import Partial, Sentence, Trace
from collab_cli.methods.tuning import SURE_TO_ANSWER
from collab_cli.notices import notify

Run = Callable[[Problem], Task[Trace]]
_STDIN = "stdin"


@dataclass(frozen=True)
class _Gathered:
    passages: list[Passage]
    problem: Problem | None
    """With the passages before its question. None if they do not answer it."""
    completions: list[Completion] = field(default_factory=list)
    partial: Partial | None = None


def open_book(problem: Problem, passages: Sequence[Passage], piped: str = "") -> Problem:
    preamble = shown(passages)
    if not problem.long:
        return replace(problem, preamble=preamble, corpus=None)
    instruction = problem.prompter.prompts["read-long"].instruction
    return replace(problem, preamble=f"{preamble}\n{instruction}\n\n{piped}", corpus=None)


def run_open_book(problem: Problem, run: Run) -> Task[Trace]:
    if problem.long and problem.piped and problem.prompter.engine.may_fit(len(problem.piped)):
        with suppress(TooLongError):
            return (yield from _with_piped_text(problem, run))
    gathered = yield from problem.once(_gather)
    if gathered.problem is None:
        return not_found(gathered.passages, gathered.completions)
    trace = yield from gathered.problem.once(run)
    completions = [*gathered.completions, *trace.completions]
    return trace.replace(passages=gathered.passages, partial=gathered.partial, completions=completions)


def _with_piped_text(problem: Problem, run: Run) -> Task[Trace]:
    """It belongs to a long request, as if it had been typed before it. Alone, that makes a plain chat."""
    corpus, piped = problem.corpus, f"{problem.piped}\n\n"
    assert corpus
    if all(passage.path == _STDIN for passage in corpus.passages()):
        return (yield from run(replace(problem, preamble=piped, corpus=None)))
    own, partial = [passage for passage in corpus.passages() if passage.path == _STDIN], None
    if problem.purpose == "all" or may_read_all(problem):
        found = [passage for passage in _spread(problem, corpus) if passage.path != _STDIN]
        partial = _partial(len(found) + len(own), corpus)
    else:
        count = problem.settings.passages or PASSAGES
        ranked = corpus.search(f"{problem.sought} {piped}", count + len(own))
        found = [passage for passage in ranked if passage.path != _STDIN][:count]
    trace = yield from run(open_book(problem, found, piped))
    return trace.replace(passages=[*found, *own], partial=partial)


def _gather(problem: Problem) -> Task[_Gathered]:
    corpus, passages = problem.corpus, find(problem)
    assert corpus
    completions: list[Completion] = []
    if problem.purpose == "all":
        passages, completions = yield from _for_the_whole(problem, corpus, passages)
        return _Gathered(passages, open_book(problem, passages), completions, _partial(len(passages), corpus))
    if problem.purpose == "steps":
        is_found, read, completions = yield from judge_in_turn(problem)
        if not is_found:
            return _Gathered(passages, None, completions)
        passages = list(dict.fromkeys([read[0], *passages]))
    if problem.long and may_read_all(problem):
        everything = _spread(problem, corpus)
        passages = everything if len(everything) == len(corpus) else passages
    return _Gathered(passages, open_book(problem, passages) if passages else None, completions)


def _for_the_whole(
    problem: Problem, corpus: Corpus, found: list[Passage]
) -> Task[tuple[list[Passage], list[Completion]]]:
    """Where not all can be read, a request that names a topic is better served by the search."""
    if problem.settings.passages and found:
        return found, []
    spread = _spread(problem, corpus)
    if len(spread) == len(corpus) or not found:
        return spread, []
    verdict = yield from judge_for_steps(problem, found[0])
    return found if verdict.probability >= SURE_TO_ANSWER else spread, verdict.completions


def _partial(read: int, corpus: Corpus) -> Partial | None:
    if read >= len(corpus):
        return None
    notify(
        f"Only {read} of the documents' {len(corpus):,} passages were read. "
        "Give fewer files, or name a topic and say with --passages how many to read."
    )
    return Partial(read=read, total=len(corpus))


def _spread(problem: Problem, corpus: Corpus) -> list[Passage]:
    """All of the text, or where that is too long, passages from all over it."""
    most = min(WHOLE_TOKENS, problem.prompter.engine.max_length * 2 // 3)
    size = sum(len(passage.text) for passage in corpus.passages())
    passages = list(islice(corpus.passages(), 0, None, 1 + size // (LONGEST_TOKEN * most)))
    while len(passages) > 1 and (tokens := len(problem.prompter.template.encode(shown(passages)))) > most:
        kept = max(1, len(passages) * most // tokens)
        passages = [passages[place * len(passages) // kept] for place in range(kept)]
    return passages


def cited(problem: Problem, trace: Trace) -> Task[Trace]:
    """The trace with the sentences that support its answer, unless its method has named them."""
    question = problem.question
    answer = predict(trace, question.kind, question.choices, problem.settings.pool).prediction
    # That the word "no" stands in a sentence says nothing of the answer.
    if not answer or trace.sources or problem.purpose == "yesno":
        return trace
    if problem.long:
        return (yield from _checked(problem, answer, trace))
    options = by_letter(question.choices)
    # A number is predicted in a standard form, and the document may spell it as the model did.
    spellings = [options.get(answer, answer), *([trace.outputs[0].text] if question.kind == "number" else [])]
    found = (support(spelling, problem.sought, trace.passages) for spelling in spellings)
    return trace.replace(sources=next(filter(None, found), []))


def _checked(problem: Problem, answer: str, trace: Trace) -> Task[Trace]:
    """Every sentence is kept, and marked."""
    problem.on_stage("Checking")
    texts, sentences, completions = claims_of(answer), [], []
    for text, match in zip(texts, matches(texts, trace.passages), strict=True):
        supported, work = (yield from _supports(problem, match, text)) if match else (False, [])
        source = match.source if match and supported else None
        sentences.append(Sentence(text=text, supported=supported, source=source))
        completions += work
    sources = list(dict.fromkeys(sentence.source for sentence in sentences if sentence.source))
    return trace.replace(sentences=sentences, sources=sources, completions=[*completions, *trace.completions])


def _supports(problem: Problem, match: Match, sentence: str) -> Task[tuple[bool, list[Completion]]]:
    """A copy needs no judging, and a number that the quote lacks is never supported."""
    said = without_list_mark(sentence)
    if said.split() == without_list_mark(match.text).split():
        return True, []
    new_words = set(terms(said)) - set(terms(f"{match.passage.title} {match.text}"))
    if any(word[0].isdigit() for word in new_words):
        return False, []
    return (yield from bears_out(problem, match.passage.title, [match.source], said))
