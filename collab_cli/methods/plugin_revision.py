"""A plug-in's revision: the hash of its file and of the user's own modules that it imports."""

import ast
import hashlib
import runpy
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

_Sources = dict[Path, bytes]

_last_run: dict[Path, _Sources] = {}
"""For each plug-in file, its modules as they were when this process last ran it."""


def run_file(file: str) -> dict[str, Any]:
    """The file's top-level names. Its modules are imported anew, unless they are known to be unchanged."""
    plugin = Path(file).resolve()
    earlier = _last_run.pop(plugin, {})
    modules = _modules_of([plugin, *earlier], plugin)
    if modules and modules != earlier:
        _forget(modules)
    names = runpy.run_path(file)
    # Those that it holds were perhaps imported by a computed name or path.
    held = (_source_of(value) for value in names.values() if isinstance(value, ModuleType))
    _last_run[plugin] = _modules_of([plugin, *(path for path in held if path and _is_local(path))], plugin)
    return names


def revision(function_file: Path, plugin_file: Path) -> str:
    """With no module of the user's it is the hash of `function_file` alone, which stored runs rely on."""
    own, plugin = function_file.resolve(), plugin_file.resolve()
    digest = hashlib.sha256(_read(own))
    used = _last_run.get(plugin, {}) | _modules_of([own], own)
    if used and plugin in _last_run:
        used[plugin] = _read(plugin)
    for source in (source for path, source in used.items() if path != own):
        digest.update(hashlib.sha256(source).digest())
    return digest.hexdigest()[:12]


def _read(file: Path) -> bytes:
    """Whatever its line endings. A file that is gone is empty."""
    with suppress(OSError):
        return b"\n".join(file.read_bytes().splitlines())
    return b""


def _modules_of(files: list[Path], without: Path) -> _Sources:
    """These files, the local modules that they import, those that these import, and so on."""
    found: _Sources = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop(0)
        if file not in found:
            found[file] = _read(file)
            waiting += filter(_is_local, _imported_files(file, found[file], without.parent))
    del found[without]
    return found


def _imported_files(file: Path, source: bytes, home: Path) -> Iterator[Path]:
    """Found by reading, so an import inside a function counts before it has run."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                for alias in names:
                    yield from _files_of(alias.name, home)
            case ast.ImportFrom(module=module, names=names, level=0):
                for alias in names:
                    yield from _files_of(f"{module}.{alias.name}", home)
            case ast.ImportFrom(module=module, names=names, level=level) if level <= len(file.parents):
                for alias in names:
                    parts = [*(module.split(".") if module else ()), alias.name]
                    yield from _files_under([str(file.parents[level - 1])], parts)
            case ast.Call(
                func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str() as name), *_],
            ):
                yield from _files_of(name, home)


def _files_of(name: str, home: Path) -> Iterator[Path]:
    """The files that importing `name` would run. A plug-in may put its own folder on the path only later."""
    top, *rest = name.split(".")
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return iter(())
    return _files_from(spec, rest) if spec else _files_under([str(home)], [top, *rest])


def _files_under(folders: list[str], parts: list[str]) -> Iterator[Path]:
    spec = PathFinder.find_spec(parts[0], folders)
    if spec:
        yield from _files_from(spec, parts[1:], str(Path(folders[0], parts[0])))


def _files_from(spec: ModuleSpec, rest: list[str], folder: str | None = None) -> Iterator[Path]:
    if spec.origin and spec.has_location:
        yield Path(spec.origin).resolve()
    if rest and spec.submodule_search_locations is not None:
        yield from _files_under([folder] if folder else list(spec.submodule_search_locations), rest)


def _is_local(file: Path) -> bool:
    """Not collab's own, the standard library's, or an installed library's."""
    libraries = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), *site.getsitepackages())
    installed = any(file.is_relative_to(Path(folder).resolve()) for folder in libraries)
    return not installed and not {"site-packages", "dist-packages"}.intersection(file.parts)


def _source_of(module: object) -> Path | None:
    # Through its dict, since a lazy module would load itself at any attribute.
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file).resolve() if isinstance(file, str) else None


def _forget(files: Iterable[Path]) -> None:
    """Whole packages go, because a package holds on to its modules."""
    stale = set(files)
    loaded = dict(sys.modules)
    packages = {name.partition(".")[0] for name, module in loaded.items() if _source_of(module) in stale}
    for name in loaded:
        if name.partition(".")[0] in packages - {"__main__"}:
            del sys.modules[name]
    for file in stale:
        # Python trusts its bytecode after an edit that keeps the file's size and second.
        with suppress(OSError):
            bytecode = Path(cache_from_source(str(file)))
            if bytecode.stat().st_mtime_ns <= file.stat().st_mtime_ns:
                bytecode.unlink()
