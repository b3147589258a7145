"""Writing calls. The model is free until it opens one; then it gets a tool's name and that tool's grammar.

So a reply in words is written as in any chat, and only a tool that is called has its grammar compiled.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from math import exp
from typing import Any

from collab_cli.engine.constraints import Constraint, Either, OneOf
from collab_cli.engine.grammar import Grammar
from collab_cli.engine.request import Completion, Prompt, Request, Sampling, Task, TooLongError
from collab_cli.engine.template import Template, ToolCall
from collab_cli.engine.tool_format import CLOSE, OPEN, head
from collab_cli.llama import Tokens
from collab_cli.methods.prompter import Prompter
from collab_cli.schemas.schema import Schema
from collab_cli.schemas.values import UnfitError
from collab_cli.server.tools.offer import Offer
from collab_cli.server.writer import Options

_OPENING = f"{OPEN}\n"
_SPELLED_OPENINGS = (_OPENING, *(OPEN + space + start for space in ("", " ") for start in "{["))
"""Where the tag is no token of its own, what follows it tells a call from a mention."""
_MOST_CALLS = 32
_RETRIES = 3
"""At arguments, where a grammar cannot ensure all that the schema asks."""
_VARIED = Sampling(temperature=1.0)


class _CutOffError(Exception):
    """The reply has no room for the rest of a call."""


def without_calls(options: Options, template: Template) -> Options:
    """A model that is shown no tools may still copy the calls that its conversation holds."""
    return replace(options, offer=None, avoided=_tag_token(template))


def _tag_token(template: Template) -> Tokens:
    """If the model has one, only that opens a call. A user's text never holds it, nor does a copy of that."""
    tag = template.markup(OPEN)
    return tag if len(tag) == 1 else ()


