"""A question of how or why, answered in the documents' own words, so that no step can be invented.

The model only points: it says which passage answers the question, and copies the part that does.
"""

from itertools import islice, pairwise, takewhile

from collab_cli.documents import Corpus, Passage, terms
from collab_cli.documents.sentences import Span, sentence_spans
from collab_cli.documents.splitting import TITLE_SEPARATOR
from collab_cli.engine.request import Completion, Request, Task
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.evidence import LIST_MARK, Match, matches, sentences_of
from collab_cli.methods.reading.judge import ANSWER, Verdict, judge_for_steps
from collab_cli.methods.reading.passages import find, may_read_all, not_found
from collab_cli.methods.trace import Output, Sentence, Trace
from collab_cli.methods.tuning import MAY_ANSWER, SURE_TO_ANSWER

_PASSAGES = {"low": 2, "normal": 4, "high": 10}
_COPIED_TOKENS = 48
"""A copy that is longer than this is taken to run to the passage's end."""
_MOST_ADDED = 2
_GAP = "\n[…]\n"


def quote_steps(problem: Problem) -> Task[Trace]:
    verdicts = yield from judge_in_turn(problem)
    read = [passage for verdict in verdicts for passage in verdict.passages]
    completions = [completion for verdict in verdicts for completion in verdict.completions]
    if not verdicts or verdicts[0].probability < MAY_ANSWER:
        return not_found(read, completions)
    prompt = verdicts[0].prompt.extended(problem.prompter.template.encode(ANSWER))
    [[copy]] = yield [Request([prompt], _COPIED_TOKENS, stop=("\n\n",), scored=False)]
    assert problem.corpus
    parts = _in_context(problem.corpus, _copied(copy, read[0]))
    text = _written(parts)
    if problem.on_text:
        problem.on_text(text)
    sentences = [sentence for part in parts for sentence in _sentences(part)]
    return Trace(
        outputs=[Output(text=text, finish="stop", tokens=len(copy.tokens))],
        passages=read,
        sources=[part.source for part in parts],
        sentences=sentences,
        route="quoted",
        reading="whole",
        completions=[*completions, copy],
    )


def judge_in_turn(problem: Problem) -> Task[list[Verdict]]:
    """Passages are read one by one until the model is sure of one. The best verdict comes first."""
    assert problem.corpus
    passages = find(problem, count=_PASSAGES[problem.settings.effort])
    if problem.settings.effort != "low" and may_read_all(problem):
        passages = list(dict.fromkeys([*passages, *problem.corpus.passages()]))
    verdicts: list[Verdict] = []
    for number, passage in enumerate(passages, 1):
        problem.on_stage(f"Reading passage {number}")
        verdicts.append((yield from judge_for_steps(problem, passage)))
        if verdicts[-1].probability >= SURE_TO_ANSWER:
            break
    return sorted(verdicts, key=lambda verdict: -verdict.probability)


def _copied(copy: Completion, passage: Passage) -> Match:
    """From the first sentence that was copied to the last, so that no step between them is lost."""
    spans = [match.span for match in matches(sentences_of(copy.text), [passage]) if match]
    start = min((span[0] for span in spans), default=0)
    is_whole = spans and copy.finish == "stop"
    return Match(passage, (start, max(span[1] for span in spans) if is_whole else len(passage.text)))


def _in_context(corpus: Corpus, part: Match) -> list[Match]:
    """A section's first sentence says where its steps apply, and a list may go on in its next passage."""
    passage, (start, end) = part
    section = corpus.section(passage)
    parts = [part]
    first, last = _opening(section[0])
    is_table = section[0].text.startswith("|", first)
    if TITLE_SEPARATOR in passage.title and not is_table:
        if section[0] == passage and (start < last or not passage.text[last:start].strip()):
            parts = [Match(passage, (first, max(last, end)))]
        else:
            parts.insert(0, Match(section[0], (first, last)))
    if not passage.text[end:].strip():
        going_on = takewhile(lambda one: LIST_MARK.match(one.text), section[section.index(passage) + 1 :])
        parts += [Match(one, (0, len(one.text))) for one in islice(going_on, _MOST_ADDED)]
    return parts


def _opening(passage: Passage) -> Span:
    """Its first sentence that does not just repeat the title."""
    spans, title = sentence_spans(passage.text, passage.rows), set(terms(passage.title))
    telling = (span for span in spans if set(terms(passage.text[slice(*span)])) - title)
    return next(telling, spans[0])


def _written(parts: list[Match]) -> str:
    """A mark shows where text was left out."""
    text = parts[0].indent + parts[0].text
    for before, part in pairwise(parts):
        runs_on = before.span[1] == len(before.passage.text) and part.span[0] == 0
        text += ("\n" if runs_on else _GAP) + part.indent + part.text
    return text


def _sentences(part: Match) -> list[Sentence]:
    passage, (start, end) = part
    spans = (span for span in sentence_spans(passage.text, passage.rows) if start <= span[0] < end)
    found = (Match(passage, span) for span in spans)
    return [Sentence(text=match.text, supported=True, source=match.source) for match in found]
