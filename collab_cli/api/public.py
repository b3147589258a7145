"""The Python API."""

import logging
import os
from collections.abc import Sequence
from typing import Any, Literal, Self

from collab_cli.api.answer import Answer
from collab_cli.api.asking import Asking
from collab_cli.engine.engine import Contexts, Hardware, open_engine
from collab_cli.errors import CollabError
from collab_cli.methods.case import Case
from collab_cli.methods.kit import Kit
from collab_cli.methods.prompts import load_prompts

_Model = str | os.PathLike[str]
_notify = logging.getLogger("collab_cli").warning


class Collab:
    """A loaded model, or several of one family. Arguments are named like the flags of `collab ask`.

    Use it from one thread at a time.
    """

    def __init__(
        self,
        model: _Model | Sequence[_Model] | None = None,
        *,
        threads: int | None = None,
        gpu_layers: int | None = None,
        ctx: int | None = None,
        contexts: Contexts = "shared",
    ) -> None:
        models = [model] if isinstance(model, str | os.PathLike) else model or []
        self._prompts = load_prompts()
        hardware = Hardware(threads, gpu_layers, ctx, contexts)
        self._engine = open_engine([os.fspath(one) for one in models], hardware, _notify)

    def ask(
        self,
        question: str,
        *,
        method: str | None = None,
        choices: Sequence[str] = (),
        wordings: Sequence[str] = (),
        kind: Literal["text", "number"] | None = None,
        min_confidence: float | None = None,
        **settings: Any,
    ) -> Answer:
        """`wordings` is `-p`; `settings` are flags such as `paraphrases`, `samples`, `think` and `seed`."""
        if self._engine.closed:
            raise CollabError("This Collab is closed; make a new one.")
        asking = Asking.of(method, choices, wordings, kind, min_confidence, **settings)
        case = Case(Kit(self._engine, asking.settings, self._prompts), asking.question(question))
        return asking.answer(self._engine, case, _notify)[0]

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
