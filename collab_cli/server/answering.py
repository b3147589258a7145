"""A method's Answer as a reply in a conversation."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise

from collab_cli.answers import vote
from collab_cli.api.answer import NOT_SURE, Answer
from collab_cli.api.asker import Asker
from collab_cli.api.grounds import grounds
from collab_cli.engine.request import Completion, Request, T, Task, TooLongError, shared_length
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.methods.prediction import read_output
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output
from collab_cli.server.writer import NO_LIMIT, Counts, Emit, Logprob, Options, Piece, Verdict, Work, Writer

_FOOTER = re.compile(r"\n\n---\n(?:\n    .+)+\s*")


def answer_all(replies: Iterable[Work], emit: Emit) -> Task[Counts]:
    """One after another, since each fills a batch by itself. Their pieces are numbered here."""
    completions: list[Completion] = []
    for index, reply in enumerate(replies):
        yield from _adjusted(reply(partial(_numbered, emit, index)), lambda request: request, completions)
    prompts = sorted({(), *(prompt.tokens for one in completions for prompt in one.request.prompts)})
    return Counts(
        prompt=sum(len(tokens) - shared_length(tokens, before) for before, tokens in pairwise(prompts)),
        completion=sum(len(one.tokens) for one in completions if not one.request.continuation),
    )


def _numbered(emit: Emit, index: int, piece: Piece) -> None:
    emit(replace(piece, index=index))


def reply_to(asker: Asker, problem: Problem, options: Options, footer: bool, emit: Emit) -> Task[None]:
    """A long answer is passed on as it is written, and any other once it is settled."""
    completions: list[Completion] = []
    writer = Writer(0, options, emit)
    if options.echo:
        emit(Piece(0, problem.text))
    problem = replace(
        problem,
        on_text=writer.write,
        on_thought=writer.think,
        on_retract=writer.on_retract,
        goes_on=writer.goes_on,
    )
    answer = yield from _adjusted(asker.answer(problem), partial(_adjust, options), completions)
    output = _output_behind(answer, problem.question.choices)
    if output and output.thought and not writer.thought:
        writer.think(output.thought)
    refusal = NOT_SURE if answer.abstained and options.schema else None
    if not writer.wrote and not refusal:
        writer.write(_text(answer, output))
    verdict = Verdict.model_validate(answer, from_attributes=True)
    if answer.kind == "long":
        verdict.answer = None
    if options.logit_bias:
        # No calibration was made with it.
        verdict.p_correct = None
    cut_off = bool(output and output.finish == "length" and output.forced is None)
    vocabulary = problem.prompter.vocabulary
    logprobs = _logprobs(output.text, completions, vocabulary) if output and options.top is not None else []
    below = footer_of(verdict, grounds(answer)) if footer and not options.schema else ""
    writer.end(cut_off, text=below, verdict=verdict, logprobs=logprobs, refusal=refusal)


def _adjust(options: Options, request: Request) -> Request:
    """With what a caller can ask of every sample, and `ask` has no setting for."""
    return replace(
        request,
        scored=request.scored or options.top is not None,
        top=max(request.top, options.top or 0),
        logit_bias={**request.logit_bias, **options.logit_bias},
        stop_on_loop=request.stop_on_loop or request.max_tokens >= NO_LIMIT,
    )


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
    if answer.abstained or answer.kind == "typed":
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


def footer_of(verdict: Verdict, sources: Iterable[str] = ()) -> str:
    lines = []
    if verdict.p_correct is not None:
        lines.append(f"Chance of being right: {verdict.p_correct:.2f}")
    elif verdict.confidence is not None:
        lines.append(f"Confidence: {verdict.confidence:.2f} (raw)")
    if len(verdict.votes) > 1:
        lines.append("Votes: " + "; ".join(f"{text} ({count})" for text, count in verdict.votes.items()))
    if verdict.partial:
        lines.append(f"Only {verdict.partial.read} of {verdict.partial.total:,} passages were read.")
    lines += sources
    # An indented block is shown as it stands, so a document's text cannot become a link or an image.
    block = "".join(f"\n    {' '.join(line.split())}" for line in lines)
    return f"\n\n---\n{block}" if lines else ""


def without_footer(reply: str) -> str:
    """A model that saw one in an earlier turn would make up its own."""
    start = reply.rfind("\n\n---\n")
    return reply[:start] if start >= 0 and _FOOTER.fullmatch(reply, start) else reply
