"""Checks what a caller asks for, and makes the task that answers it."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any

from collab_cli.api.asker import Asker
from collab_cli.api.collab import Collab, parts_of
from collab_cli.documents import Corpus
from collab_cli.engine.request import Sampling, TooLongError
from collab_cli.engine.template import Message
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.methods.auto import AUTO
from collab_cli.methods.method import SETTINGS, Method
from collab_cli.methods.plugins import ENTRY_POINTS, Plugin, load_plugins
from collab_cli.methods.problem import Form, Problem, forms_by_request
from collab_cli.methods.prompter import Examples, Prompter
from collab_cli.methods.registry import BUILT_IN
from collab_cli.methods.settings import PENALTIES, Settings, make_settings
from collab_cli.notices import notify
from collab_cli.server import plain
from collab_cli.server.answering import answer_all, without_footer
from collab_cli.server.errors import HttpError
from collab_cli.server.writer import Options, Work

_STDIN = "-"


class UnusedSettingError(InputError):
    """A request gave a setting that its method has no use for. The message is the setting's name."""


class Documents:
    """The files that methods answer from, as they are now."""

    def __init__(self, paths: Sequence[str], piped: bytes | None) -> None:
        self._piped = piped
        self._corpus: Corpus | None = Corpus.open(paths, notify, piped)
        self._paths = paths
        self._present = self._readable()
        self._lock = Lock()

    def current(self) -> Corpus:
        """An outdated corpus closes by itself, once the last request that reads it has ended."""
        with self._lock:
            present = self._readable()
            if self._corpus is None or present != self._present or self._corpus.changed():
                self._corpus, self._present = None, present
                self._corpus = self._open(present)
            return self._corpus

    def _readable(self) -> list[str]:
        """Those that can be read again, unlike a deleted file or a named pipe."""
        return [path for path in self._paths if path == _STDIN or Path(path).is_file() or Path(path).is_dir()]

    def _open(self, present: Sequence[str]) -> Corpus:
        for path in self._paths:
            if path not in present:
                notify(f"Skipped {path}: it can no longer be read.")
        try:
            return Corpus.open(present, notify, self._piped)
        except InputError as error:
            notify(str(error))
            message = "The server's documents are gone or cannot be read; its log says why."
            raise HttpError(503, message, code="documents_unavailable") from None


