"""An answer from source code, which seldom says anything in words that could be copied.

The model answers in a sentence of its own, and names the line that shows it. If it then doubts its sentence,
the passage with that line is quoted instead.
"""

import re
from collections.abc import Sequence
from statistics import fmean

from collab_cli.documents import Corpus, Passage
from collab_cli.documents.formats.code import is_code
from collab_cli.engine.request import Request, Task
from collab_cli.engine.template import Message
from collab_cli.methods.decide import Outcome, weigh
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.choosing import choose_passages
from collab_cli.methods.reading.evidence import copied, holds, nearest, support
from collab_cli.methods.reading.judge import YES_OR_NO, judge_by_meaning
from collab_cli.methods.reading.keeping import share_of_words
from collab_cli.methods.reading.passages import not_found, with_question
from collab_cli.methods.reading.steps import quoted
from collab_cli.methods.reading.yes_or_no import SETTLE, copy_evidence, settling_prompt
from collab_cli.methods.trace import Output, Sentence, Trace
from collab_cli.methods.tuning import SURE_READING

_PASSAGES = {"low": 2, "normal": 6, "high": 10}
_SENTENCE_TOKENS = 80
_LITERAL = re.compile(r"`[^`]+`|\b\d+(?:[.,]\d+)*")
"""What a reader would type or rely on to the letter."""


def is_about_code(problem: Problem) -> bool:
    assert problem.corpus
    found = problem.corpus.search(problem.sought, problem.settings.passages or _PASSAGES["normal"])
    return any(is_code(passage.path) for passage in found)


def or_explained(problem: Problem, short: Trace) -> Task[Trace]:
    """`short` if it is sure, or if the explanation has most of its words. With no answer, the explanation."""
    [answer] = short.outputs
    if (answer.probability or 0) > 0.5:
        return short
    explained = yield from explain(problem)
    completions = [*short.completions, *explained.completions]
    if short.abstained:
        return explained.replace(completions=completions)
    if fmean(holds(explained.outputs[0].text, word) for word in answer.text.split()) > 0.5:
        return short.replace(completions=completions)
    return not_found(short.passages, completions)


def explain(problem: Problem) -> Task[Trace]:
    chosen = yield from choose_passages(problem, Corpus.search, _PASSAGES[problem.settings.effort])
    passages = chosen.best
    if not passages:
        return not_found(chosen.nearest, chosen.completions)
    problem.on_stage(f"Explaining {len(passages)} passage{'s' * (len(passages) > 1)}")
    prompt = settling_prompt(problem, passages, 0)
    [[said]] = yield [Request([prompt], _SENTENCE_TOKENS, stop=("\n",))]
    sentence = said.text.strip()
    copy = yield from copy_evidence(problem, prompt, sentence)
    source = max(passages, key=lambda one: share_of_words(problem, [one], f"{sentence} {copy.text}"))
    own = yield from _second_thoughts(problem, passages, sentence)
    verdict = yield from judge_by_meaning(problem, [source])
    completions = [*chosen.completions, copy, *own.completions, *verdict.completions, said]
    trust = float(own.probabilities[0])
    if fmean([trust, verdict.probability]) <= 0.5:
        return not_found(passages, completions)
    is_whole = said.finish == "stop" and bool(sentence) and not sentence.endswith(":")
    literals = [one for one in _LITERAL.findall(sentence) if not holds(problem.sought, one)]
    places = [support(one, sentence, [source])[:1] for one in literals]
    if trust < SURE_READING or not is_whole or not all(places):
        return quoted(problem, list(dict.fromkeys([source, *passages])), completions)
    lines = [
        *(place for [place] in places),
        *nearest(sentence, [source]),
        *(match.source for match in copied(copy.text, [source])),
    ]
    lines = [one for one in lines if not any(one.quote in other.quote != one.quote for other in lines)]
    return Trace(
        outputs=[Output.of(said).model_copy(update={"text": sentence})],
        passages=passages,
        sources=list(dict.fromkeys(lines)),
        sentences=[Sentence(text=sentence, supported=True, source=lines[0])],
        route="explained",
        reading="whole",
        completions=completions,
    )


def _second_thoughts(problem: Problem, passages: Sequence[Passage], sentence: str) -> Task[Outcome]:
    prompter = problem.prompter
    first, then = prompter.prompts[SETTLE], prompter.prompts["read-own"]
    turns = [
        Message("user", first.wordings[0].replace("{text}", with_question(problem, passages))),
        Message("assistant", f"{first.lead} {sentence}"),
        Message("user", then.instruction),
    ]
    prompt = prompter.template.conversation([*prompter.system(), *turns], False, then.lead)
    return weigh(prompter.template, [prompt], YES_OR_NO)