class Caller:
    """Writes the calls of one reply."""

    def __init__(self, prompter: Prompter, offer: Offer) -> None:
        self.written = 0
        """The tokens that its calls took."""
        self._prompter = prompter
        self._offer = offer
        self._markup = prompter.template.markup
        self._tag_token = _tag_token(prompter.template)

    def watching(self, request: Request) -> Request:
        """The request for a reply's words, made to stop where a call opens."""
        opening = OneOf([self._tag_token or self._markup(_OPENING)])
        if self._offer.required:
            request = replace(request, constraint=opening, on_text=None, on_step=None)
        elif request.constraint:
            request = replace(request, constraint=Either([opening, request.constraint]))
        if self._tag_token:
            return replace(request, stop_tokens=self._tag_token)
        # Any but the first can stand inside a JSON string.
        return replace(request, stop=_SPELLED_OPENINGS[:1] if request.constraint else _SPELLED_OPENINGS)

    def opens_call(self, words: Completion) -> bool:
        if words.finish != "stop":
            return False
        if self._tag_token:
            return words.ended_by in self._tag_token
        ending = self._spelled(words.tokens[-len(_OPENING) - 2 :])
        return words.ended_by is None and any(stop in ending for stop in words.request.stop)

    def sureness(self, words: Completion) -> float:
        """The model's probability of opening its call. 1 if it had to, or if the request was not scored."""
        if self._offer.required or not words.request.scored:
            return 1.0
        steps = [step for step in (*words.steps, words.stop_step) if step]
        return exp(steps[-1 if self._tag_token else -self._tokens_since_tag(words)].logprob)

    def without_begun_tag(self, text: str) -> str:
        """For the last text of a reply that is cut off."""
        before, start, rest = text.rpartition(OPEN[0])
        return before.rstrip() if start and not self._tag_token and OPEN.startswith(start + rest) else text

    def write(self, words: Completion, room: int, emit: Callable[[ToolCall], None]) -> Task[bool]:
        """Emits each call once it is whole and valid. False if `room`, in tokens, ran out before the end."""
        self._first, self._room = words.request, room
        with suppress(_CutOffError, TooLongError):
            for _ in range(_MOST_CALLS):
                name, prompt = yield from self._name(self._opened(words))
                arguments, prompt = yield from self._arguments(name, prompt)
                emit(ToolCall(name, arguments))
                if not self._offer.parallel:
                    return True
                words = yield from self._between_calls(prompt)
                if not self.opens_call(words):
                    return True
        return False

    def _opened(self, words: Completion) -> Prompt:
        """All up to the call's opening line, however the model spelled that."""
        prompt = words.request.prompts[0]
        if self._tag_token:
            return prompt.extended(words.tokens + self._markup(_OPENING))
        kept = len(words.tokens) - self._tokens_since_tag(words)
        before = self._spelled(words.tokens[kept:]).partition(OPEN)[0]
        return prompt.extended(words.tokens[:kept] + self._markup(before + _OPENING))

    def _tokens_since_tag(self, words: Completion) -> int:
        return next(size for size in count(1) if OPEN in self._spelled(words.tokens[-size:]))

    def _name(self, prompt: Prompt) -> Task[tuple[str, Prompt]]:
        names = {self._prompter.template.encode(head(name)): name for name in self._offer.schemas}
        tokens = yield from self._follow(prompt, OneOf(names), self._prompter.chain_sampling)
        return names[tokens], prompt.extended(tokens)

    def _arguments(self, name: str, prompt: Prompt) -> Task[tuple[dict[str, Any], Prompt]]:
        schema = self._offer.schemas[name]
        for rule, sampling in self._attempts(schema):
            # One token often holds the closing braces and the line break, so the grammar covers them too.
            grammar = Grammar(f'start: " " arguments "}}\\n"\narguments: {rule}', self._prompter.vocabulary)
            tokens = yield from self._follow(prompt, grammar, sampling)
            try:
                return schema.parse(self._spelled(tokens).removesuffix("}\n")), prompt.extended(tokens)
            except UnfitError as error:
                fault = error
        raise UnfitError(f"The model wrote no valid call of {name}; simplify its schema. {fault}")

    def _attempts(self, schema: Schema) -> Iterator[tuple[str, Sampling]]:
        """Each is made only if the one before gave no valid arguments."""
        sampling = self._prompter.chain_sampling
        if schema.any_order_rule:
            yield schema.any_order_rule, sampling
        yield schema.nearest_rule, sampling
        yield from [(schema.nearest_rule, _VARIED)] * _RETRIES

    def _between_calls(self, prompt: Prompt) -> Task[Completion]:
        """The few tokens in which another call would open. Words here would be a made-up result."""
        closing = self._markup(CLOSE)
        # The end of a spelled tag may be one token with the line break after it.
        prompt = prompt.extended(closing[:-1] or closing)
        most = len(self._markup(f">\n\n{_OPENING}")) + 1
        stop = () if self._tag_token else _SPELLED_OPENINGS
        request = self._request(prompt, most, self._prompter.chain_sampling)
        [[words]] = yield [replace(request, stop=stop, stop_tokens=self._tag_token, check=_may_lead_to_call)]
        self.written += len(words.tokens)
        return words

    def _follow(self, prompt: Prompt, constraint: Constraint, sampling: Sampling) -> Task[Tokens]:
        if self.written >= self._room:
            raise _CutOffError
        request = self._request(prompt, self._room - self.written, sampling)
        [[part]] = yield [replace(request, constraint=constraint, stop_on_loop=True)]
        self.written += len(part.tokens)
        if part.finish != "stop":
            raise _CutOffError
        return part.tokens

    def _request(self, prompt: Prompt, most: int, sampling: Sampling) -> Request:
        first = self._first
        seed = f"{first.seed}/{self.written}"
        return Request(
            [prompt], most, first.samples, seed, sampling, scored=False, logit_bias=first.logit_bias
        )

    def _spelled(self, tokens: Tokens) -> str:
        return b"".join(map(self._prompter.vocabulary.piece, tokens)).decode(errors="ignore")


def _may_lead_to_call(text: str) -> bool:
    return OPEN.startswith(text.strip().removeprefix(CLOSE[-1]).strip())
