"""The Python API. Every command that needs a model is a call of it."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from collab_cli.api.answer import Answer
from collab_cli.api.query import Query
from collab_cli.engine.engine import Contexts, Engine, Hardware, open_engine
from collab_cli.engine.request import Task
from collab_cli.errors import CollabError, InputError
from collab_cli.methods.method import Method
from collab_cli.methods.plugins import Plugin
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.notices import notify

_Path = str | os.PathLike[str]


class Collab:
    """A model, or several of one family. Arguments are named like the flags of `collab ask`.

    With `lazy`, the model is loaded when it is first needed. Use it from one thread at a time.
    """

    def __init__(
        self,
        model: _Path | Sequence[_Path] | None = None,
        *,
        threads: int | None = None,
        gpu_layers: int | None = None,
        ctx: int | None = None,
        contexts: Contexts = "shared",
        prompts: _Path | None = None,
        plugins: Plugin | Sequence[Plugin] = (),
        lazy: bool = False,
    ) -> None:
        models = [model] if isinstance(model, str | os.PathLike) else model or []
        self._models = [os.fspath(one) for one in models]
        self._hardware = Hardware(threads, gpu_layers, ctx, contexts)
        self._prompts = load_prompts(Path(prompts) if prompts else None)
        self._plugins = [plugins] if isinstance(plugins, str | os.PathLike | Method) else list(plugins)
        self._engine: Engine | None = None
        self._closed = False
        if not lazy:
            self._load()

    def ask(
        self,
        question: str,
        *,
        method: str | Method | None = None,
        choices: Sequence[str] = (),
        wordings: Sequence[str] = (),
        kind: Literal["text", "number"] | None = None,
        min_confidence: float | None = None,
        on_text: Callable[[str], None] | None = None,
        on_stage: Callable[[str], None] | None = None,
        **settings: Any,
    ) -> Answer:
        """`wordings` is `-p`; `settings` are flags such as `paraphrases`, `samples`, `think` and `seed`."""
        query = Query.of(self._plugins, method, choices, wordings, kind, min_confidence, **settings)
        return self._answer(query, [question], on_text=on_text, on_stage=on_stage or (lambda stage: None))[0]

    def ask_many(self, questions: Iterable[str], **settings: Any) -> list[Answer]:
        """The answers in order, from one shared batch. `settings` are those of `ask`."""
        if isinstance(questions, str):
            raise InputError("Give ask_many a list of questions; ask takes one.")
        return self._answer(Query.of(self._plugins, **settings), questions)

    def close(self) -> None:
        self._closed = True
        if self._engine:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self) -> Engine:
        if self._closed:
            raise CollabError("This Collab is closed; make a new one.")
        self._engine = self._engine or open_engine(self._models, self._hardware, notify)
        return self._engine

    def _answer(self, query: Query, texts: Iterable[str], **hooks: Any) -> list[Answer]:
        questions = [query.question(text) for text in texts]
        engine = self._load()
        prompter = Prompter(engine, query.settings, self._prompts)

        def task(place: int) -> Task[tuple[int, Answer]]:
            return place, (yield from query.answer(engine, Problem(prompter, questions[place], **hooks)))

        answers = {}
        for job in engine.jobs(map(task, range(len(questions))), store_prefixes=True):
            place, answer = job.result
            answers[place], answer.usage = answer, job.usage
        return [answers[place] for place in sorted(answers)]
