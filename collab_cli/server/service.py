"""Checks what a caller asks for, and makes the task that answers it."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from threading import Lock
from typing import Any

from collab_cli.api.asker import Asker
from collab_cli.api.collab import Collab, parts_of
from collab_cli.documents import Corpus
from collab_cli.engine.request import Prompt, Sampling, TooLongError
from collab_cli.engine.template import Message
from collab_cli.engine.tool_format import as_json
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
from collab_cli.server.answering import answer_all, reply_to, without_footer
from collab_cli.server.errors import HttpError
from collab_cli.server.formats import instruction_for, names_no_fields
from collab_cli.server.messages import merged
from collab_cli.server.tools.calls import without_calls
from collab_cli.server.turn import Turn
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
        calls = [call.arguments for message in messages for call in message.tool_calls]
        structured = as_json([calls, options.offer and options.offer.tools])
        self.check_characters(sum(len(message.text) for message in messages) + len(structured))
        self.tokeniser.checked(tuple(options.logit_bias), "logit_bias")
        if self._footer:
            messages = [
                replace(one, text=without_footer(one.text)) if one.role == "assistant" else one
                for one in messages
            ]
        messages = merged(messages)
        if method and (options.offer or not self._is_question(messages, options)):
            return self._turns(method, messages, options)
        if method:
            self._check_length(self.engine.template.encode("\n".join(one.text for one in messages)))
            system, history, question = _as_question(messages)
            return self._answers(self._askers(method, options, system), [question], history, options)
        if _has_calls(messages) and not options.offer:
            options = without_calls(options, self.engine.template)
        prompter = self.prompter(options.flags)
        return partial(plain.chat, prompter, self._chat_prompt(prompter, messages, options), options)

    def _chat_prompt(self, prompter: Prompter, messages: Sequence[Message], options: Options) -> Prompt:
        if not self.engine.template.can_chat:
            remedy = "/v1/completions, or a method without tools"
            raise InputError(f"{self.engine.name} has no chat template; use {remedy}.")
        if self.settings.system and all(message.role != "system" for message in messages):
            messages = [Message("system", self.settings.system), *messages]
        if options.schema:
            place = int(messages[0].role == "system")
            told = Message("system", instruction_for(options.schema))
            messages = merged([*messages[:place], told, *messages[place:]])
        tools = options.offer.tools if options.offer else ()
        prompt = self.engine.template.conversation(
            messages, prompter.settings.think, tools=tools, continue_final=options.continue_final
        )
        self._check_length(prompt.tokens)
        # A fixed prefix takes a pass of its own, which here would only delay the first token.
        return replace(prompt, fixed=0)

    def _is_question(self, messages: Sequence[Message], options: Options) -> bool:
        """A method reads no tool's result and fills in only named fields, unless it has documents to read."""
        if self._documents and messages[-1].role == "user":
            return True
        return not _has_calls(messages) and not (options.schema and names_no_fields(options.schema))

    def _turns(self, method: Method, messages: Sequence[Message], options: Options) -> Work:
        is_question = messages[-1].role == "user" and self._is_question(messages, options)
        system, history, question = _as_question(messages) if is_question else ("", (), "")
        if options.schema and not is_question:
            # It is then written as in plain chat, and not filled in.
            options = replace(options, rates_fields=True)
            if "min_confidence" in options.flags and not options.offer:
                raise UnusedSettingError("min_confidence")
        askers = self._askers(method, options, system)
        prompters = [Prompter(self.engine, asker.settings, self._prompts) for asker in askers]
        prompt_for = partial(self._chat_prompt, prompters[0], messages)

        def turns() -> Iterator[Work]:
            for asker, prompter in zip(askers, prompters, strict=True):
                problem = self._problem(asker, question, history) if question.strip() else None
                yield Turn(asker, prompter, prompt_for, problem, options, self._footer).reply

        return partial(answer_all, turns())

    def complete(self, method: Method | None, prompts: Sequence[str | Tokens], options: Options) -> Work:
        """With no method each prompt is continued; a method takes it for a question."""
        texts = [self._tokens(prompt) for prompt in prompts]
        self.tokeniser.checked(tuple(options.logit_bias), "logit_bias")
        if method:
            questions = [one if isinstance(one, str) else self.tokeniser.decode(one) for one in prompts]
            return self._answers(self._askers(method, options), questions, (), options)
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

    def _askers(self, method: Method, options: Options, system: str = "") -> list[Asker]:
        """One for each reply to a question."""
        flags: dict[str, Any] = self._flags | options.flags | ({"system": system} if system else {})
        if options.schema and not options.rates_fields:
            flags["schema"] = options.schema.json
        for name in PENALTIES:
            # Many clients always send these. Short answers have none anyway, and keep their calibration.
            if name not in self._flags and flags.get(name) == getattr(Sampling(), name):
                del flags[name]
        variant = _asker(method, flags).method
        if unused := (options.flags.keys() & Settings.model_fields) - {*SETTINGS, *variant.settings}:
            raise UnusedSettingError(min(unused))
        if flags.get("temperature") == 0 and variant.votes:
            # Greedy chains would all agree, and claim certainty. The caller wants the same answer each time.
            flags = {"seed": 0} | flags | {"temperature": None}
        seed = flags.pop("seed", secrets.randbits(32))
        return [_asker(method, flags | {"seed": seed + index}) for index in range(options.n)]

    def _answers(
        self, askers: Sequence[Asker], texts: Sequence[str], history: Examples, options: Options
    ) -> Work:
        def replies() -> Iterator[Work]:
            problems = [(asker, self._problem(asker, text, history)) for text in texts for asker in askers]
            for asker, problem in problems:
                yield partial(reply_to, asker, problem, options, self._footer)

        return partial(answer_all, replies())

    def _problem(self, asker: Asker, text: str, history: Examples) -> Problem:
        """It is made inside the task, since reading edited documents again can take long."""
        question = asker.question(text)
        corpus = self._documents.current() if self._documents else None
        prompter = Prompter(self.engine, asker.settings, self._prompts)
        problem = asker.problem(prompter, question, corpus=corpus, history=history)
        if asker.forms is None and problem.long:
            problem.forms = _forms_after_system_message(problem)
        return problem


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


def _forms_after_system_message(problem: Problem) -> tuple[Form, ...]:
    """Most programs always send one, so it does not make the answer to a question or a sum long."""
    return forms_by_request(problem) if problem.text.endswith(("?", "？")) else ("number", "long")


def _has_calls(messages: Sequence[Message]) -> bool:
    return any(message.tool_calls or message.role == "tool" for message in messages)


def _as_question(messages: Sequence[Message]) -> tuple[str, Examples, str]:
    """The system messages, the earlier turns and the last one."""
    system = "\n\n".join(message.text for message in messages if message.role == "system").strip()
    spoken = [
        one for one in messages if one.role in ("user", "assistant") and (one.text or not one.tool_calls)
    ]
    turns = merged(spoken)
    if not turns or turns[-1].role != "user":
        raise InputError("A method answers a question, so the last message must be the user's.")
    # A conversation may open with the assistant's greeting.
    *earlier, question = [""] * (turns[0].role != "user") + [turn.text for turn in turns]
    return system, list(zip(earlier[::2], earlier[1::2], strict=True)), question
