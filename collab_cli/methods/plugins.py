"""Methods of the user's own: from a Python file, an installed package, or given as values."""

import os
import re
import traceback
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import entry_points
from math import inf
from operator import index
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from collab_cli.engine.request import Fusion, Request, T, Task, TooLongError
from collab_cli.errors import CollabError, InputError
from collab_cli.methods import plugin_revision
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompts import bundled_prompts
from collab_cli.methods.settings import MAX_SAMPLES, Settings
from collab_cli.methods.trace import Reading, Trace
from collab_cli.stored import explain

ENTRY_POINTS = "collab.methods"
Plugin = Method | str | os.PathLike[str]


class _Fields(BaseModel):
    """What a Method's fields must be. A plug-in has no type checker to say so."""

    name: str
    run: Callable[..., object]
    reading: Reading
    baselines: tuple[str, ...]
    settings: tuple[str, ...]
    prompts: tuple[str, ...]
    revision: str


def load_plugins(plugins: Sequence[Plugin], wanted: Collection[str]) -> Iterator[tuple[Method, str]]:
    """Each method, and where it comes from. An installed one is imported only if it is `wanted`."""
    given = [pair for plugin in _distinct(plugins) for pair in _methods_of(plugin)]
    missing = set(wanted) - {method.name for method, _ in given}
    for entry in entry_points(group=ENTRY_POINTS) if missing else ():
        if entry.name in missing:
            with _blamed(entry.value, InputError):
                method = entry.load()
            if not isinstance(method, Method) or method.name != entry.name:
                raise InputError(f'{entry.value} is not a Method named "{entry.name}"; mend its entry point.')
            given.append((method, entry.value))
    return ((_guarded(method, source), source) for method, source in given)


def _distinct(values: Sequence[T]) -> list[T]:
    """A Method with a list where a tuple belongs cannot be hashed."""
    return [value for place, value in enumerate(values) if value not in values[:place]]


def _methods_of(plugin: Plugin) -> list[tuple[Method, str]]:
    if isinstance(plugin, Method):
        return [(plugin, _file_of(plugin) or plugin.name)]
    file = os.fspath(plugin)
    if not Path(file).is_file():
        raise InputError(f"--plugin: {file} is not a file.")
    with _blamed(file, InputError):
        values = plugin_revision.run_file(file).values()
    # A built-in method that the file only imports is not its own.
    methods = [value for value in values if isinstance(value, Method) and not _is_ours(_file_of(value))]
    if not methods:
        raise InputError(f'{file} defines no method; add a line such as MINE = Method("mine", mine).')
    return [(method, file) for method in _distinct(methods)]


def _guarded(method: Method, source: str) -> Method:
    """Its revision follows its files, so that an edit is noticed without the author's help."""
    try:
        _Fields.model_validate(vars(method))
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}.") from None
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", method.name):
        raise InputError(f'{source}: "{method.name}" cannot name a method; use a-z, 0-9, _ and -.')
    if unknown := set(method.prompts) - bundled_prompts().keys():
        raise InputError(f'{source}: there is no prompt "{min(unknown)}"; see `collab prompts`.')
    if unknown := set(method.settings) - Settings.model_fields.keys():
        raise InputError(f'{source}: there is no setting "{min(unknown)}".')
    file, revision = Path(_file_of(method)), method.revision
    if revision == Method.revision and file.is_file():
        revision = plugin_revision.revision(file, Path(source))
    return replace(method, run=partial(_run, method.run, source), revision=revision)


def _run(run: Callable[[Problem], Task[Trace]], source: str, problem: Problem) -> Task[Trace]:
    """Passes requests and completions through, so that no slip of a plug-in reaches the engine."""
    with _blamed(source, CollabError):
        task = run(problem)
        if not isinstance(task, Generator):
            raise TypeError("a method must yield a list of requests")
        step: Callable[[], Any] = partial(next, task)
        while True:
            try:
                requests = step()
            except StopIteration as end:
                return _checked_trace(end.value)
            if fault := _fault(requests, problem.prompter.vocabulary.size):
                task.throw(TypeError(fault))
                raise TypeError(fault)
            raised: list[Exception] = []
            try:
                step = partial(task.send, (yield [_shielded(request, raised) for request in requests]))
            except TooLongError as error:
                step = partial(task.throw, error)
            if raised:
                raise raised[0]