class Service:
    """Any thread may call it, since it decodes nothing."""

    def __init__(
        self, model: Collab, documents: Documents | None, footer: bool, flags: dict[str, Any]
    ) -> None:
        """`flags` are those of `ask`, for requests that give none. Nothing else may use the model."""
        load, self._prompts, plugins = parts_of(model)
        self._documents = documents
        self._footer = footer
        self._flags = {name: value for name, value in flags.items() if value is not None}
        self.settings = Asker.of((), AUTO.name, **self._flags).settings
        if self.settings.passages and documents is None:
            raise InputError("--passages needs documents; give them with -f.")
        self.methods = _answering_methods(plugins)
        self.engine = load()
        self.tokeniser = plain.RawTokeniser(self.engine)
        self.prompter({})
        # A method finds its calibration by this hash, and reading the model for it would stall all callers.
        for file in self.engine.files:
            file.sha256()

    def chat(self, method: Method | None, messages: Sequence[Message], options: Options) -> Work:
        """With no method, it is a plain chat."""
        self.check_characters(sum(len(message.text) for message in messages))
        self.tokeniser.checked(tuple(options.logit_bias), "logit_bias")
        if self._footer:
            messages = [
                replace(one, text=without_footer(one.text)) if one.role == "assistant" else one
                for one in messages
            ]
        messages = _merged(messages)
        if method:
            self._check_length(self.engine.template.encode("\n".join(one.text for one in messages)))
            system, history, question = _as_question(messages)
            return self._answers(method, [question], history, options, system)
        if not self.engine.template.can_chat:
            raise InputError(f"{self.engine.name} has no chat template; use /v1/completions or a method.")
        prompter = self.prompter(options.flags)
        if self.settings.system and all(message.role != "system" for message in messages):
            messages = [Message("system", self.settings.system), *messages]
        prompt = self.engine.template.conversation(
            messages, prompter.settings.think, continue_final=options.continue_final
        )
        self._check_length(prompt.tokens)
        # A fixed prefix takes a pass of its own, which here would only delay the first token.
        return partial(plain.chat, prompter, replace(prompt, fixed=0), options)

    def complete(self, method: Method | None, prompts: Sequence[str | Tokens], options: Options) -> Work:
        """With no method each prompt is continued; a method takes it for a question."""
        texts = [self._tokens(prompt) for prompt in prompts]
        self.tokeniser.checked(tuple(options.logit_bias), "logit_bias")
        if method:
            questions = [one if isinstance(one, str) else self.tokeniser.decode(one) for one in prompts]
            return self._answers(method, questions, (), options)
        generate = options.flags.get("max_tokens") != 0
        flags = options.flags | {"think": False} | ({} if generate else {"max_tokens": None})
        return partial(plain.continue_texts, self.prompter(flags), texts, options, generate=generate)

    def check_characters(self, count: int) -> None:
        if not self.engine.may_fit(count):
            raise self._too_long(f"{count:,} characters")

    def _check_length(self, tokens: Tokens) -> None:
        if len(tokens) >= self.engine.max_length:
            raise self._too_long(f"{len(tokens):,} tokens")

    def _too_long(self, size: str) -> TooLongError:
        return TooLongError(
            f"The prompt has {size}, and this model's maximum context length is "
            f"{self.engine.max_length:,} tokens, with the reply; shorten it."
        )

    def _tokens(self, prompt: str | Tokens) -> Tokens:
        if isinstance(prompt, str):
            self.check_characters(len(prompt))
            prompt = self.tokeniser.encode(prompt)
        if not prompt:
            raise InputError("The prompt is empty.")
        self._check_length(prompt)
        return self.tokeniser.checked(prompt, "prompt")

    def prompter(self, flags: dict[str, Any]) -> Prompter:
        settings = make_settings(**{"seed": secrets.randbits(32)} | self._flags | flags)
        return Prompter(self.engine, settings, self._prompts)

    def _answers(
        self, method: Method, texts: Sequence[str], history: Examples, options: Options, system: str = ""
    ) -> Work:
        flags: dict[str, Any] = self._flags | options.flags | ({"system": system} if system else {})
        for name in PENALTIES:
            # Many clients always send these. Short answers have none anyway, and keep their calibration.
            if name not in self._flags and flags.get(name) == getattr(Sampling(), name):
                del flags[name]
        variant = _asker(method, flags).method
        if unused := (options.flags.keys() & Settings.model_fields) - {*SETTINGS, *variant.settings}:
            raise UnusedSettingError(min(unused))
        if flags.get("temperature") == 0 and _votes(variant):
            # Greedy chains would all agree, and claim certainty. The caller wants the same answer each time.
            flags = {"seed": 0} | flags | {"temperature": None}
        seed = flags.pop("seed", secrets.randbits(32))
        askers = [_asker(method, flags | {"seed": seed + index}) for index in range(options.n)]
        return partial(answer_all, self._problems(texts, askers, history), options, footer=self._footer)

    def _problems(
        self, texts: Sequence[str], askers: Sequence[Asker], history: Examples
    ) -> Iterator[tuple[Asker, Problem]]:
        """They are made inside the task, since reading edited documents again can take long."""
        asked = [(asker, asker.question(text)) for text in texts for asker in askers]
        corpus = self._documents.current() if self._documents else None
        for asker, question in asked:
            prompter = Prompter(self.engine, asker.settings, self._prompts)
            problem = asker.problem(prompter, question, corpus=corpus, history=history)
            if asker.forms is None and problem.long:
                problem.forms = _forms_after_system_message(problem)
            yield asker, problem


def _answering_methods(plugins: Sequence[Plugin]) -> dict[str, Method]:
    """All are loaded now, so that no request can cause code to be imported."""
    known = {AUTO.name: AUTO} | BUILT_IN
    for method, source in load_plugins(plugins, entry_points(group=ENTRY_POINTS).names):
        if known.setdefault(method.name, method) is not method:
            raise InputError(f'{source}: there is a method "{method.name}" already; choose another name.')
    answering = {}
    for name, method in known.items():
        # One that only gives a score is refused.
        with suppress(InputError):
            answering[name] = _asker(method, {}).method
    return answering


def _asker(method: Method, flags: dict[str, Any]) -> Asker:
    """The settings may choose a variant of a built-in method. A plug-in's file must not be run again."""
    if method.name in BUILT_IN:
        return Asker.of((), method.name, **flags)
    return replace(Asker.of((), AUTO.name, **flags), method=method)


def _votes(method: Method) -> bool:
    return method.reading == "vote" or bool({"samples", "pool"} & set(method.settings))


def _forms_after_system_message(problem: Problem) -> tuple[Form, ...]:
    """Most programs always send one, so it does not make the answer to a question or a sum long."""
    return forms_by_request(problem) if problem.text.endswith(("?", "？")) else ("number", "long")


def _merged(messages: Sequence[Message]) -> list[Message]:
    """Many templates refuse two messages in a row from one role."""
    runs = [list(run) for _, run in groupby(messages, lambda message: message.role)]
    return [replace(run[-1], text="\n\n".join(one.text for one in run if one.text)) for run in runs]


def _as_question(messages: Sequence[Message]) -> tuple[str, Examples, str]:
    """The system messages, the earlier turns and the last one."""
    system = "\n\n".join(message.text for message in messages if message.role == "system").strip()
    turns = _merged([message for message in messages if message.role != "system"])
    if not turns or turns[-1].role != "user":
        raise InputError("A method answers a question, so the last message must be the user's.")
    # A conversation may open with the assistant's greeting.
    *earlier, question = [""] * (turns[0].role != "user") + [turn.text for turn in turns]
    return system, list(zip(earlier[::2], earlier[1::2], strict=True)), question
