"""The methods by name, and several of them on one question."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from collab_cli.engine.request import Completion, Task
from collab_cli.errors import InputError
from collab_cli.methods.auto import AUTO
from collab_cli.methods.chains import as_chain
from collab_cli.methods.fields import by_vote, from_outputs
from collab_cli.methods.fields.source import find_source
from collab_cli.methods.method import Method
from collab_cli.methods.origin import ORIGIN
from collab_cli.methods.plugins import Plugin, load_plugins
from collab_cli.methods.problem import Problem
from collab_cli.methods.reading.open_book import cited, run_open_book
from collab_cli.methods.reading.purpose import route_with_documents
from collab_cli.methods.route import choose_form
from collab_cli.methods.self_collab import COLLAB, PARAAVG
from collab_cli.methods.self_collab.merging import merging, wants_merging
from collab_cli.methods.self_consistency import CHAT, COT, DIRECT, SC, sc
from collab_cli.methods.settings import Settings
from collab_cli.methods.trace import Trace

BUILT_IN = {method.name: method for method in (SC, PARAAVG, COLLAB, ORIGIN, AUTO, DIRECT, COT, CHAT)}
"""They run in this order, in which each finds the most of its prompts still cached."""
PRESETS = {"self-collab": (ORIGIN, PARAAVG, COLLAB), "self-consistency": (DIRECT, COT, SC)}
"""What each paper compares. The last is the paper's own method."""


def implied_method(flags: dict[str, Any]) -> str:
    """Where none is named."""
    if flags.get("paraphrases") is not None:
        return COLLAB.name
    if flags.get("preset"):
        return PRESETS[flags["preset"]][-1].name
    return AUTO.name if flags.get("samples") is None else SC.name


def find_methods(
    wanted: Sequence[str | Method], settings: Settings, plugins: Sequence[Plugin] = ()
) -> list[Method]:
    """With several sample counts, `sc` becomes `sc@3`, `sc@5` and so on. So may `collab`."""
    names = [one if isinstance(one, str) else one.name for one in wanted]
    plugins = [*plugins, *(one for one in wanted if isinstance(one, Method))]
    known = dict(BUILT_IN)
    for method, source in load_plugins(plugins, wanted=set(names) - known.keys()):
        if known.setdefault(method.name, method) is not method:
            raise InputError(f'{source}: there is a method "{method.name}" already; choose another name.')
    methods: list[Method] = []
    for name in dict.fromkeys(names):
        if name not in known:
            raise InputError(f'--method: there is no "{name}"; choose from {", ".join(sorted(known))}.')
        methods += _variants(known[name], settings)
    return methods


def _variants(method: Method, settings: Settings) -> list[Method]:
    several = len(settings.samples) > 1
    if method is SC and several:
        return [_vote_of(count) for count in settings.samples]
    if method is COLLAB and wants_merging(settings):
        return [merging(f"collab@{count}" if several else "collab", count) for count in settings.samples]
    return [method]


def _vote_of(samples: int) -> Method:
    return replace(
        SC,
        name=f"sc@{samples}",
        run=partial(sc, samples=samples),
        fills=partial(by_vote, samples=samples),
        overrides={"samples": [samples]},
    )


def run_methods(problem: Problem, methods: Sequence[Method]) -> Task[dict[str, Trace | Exception]]:
    """Each method's trace for an evaluation, or what it raised: one failure must not cost the others."""
    places = {name: place for place, name in enumerate(BUILT_IN)}
    traces: dict[str, Trace | Exception] = {}
    problem.scores_chains = any(method.weighs_chains for method in methods)
    # The widest vote comes first, and draws all the chains in one batch.
    widest_first = methods[::-1]
    for method in sorted(widest_first, key=lambda method: places.get(method.family, len(places))):
        given = problem if method.finds_own_form else problem.in_form(problem.question.kind)
        try:
            routed, routing = yield from route(given, method)
            trace = yield from run_routed(routed, method)
            if trace.reading == "whole":
                trace = yield from as_chain(problem.in_form(problem.question.kind), trace)
            traces[method.name] = trace.replace(completions=[*routing, *trace.completions])
        except Exception as error:
            traces[method.name] = error
    return {method.name: traces[method.name] for method in methods}


def route(problem: Problem, method: Method) -> Task[tuple[Problem, list[Completion]]]:
    """The problem with the form of its answer settled, and the work that this took."""
    if problem.question.schema:
        return problem.in_form("text"), []
    forms = problem.forms
    if "long" in forms and method.full_replies == "always":
        forms = ("long",)
    elif "long" in forms and method.full_replies == "never":
        forms = ("text", "number")
    # Whoever names another method wants its short answer, wherever that is the likelier need.
    if problem.corpus:
        return (yield from route_with_documents(problem, forms, method.reads))
    form, completions = yield from choose_form(problem, forms, wary=method.finds_own_form)
    return problem.in_form(form), completions


def run_routed(problem: Problem, method: Method) -> Task[Trace]:
    """The trace, with its `reading` and `shared_as` filled in."""
    problem.scores_chains |= method.weighs_chains
    if problem.question.schema:
        trace = yield from _fill(problem, method)
        return trace.replace(reading=trace.reading or method.reading, shared_as=method.name)
    if problem.corpus is None or method.reads_itself(problem):
        trace = yield from problem.once(method.run)
    else:
        trace = yield from run_open_book(problem, method.run)
    trace = trace.replace(reading=trace.reading or method.reading, shared_as=trace.shared_as or method.name)
    if not trace.passages or trace.abstained:
        return trace
    # Methods that share their outputs can still give different answers, and so cite different sentences.
    return (yield from cited(problem, trace)).replace(shared_as=method.name)


def _fill(problem: Problem, method: Method) -> Task[Trace]:
    if method.fills:
        return (yield from method.fills(problem))
    source = yield from problem.once(find_source)
    closed = replace(problem, preamble=f"{source.sheet.text}\n\n", corpus=None) if problem.corpus else problem
    return (yield from from_outputs(problem, (yield from method.run(closed))))
