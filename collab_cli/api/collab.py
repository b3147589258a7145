"""The Python API. Every command that needs a model is a call of it."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from collab_cli.api.answer import Answer
from collab_cli.api.asker import Asker
from collab_cli.data.question import Question
from collab_cli.documents import Corpus
from collab_cli.documents.limits import MAX_FILE_BYTES
from collab_cli.engine.engine import Contexts, Engine, Hardware, open_engine
from collab_cli.engine.request import Task, TooLongError
from collab_cli.errors import CollabError, InputError
from collab_cli.methods.method import Method
from collab_cli.methods.plugins import Plugin
from collab_cli.methods.prompter import Examples, Prompter
from collab_cli.methods.prompts import PromptFile, load_prompts
from collab_cli.methods.typed import checked_history
from collab_cli.notices import notify
from collab_cli.stored import decode, with_newlines

if TYPE_CHECKING:
    from collab_cli.api.label import Labelled
    from collab_cli.api.run import Run
    from collab_cli.labelling.summary import Summary
    from collab_cli.schemas.schema import GivenSchema

_Path = str | os.PathLike[str]
Files = _Path | Iterable[_Path]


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
        drafts: bool | None = None,
        prompts: _Path | None = None,
        plugins: Plugin | Sequence[Plugin] = (),
        lazy: bool = False,
    ) -> None:
        models = [model] if isinstance(model, str | os.PathLike) else model or []
        self._models = [os.fspath(one) for one in models]
        self._hardware = Hardware(threads, gpu_layers, ctx, contexts, drafts)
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
        kind: Literal["text", "number", "long"] | None = None,
        schema: "GivenSchema | None" = None,
        min_confidence: float | None = None,
        files: Files = (),
        piped: bytes | None = None,
        history: Sequence[tuple[str, str]] = (),
        on_text: Callable[[str], None] | None = None,
        on_stage: Callable[[str], None] = lambda stage: None,
        **settings: Any,
    ) -> Answer:
        """`wordings` is `-p`; `settings` are flags such as `system`, `samples`, `think` and `seed`.

        `history` is the conversation so far, as pairs of question and answer. `on_text` receives a long
        answer as it is written, and `on_stage` a line that says what is being done. `piped` is what was read
        from stdin, which is one more document.
        """
        asker = Asker.of(
            self._plugins,
            method,
            choices,
            wordings=wordings,
            kind=kind,
            schema=schema,
            min_confidence=min_confidence,
            **settings,
        )
        asked, history = asker.question(question), checked_history(history)
        paths, piped = _paths(files, piped)
        hooks = {
            "on_text": on_text,
            "on_stage": on_stage,
            "piped": _as_text(piped),
        }
        with _open_documents(paths, piped=piped) as corpus:
            while True:
                try:
                    [answer] = self._answer(asker, [asked], corpus, history, **hooks)
                    return answer
                except TooLongError:
                    if not history:
                        raise
                    history = history[(len(history) + 1) // 2 :]
                    notify("The conversation is too long for the model, so its first turns were left out.")

    def ask_many(self, questions: Iterable[str], *, files: Files = (), **settings: Any) -> list[Answer]:
        """The answers in order, from one shared batch. `settings` are those of `ask` that have a flag."""
        if isinstance(questions, str):
            raise InputError("Give ask_many a list of questions; ask takes one.")
        asker = Asker.of(self._plugins, **settings)
        asked = [asker.question(text) for text in questions]
        with _open_documents(files) as corpus:
            return self._answer(asker, asked, corpus)

    def evaluate(
        self,
        data: _Path,
        methods: str | Sequence[str | Method] | None = None,
        *,
        out: _Path | None = None,
        files: Files = (),
        **flags: Any,
    ) -> "Run":
        """Run or resume `collab eval`, whose other flags are keywords such as `limit` and `shots`."""
        # Imported here, as the statistics would slow the start of `ask`.
        from collab_cli.api.evaluate import Evaluator

        answer_keys = [
            path for path in (data, flags.get("shots_from"), out) if isinstance(path, str | os.PathLike)
        ]
        with _open_documents(files, answer_keys) as corpus:
            evaluator = Evaluator(self._load, self._hardware, self._prompts, self._plugins, corpus)
            return evaluator.evaluate(data, methods, out, **flags)

    def label(
        self, data: Any, *, choices: Sequence[str] | Mapping[str, str] = (), **flags: Any
    ) -> "Labelled":
        """The rows of a path, a data frame or a list of dicts or texts, in order, each with its label.

        `choices` may map each label to its meaning. `flags` are those of `collab label`, such as
        `schema`, `instruction`, `text`, `checked` and `precision`, with `name` for `--as`.
        """
        from collab_cli.api.label import label_rows

        return label_rows(self._load, self._prompts, data, choices=choices, **flags)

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

    def _answer(
        self,
        asker: Asker,
        questions: Sequence[Question],
        corpus: Corpus | None,
        history: Examples = (),
        **hooks: Any,
    ) -> list[Answer]:
        if asker.settings.passages and corpus is None:
            raise InputError("--passages needs documents; give them with -f.")
        engine = self._load()
        prompter = Prompter(engine, asker.settings, self._prompts)

        def task(place: int, question: Question) -> Task[tuple[int, Answer]]:
            problem = asker.problem(prompter, question, corpus=corpus, history=history, **hooks)
            return place, (yield from asker.answer(problem))

        answers = {}
        tasks = starmap(task, enumerate(questions))
        with closing(engine.jobs(tasks, store_prefixes=True, fresh=not history)) as jobs:
            for job in jobs:
                place, answer = job.result
                answers[place], answer.usage = answer, job.usage
        return [answers[place] for place in sorted(answers)]


def label_to_file(model: Collab, data: str, out: Path, **flags: Any) -> "Summary":
    """For `collab label`."""
    from collab_cli.api.label import label_file

    return label_file(model._load, model._prompts, data, out, **flags)


def parts_of(model: Collab) -> tuple[Callable[[], Engine], dict[str, PromptFile], list[Plugin]]:
    """For `collab serve`, which steps the engine itself: what loads it, the prompts and the plug-ins."""
    return model._load, model._prompts, model._plugins


def _paths(files: Files, piped: bytes | None = None) -> tuple[list[_Path], bytes | None]:
    """The path "-" stands for stdin, which is read unless it has been."""
    paths = [files] if isinstance(files, str | os.PathLike) else list(files or ())
    if piped is None:
        return paths, sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if "-" in paths else None
    return paths if "-" in paths else ["-", *paths], piped


def _open_documents(
    files: Files, leave_out: Sequence[_Path] = (), piped: bytes | None = None
) -> AbstractContextManager[Corpus | None]:
    paths, piped = _paths(files, piped)
    return Corpus.open(paths, notify, piped, leave_out) if paths else nullcontext()


def _as_text(piped: bytes | None) -> str | None:
    """None for a PDF or an office file, whose text only the documents' reader gets at."""
    if not piped or piped.startswith(b"%PDF") or b"\0" in piped:
        return None
    with suppress(UnicodeDecodeError):
        return with_newlines(decode(piped)).strip("\n")
    return None