def _checked_trace(trace: object) -> Trace:
    """It has to be read back from a run."""
    if not isinstance(trace, Trace) or not (trace.outputs or trace.abstained):
        raise TypeError("a method must return a Trace with at least one output")
    try:
        Trace.model_validate(vars(trace)).model_dump_json(warnings="error")
    except ValueError as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise TypeError(f"the Trace cannot be stored: {reason}") from None
    return trace


def _fault(requests: Any, vocabulary: int) -> str | None:
    if not isinstance(requests, list | tuple) or not all(isinstance(one, Request) for one in requests):
        return "a method must yield a list of requests"
    for request in requests:
        for field, (holds, rule) in _rules(vocabulary).items():
            with suppress(TypeError, AttributeError):
                if holds(getattr(request, field)):
                    continue
            return f"a request's {field} must be {rule}"
    return None


@cache
def _rules(vocabulary: int) -> dict[str, tuple[Callable[[Any], object], str]]:
    """For the fields of a Request, a test and what it asks for."""

    def tokens(value: Any) -> bool:
        return isinstance(value, tuple) and all(0 <= index(token) < vocabulary for token in value)

    def prompts(value: Any) -> bool:
        return len(value) > 0 and all(one.tokens and tokens(one.tokens) and one.weight >= 0 for one in value)

    def sampling(value: Any) -> bool:
        return bool(0 <= value.temperature < inf and 0 < value.top_p <= 1 and index(value.top_k) >= 0)

    return {
        "prompts": (prompts, "a list of one or more results of problem.prompt"),
        "max_tokens": (lambda value: index(value) > 0, "a whole number above 0"),
        "samples": (
            lambda value: value.start >= 0 and 0 < len(value) <= MAX_SAMPLES,
            "a range such as range(5)",
        ),
        "seed": (lambda value: isinstance(value, str), "a text, as problem.seed gives"),
        "fusion": (get_args(Fusion).__contains__, "logit or prob"),
        "stop": (
            lambda value: not isinstance(value, str) and all(map(str.__len__, value)),
            "a tuple of texts",
        ),
        **dict.fromkeys(("sampling", "thought_sampling"), (sampling, "like Sampling(0.7, top_p=0.9)")),
        "continuation": (tokens, "a tuple of the model's tokens"),
    }


def _shielded(request: Request, raised: list[Exception]) -> Request:
    """The engine ends a whole job if a callback raises, and a job holds the other methods too."""

    def call(callback: Callable[[str], Any], text: str) -> Any:
        try:
            return callback(text)
        except Exception as error:
            raised.append(error)
            return False

    check, on_text = (callback and partial(call, callback) for callback in (request.check, request.on_text))
    return replace(request, check=check, on_text=on_text)


@contextmanager
def _blamed(source: str, kind: type[CollabError]) -> Iterator[None]:
    """An exception becomes a message with the plug-in's file and line."""
    try:
        yield
    except TooLongError:
        raise
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        where = f"{own[-1].filename} line {own[-1].lineno}" if own else source
        raise kind(f"{where}: {type(error).__name__}: {error}") from error


def _file_of(method: Method) -> str:
    code = getattr(method.run.func if isinstance(method.run, partial) else method.run, "__code__", None)
    return code.co_filename if code else ""


def _is_ours(file: str) -> bool:
    return Path(file).is_relative_to(Path(__file__).parents[1])


def _is_users(file: str) -> bool:
    """Not collab's own, nor the standard library's."""
    standard = Path(file).is_relative_to(Path(os.__file__).parent) and "site-packages" not in file
    return not (file.startswith("<frozen") or standard or _is_ours(file))
