"""Methods of the user's own: from a Python file, an installed package, or given as values."""

import hashlib
import os
import re
import runpy
import traceback
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, get_args

from collab_cli.engine.request import Request, Task, TooLongError
from collab_cli.errors import CollabError, InputError
from collab_cli.methods.method import Method
from collab_cli.methods.problem import Problem
from collab_cli.methods.settings import Settings
from collab_cli.methods.trace import Reading, Trace

ENTRY_POINTS = "collab.methods"
Plugin = Method | str | os.PathLike[str]


def load_plugins(plugins: Sequence[Plugin], wanted: Collection[str]) -> Iterator[tuple[Method, str]]:
    """Each method, and where it comes from. An installed one is imported only if it is `wanted`."""
    given = [pair for plugin in dict.fromkeys(plugins) for pair in _methods_of(plugin)]
    missing = set(wanted) - {method.name for method, _ in given}
    for entry in entry_points(group=ENTRY_POINTS) if missing else ():
        if entry.name in missing:
            with _blamed(entry.value, InputError):
                method = entry.load()
            if not isinstance(method, Method) or method.name != entry.name:
                raise InputError(f'{entry.value} is not a Method named "{entry.name}"; mend its entry point.')
            given.append((method, entry.value))
    return ((_guarded(method, source), source) for method, source in given)


def _methods_of(plugin: Plugin) -> list[tuple[Method, str]]:
    if isinstance(plugin, Method):
        return [(plugin, _file_of(plugin) or plugin.name)]
    file = os.fspath(plugin)
    if not Path(file).is_file():
        raise InputError(f"--plugin: {file} is not a file.")
    with _blamed(file, InputError):
        values = runpy.run_path(file).values()
    # A built-in method that the file only imports is not its own.
    methods = [value for value in values if isinstance(value, Method) and not _is_ours(_file_of(value))]
    if not methods:
        raise InputError(f'{file} defines no method; add a line such as MINE = Method("mine", mine).')
    return [(method, file) for method in dict.fromkeys(methods)]


def _guarded(method: Method, source: str) -> Method:
    """Its revision follows its file, so that an edit is noticed without the author's help."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", method.name):
        raise InputError(f'{source}: "{method.name}" cannot name a method; use a-z, 0-9, _ and -.')
    if method.reading not in get_args(Reading):
        raise InputError(f"{source}: reading must be one of {', '.join(get_args(Reading))}.")
    if unknown := set(method.settings) - Settings.model_fields.keys():
        raise InputError(f'{source}: there is no setting "{min(unknown)}".')
    file, revision = Path(_file_of(method)), method.revision
    if revision == Method.revision and file.is_file():
        revision = hashlib.sha256(b"\n".join(file.read_bytes().splitlines())).hexdigest()[:12]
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
                if not isinstance(end.value, Trace) or not end.value.outputs:
                    raise TypeError("a method must return a Trace with at least one output") from None
                return end.value
            if not isinstance(requests, list | tuple) or not all(map(_is_request, requests)):
                task.throw(TypeError("a method must yield a list of requests, each with a prompt"))
            try:
                step = partial(task.send, (yield requests))
            except TooLongError as error:
                step = partial(task.throw, error)


def _is_request(value: object) -> bool:
    return isinstance(value, Request) and bool(value.prompts)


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
