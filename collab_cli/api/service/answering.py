"""A method's Answer as a reply in a conversation."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise

from collab_cli.answers import vote
from collab_cli.api.answer import Answer
from collab_cli.api.asker import Asker
from collab_cli.api.service.pieces import Counts, Cutter, Emit, Logprob, Options, Piece, Verdict
from collab_cli.engine.request import Completion, Request, T, Task, TooLongError, shared_length
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.methods.prediction import read_output
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output

_FOOTER = re.compile(r"\n\n---\n(?:\n    .+)+\s*")


def answer_all(
    asked: Sequence[tuple[Asker, Problem]], options: Options, emit: Emit, footer: bool
) -> Task[Counts]:
    """One after another, since each fills a batch by itself."""
    completions: list[Completion] = []
    for index, (asker, problem) in enumerate(asked):
        if options.echo:
            emit(Piece(index, problem.text))
        completions += yield from _Reply(index, options, emit).answer(asker, problem, footer)
    prompts = sorted({(), *(prompt.tokens for one in completions for prompt in one.request.prompts)})
    return Counts(
        prompt=sum(len(tokens) - shared_length(tokens, before) for before, tokens in pairwise(prompts)),
        completion=sum(len(one.tokens) for one in completions if not one.request.continuation),
    )


class _Reply:
    """A long answer is passed on as it is written, and any other once it is settled."""

    def __init__(self, index: int, options: Options, emit: Emit) -> None:
        self._index = index
        self._options = options
        self._emit = emit
        self._cutter = Cutter(options.stop)
        self._wrote = self._thought = False

    def answer(self, asker: Asker, problem: Problem, footer: bool) -> Task[list[Completion]]:
        completions: list[Completion] = []
        task = asker.answer(replace(problem, on_text=self._write))
        answer = yield from _adjusted(task, self._adjust, completions)
        output = _output_behind(answer, problem.question.choices)
        if output and output.thought and not self._thought:
            self._think(output.thought)
        if not self._wrote:
            self._write(_text(answer, output))
        cut = output and output.finish == "length" and output.forced is None and not self._cutter.stopped
        last = Piece(self._index, self._cutter.rest(), finish="length" if cut else "stop")
        last.verdict = Verdict.model_validate(answer, from_attributes=True)
        if answer.kind == "long":
            last.verdict.answer = None
        if footer:
            last.text += _footer(last.verdict)
        if output and self._options.top is not None:
            last.logprobs = _logprobs(output.text, completions, problem.prompter.vocabulary)
        self._emit(last)
        return completions

    def _adjust(self, request: Request) -> Request:
        if request.on_text == self._write:
            request = replace(request, stop=(*request.stop, *self._options.stop), on_thought=self._think)
        if self._options.top is not None:
            request = replace(request, scored=True, top=max(request.top, self._options.top))
        return request

    def _write(self, text: str) -> None:
        self._wrote = True
        self._emit(Piece(self._index, self._cutter.add(text.encode())))

    def _think(self, text: str) -> None:
        self._thought = True
        self._emit(Piece(self._index, thought=text))


def _adjusted(task: Task[T], adjust: Callable[[Request], Request], completions: list[Completion]) -> Task[T]:
    """The task with each of its requests changed. Their completions are added to `completions`."""
    step: Callable[[], Sequence[Request]] = partial(next, task)
    with closing(task):
        while True:
            try:
                requests = step()
            except StopIteration as end:
                result: T = end.value
                return result
            try:
                groups = yield [adjust(request) for request in requests]
                completions += [completion for group in groups for completion in group]
                step = partial(task.send, groups)
            except TooLongError as error:
                step = partial(task.throw, error)


def _output_behind(answer: Answer, choices: Sequence[str]) -> Output | None:
    """Of a vote, a chain that reached the winning answer, if possible by itself."""
    if answer.abstained:
        return None
    if answer.kind == "long" or len(answer.outputs) == 1:
        return answer.outputs[0]
    kind = answer.kind

    def agrees(output: Output) -> bool:
        tally = vote([read_output(output, "vote", kind, choices), answer.answer], kind)
        return tally.valid == 2 and len(tally.votes) == 1

    outputs = sorted(answer.outputs, key=lambda output: (output.forced is not None, output.finish != "stop"))
    return next(filter(agrees, outputs), None) if answer.answer else outputs[0]


def _logprobs(text: str, completions: Sequence[Completion], vocabulary: Vocabulary) -> list[Logprob]:
    """A method may keep only the beginning of what the model wrote. Empty if the model wrote no such text."""
    written = [one for one in completions[::-1] if not one.request.continuation and one.text.startswith(text)]
    logprobs, spelled = [], b""
    for step in min(written, key=lambda one: len(one.text)).steps if written else ():
        if len(spelled.lstrip()) >= len(text.lstrip().encode()):
            break
        logprobs.append(Logprob.of(step, vocabulary))
        spelled += logprobs[-1].piece
    return logprobs


def _text(answer: Answer, output: Output | None) -> str:
    # The caller gave the options without letters.
    if answer.choice and (output is None or output.text == answer.answer):
        return answer.choice
    if output is None:
        return str(answer)
    if output.forced is not None and answer.answer:
        return f"{output.text}\n\nThe answer is {answer.answer}.".lstrip()
    return output.text


def _footer(verdict: Verdict) -> str:
    lines = []
    if verdict.p_correct is not None:
        lines.append(f"Chance of being right: {verdict.p_correct:.2f}")
    elif verdict.confidence is not None:
        lines.append(f"Confidence: {verdict.confidence:.2f} (raw)")
    if len(verdict.votes) > 1:
        lines.append("Votes: " + "; ".join(f"{text} ({count})" for text, count in verdict.votes.items()))
    for source in verdict.sources:
        lines.append(f"{source.place}: {source.quote}")
    # An indented block is shown as it stands, so a document's text cannot become a link or an image.
    block = "".join(f"\n    {' '.join(line.split())}" for line in lines)
    return f"\n\n---\n{block}" if lines else ""


def without_footer(reply: str) -> str:
    """A model that saw one in an earlier turn would make up its own."""
    start = reply.rfind("\n\n---\n")
    return reply[:start] if start >= 0 and _FOOTER.fullmatch(reply, start) else reply
