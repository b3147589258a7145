"""Checks what a caller asks for, and makes the task that answers it."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from itertools import groupby
from typing import Any

from collab_cli.api.asker import Asker
from collab_cli.api.service import plain
from collab_cli.api.service.answering import answer_all, without_footer
from collab_cli.api.service.pieces import Counts, Emit, Options
from collab_cli.api.service.tokeniser import Tokeniser
from collab_cli.documents import Corpus
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Task, TooLongError
from collab_cli.engine.template import Message
from collab_cli.errors import InputError
from collab_cli.llama import Tokens
from collab_cli.methods.auto import AUTO
from collab_cli.methods.method import SETTINGS, Method
from collab_cli.methods.plugins import ENTRY_POINTS, Plugin, load_plugins
from collab_cli.methods.problem import Form, Problem, forms_by_request
from collab_cli.methods.prompter import Examples, Prompter
from collab_cli.methods.prompts import PromptFile
from collab_cli.methods.registry import BUILT_IN
from collab_cli.methods.settings import Settings, make_settings

Work = Callable[[Emit], Task[Counts]]
"""Given where to send the pieces of its replies, it returns a task to submit."""
_LONGEST_TOKEN = 16
"""In characters, on average. It spares tokenising a prompt that is far too long."""


class UnusedSettingError(InputError):
    """A request gave a setting that its method has no use for. The message is the setting's name."""


class Service:
    """Any thread may call it, since it decodes nothing. The tasks belong to the engine's thread."""

    def __init__(
        self,
        load: Callable[[], Engine],
        prompts: dict[str, PromptFile],
        plugins: Sequence[Plugin],
        corpus: Corpus | None,
        footer: bool,
        flags: dict[str, Any],
    ) -> None:
        """`flags` are the settings of `ask` for requests that do not give their own."""
        self._prompts = prompts
        self._corpus = corpus
        self._footer = footer
        self._flags = {name: value for name, value in flags.items() if value is not None}
        self.settings = Asker.of((), AUTO.name, **self._flags).settings
        if self.settings.passages and corpus is None:
            raise InputError("--passages needs documents; give them with -f.")
        self.methods = _answering_methods(plugins)
        self.engine = load()
        self.tokeniser = Tokeniser(self.engine)
        self._prompter({})
        # A method finds its calibration by this hash, and reading the model for it would stall all callers.
        for file in self.engine.files:
            file.sha256()

    def chat(self, method: Method | None, messages: Sequence[Message], options: Options) -> Work:
        """With no method, it is a plain chat."""
        self.check_characters(sum(len(message.text) for message in messages))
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
        prompter = self._prompter(options.flags)
        if self.settings.system and all(message.role != "system" for message in messages):
            messages = [Message("system", self.settings.system), *messages]
        prompt = self.engine.template.conversation(messages, prompter.settings.think)
        self._check_length(prompt.tokens)
        # A fixed prefix takes a pass of its own, which here would only delay the first token.
        return partial(plain.chat, prompter, replace(prompt, fixed=0), options)

    def complete(self, method: Method | None, prompts: Sequence[str | Tokens], options: Options) -> Work:
        """With no method each prompt is continued; a method takes it for a question."""
        texts = [self._tokens(prompt) for prompt in prompts]
        if method:
            questions = [one if isinstance(one, str) else self.tokeniser.decode(one) for one in prompts]
            return self._answers(method, questions, (), options)
        generate = options.flags.get("max_tokens") != 0
        flags = options.flags | {"think": False} | ({} if generate else {"max_tokens": None})
        return partial(plain.continue_texts, self._prompter(flags), texts, options, generate=generate)

    def check_characters(self, count: int) -> None:
        if count > _LONGEST_TOKEN * self.engine.max_length:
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
        return self.tokeniser.checked(prompt)

    def _prompter(self, flags: dict[str, Any]) -> Prompter:
        settings = make_settings(**{"seed": secrets.randbits(32)} | self._flags | flags)
        return Prompter(self.engine, settings, self._prompts)

    def _answers(
        self, method: Method, texts: Sequence[str], history: Examples, options: Options, system: str = ""
    ) -> Work:
        flags: dict[str, Any] = self._flags | options.flags | ({"system": system} if system else {})
        variant = _asker(method, flags).method
        if unused := (options.flags.keys() & Settings.model_fields) - {*SETTINGS, *variant.settings}:
            raise UnusedSettingError(min(unused))
        if flags.get("temperature") == 0 and _votes(variant):
            # Greedy chains would all agree, and claim certainty. The caller wants the same answer each time.
            flags = {"seed": 0} | flags | {"temperature": None}
        seed = flags.pop("seed", secrets.randbits(32))
        asked = []
        for text in texts:
            for index in range(options.n):
                asker = _asker(method, flags | {"seed": seed + index})
                prompter = Prompter(self.engine, asker.settings, self._prompts)
                problem = asker.problem(prompter, asker.question(text), corpus=self._corpus, history=history)
                if asker.forms is None and problem.long:
                    problem.forms = _forms_after_system_message(problem)
                asked.append((asker, problem))
        return partial(answer_all, asked, options, footer=self._footer)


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
    runs = groupby(messages, lambda message: message.role)
    return [Message(role, "\n\n".join(one.text for one in run if one.text)) for role, run in runs]


def _as_question(messages: Sequence[Message]) -> tuple[str, Examples, str]:
    """The system messages, the earlier turns and the last one."""
    system = "\n\n".join(message.text for message in messages if message.role == "system").strip()
    turns = _merged([message for message in messages if message.role != "system"])
    if not turns or turns[-1].role != "user":
        raise InputError("A method answers a question, so the last message must be the user's.")
    # A conversation may open with the assistant's greeting.
    *earlier, question = [""] * (turns[0].role != "user") + [turn.text for turn in turns]
    return system, list(zip(earlier[::2], earlier[1::2], strict=True)), question
