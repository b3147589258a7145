"""Typed answers: each method's way to fill in a schema."""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.engine.request import Completion, Prompt, Request, Sampling, Task
from collab_cli.methods.fields.checks import checked
from collab_cli.methods.fields.draft import drafts_of
from collab_cli.methods.fields.filled import Filled, trace_of, voted
from collab_cli.methods.fields.source import Source, find_source
from collab_cli.methods.problem import Problem
from collab_cli.methods.trace import Output, Trace
from collab_cli.schemas.values import loaded

_NOTES_TOKENS = 600
_RETRIES = range(4)
_STEP_BY_STEP = "Let's think step by step."


def from_one_prompt(problem: Problem) -> Task[Trace]:
    source, completions = yield from problem.once(_first_lane)
    return _trace(problem, source, completions)


def from_each_wording(problem: Problem) -> Task[Trace]:
    """Each output is a valid value, to be scored alone."""
    source, first = yield from problem.once(_first_lane)
    others = yield [problem.typed_request([prompt]) for prompt in _wordings(problem, source)[1:]]
    completions = [*first, *(one for [one] in others)]
    traces = [_trace(problem, source, [one]) for one in completions]
    outputs = [trace.outputs[0].model_copy(update={"text": trace.value}) for trace in traces]
    return Trace(outputs=outputs, completions=[*source.completions, *completions])


def in_lockstep(problem: Problem) -> Task[Trace]:
    source = yield from problem.once(find_source)
    return (yield from fused_over(problem, source, _wordings(problem, source)))


def fused_over(problem: Problem, source: Source, prompts: Sequence[Prompt]) -> Task[Trace]:
    problem.on_stage(f"Filling in with {len(prompts)} prompts")
    [completions] = yield [problem.typed_request(prompts)]
    return _trace(problem, source, completions)


def after_reasoning(problem: Problem) -> Task[Trace]:
    source = yield from problem.once(find_source)
    return (yield from _sampled(problem, source, 1, reasons=True))


def by_vote(problem: Problem, samples: int | None = None) -> Task[Trace]:
    """A value that stands in a text needs no reasoning, so only the answers to a request begin with some."""
    source = yield from problem.once(find_source)
    count = samples or problem.settings.samples[-1]
    return (yield from _sampled(problem, source, count, reasons=not source.sheet.is_source))


def with_checks(problem: Problem) -> Task[Trace]:
    """What `auto` does."""
    source = yield from problem.once(find_source)
    if not source.sheet.is_source:
        return (yield from (from_one_prompt if problem.settings.effort == "low" else by_vote)(problem))
    _, completions = yield from problem.once(_first_lane)
    [draft] = drafts_of(completions, source.sheet.schema, problem.prompter.vocabulary)
    problem.on_stage("Checking")
    filled, work = yield from checked(source.sheet, draft, problem.probe)
    return trace_of(source, filled, completions, work).replace(route="fields")


def from_outputs(problem: Problem, trace: Trace) -> Task[Trace]:
    """For a method of the user's own, whose answers `problem.request` has kept to the grammar."""
    source = yield from problem.once(find_source)
    texts = {output.text for output in trace.outputs}
    answers = [one for one in trace.completions if one.request.constraint and one.text in texts]
    if not answers:
        # It has answered in words, and the model puts those into the fields.
        lead = f"{trace.outputs[0].text}\n{source.sheet.file.lead}" if trace.outputs else None
        [answers] = yield [problem.typed_request([source.sheet.prompt(0, lead)])]
    typed = _trace(problem, source, answers, trace.completions)
    return typed.replace(reading="answer", wordings=trace.wordings)


def _first_lane(problem: Problem) -> Task[tuple[Source, list[Completion]]]:
    source = yield from problem.once(find_source)
    problem.on_stage("Filling in")
    request = problem.typed_request([source.sheet.prompt(0)])
    [completions] = yield [request]
    if completions[0].finish == "stop" and not _fits(source, completions[0]):
        # A grammar cannot see to everything, such as that a value fits only one branch of a `oneOf`.
        [others] = yield [replace(request, samples=_RETRIES, sampling=Sampling(temperature=1))]
        completions = [one for one in others if _fits(source, one)][:1] or completions
    return source, completions


def _fits(source: Source, completion: Completion) -> bool:
    return completion.finish == "stop" and source.sheet.schema.allows(loaded(completion.text))


def _wordings(problem: Problem, source: Source) -> list[Prompt]:
    """Ours, or the user's wordings of the question."""
    sheet, theirs = source.sheet, problem.question.paraphrases
    if not theirs:
        return [sheet.prompt(lane) for lane in range(min(sheet.lanes, problem.settings.paraphrases + 1))]
    others = [
        replace(sheet, instruction=one) if problem.corpus else replace(sheet, text=one) for one in theirs
    ]
    return [one.prompt(0) for one in (sheet, *others)]


def _sampled(problem: Problem, source: Source, count: int, reasons: bool) -> Task[Trace]:
    prompter, sheet = problem.prompter, source.sheet
    problem.on_stage(f"Filling in {count} times")
    if prompter.settings.think or not reasons:
        request = problem.typed_request([sheet.prompt(0)])
        [completions] = yield [replace(request, samples=range(count), sampling=prompter.chain_sampling)]
        return _trace(problem, source, completions)
    opening = sheet.prompt(0, _STEP_BY_STEP)
    seed, stop = problem.seed("chain"), (sheet.file.lead, "```", "\n{")
    [notes] = yield [
        Request(
            [opening],
            _NOTES_TOKENS,
            range(count),
            seed,
            prompter.chain_sampling,
            stop=stop,
            scored=False,
            stop_on_loop=True,
        )
    ]
    prompts = [sheet.prompt(0, f"{_STEP_BY_STEP} {one.text.strip()}\n{sheet.file.lead}") for one in notes]
    completions = [one for [one] in (yield [problem.typed_request([prompt]) for prompt in prompts])]
    trace = _trace(problem, source, completions, notes)
    outputs = [
        Output.of(one).model_copy(update={"thought": why.text})
        for one, why in zip(completions, notes, strict=True)
    ]
    return trace.replace(outputs=outputs)


def _trace(
    problem: Problem, source: Source, answers: Sequence[Completion], also: Sequence[Completion] = ()
) -> Trace:
    schema = source.sheet.schema
    drafts = drafts_of(answers, schema, problem.prompter.vocabulary)
    filled: Filled = voted(drafts, len(answers), schema)
    return trace_of(source, filled, answers, also)
