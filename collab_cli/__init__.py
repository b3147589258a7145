"""Better answers from a local model, with a measure of how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING

from collab_cli.errors import CollabError, InputError
from collab_cli.version import __version__

if TYPE_CHECKING:
    from collab_cli.api.answer import Answer
    from collab_cli.api.collab import Collab
    from collab_cli.api.run import Run, load_run
    from collab_cli.engine.request import Request, Sampling
    from collab_cli.methods.method import Method
    from collab_cli.methods.problem import Problem
    from collab_cli.methods.trace import Trace

__all__ = [
    "Answer",
    "Collab",
    "CollabError",
    "InputError",
    "Method",
    "Problem",
    "Request",
    "Run",
    "Sampling",
    "Trace",
    "__version__",
    "load_run",
]

_MODULES = {
    "Answer": "api.answer",
    "Collab": "api.collab",
    "Method": "methods.method",
    "Problem": "methods.problem",
    "Request": "engine.request",
    "Run": "api.run",
    "load_run": "api.run",
    "Sampling": "engine.request",
    "Trace": "methods.trace",
}


def __getattr__(name: str) -> object:
    """Names are imported on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
