"""Replies with no method: a chat through the model's template, and a text continued as it stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from collab_cli.engine.engine import Engine
from collab_cli.engine.grammar import Grammar
from collab_cli.engine.request import Completion, Markers, Prompt, Request, Sampling, Step, Task, together
from collab_cli.engine.tool_format import as_json
from collab_cli.llama import Tokens
from collab_cli.methods.fields.draft import drafts_of
from collab_cli.methods.fields.filled import bounded_by_parts
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.trace import FieldScore
from collab_cli.schemas.schema import Schema
from collab_cli.schemas.shape import name_of
from collab_cli.server.errors import invalid
from collab_cli.server.tools.calls import Caller
from collab_cli.server.writer import NO_LIMIT, Counts, Cutter, Emit, Logprob, Options, Piece, Verdict, Writer

_CHAT_TOKENS, _TEXT_TOKENS = 4096, 16
"""The longest reply, unless the caller says."""
_NO_MARKERS = Markers(open="\udfff", close="\udfff")
"""No text holds a lone surrogate, so nothing is taken for a thought."""


def chat(prompter: Prompter, prompt: Prompt, options: Options, emit: Emit) -> Task[Counts]:
    counts = Counts(len(prompt.tokens))
    replies = [Chat(prompter, options, index, counts, emit) for index in range(options.n)]
    yield from together([reply.write(prompt) for reply in replies])
    return counts


def continue_texts(
    prompter: Prompter, texts: Sequence[Tokens], options: Options, emit: Emit, generate: bool
) -> Task[Counts]:
    """The replies to the first text come first."""
    counts = Counts(sum(map(len, texts)))
    prompts = [_bare(tokens) for tokens in texts for _ in range(options.n)]
    if options.echo:
        scores = {}
        if options.top is not None:
            # One by one: each fills a batch, and the logits of many at once would take gigabytes.
            for tokens in dict.fromkeys(texts):
                scores[tokens] = yield from _score(prompter, tokens, options.top)
            counts.scored = counts.prompt - len(texts)
        for index, prompt in enumerate(prompts):
            shown = prompt.tokens[_has_opening(prompter, prompt.tokens) :]
            text = b"".join(map(prompter.vocabulary.piece, shown))
            emit(Piece(index, text.decode(errors="replace"), logprobs=scores.get(prompt.tokens, [])))
    if generate:
        yield [
            _Text(prompter, options, index, counts, emit).request(one) for index, one in enumerate(prompts)
        ]
    else:
        for index in range(len(prompts)):
            emit(Piece(index, finish="length"))
    return counts


def _bare(tokens: Tokens) -> Prompt:
    return Prompt(tokens, opens_reply=True, markers=_NO_MARKERS)


def _has_opening(prompter: Prompter, tokens: Tokens) -> bool:
    return prompter.vocabulary.adds_bos and tokens[0] == prompter.vocabulary.bos


def _score(prompter: Prompter, tokens: Tokens, top: int) -> Task[list[Logprob]]:
    vocabulary = prompter.vocabulary
    first = Logprob(vocabulary.piece(tokens[0]), None, shown=not _has_opening(prompter, tokens))
    if len(tokens) == 1:
        return [first]
    [[scored]] = yield [Request([_bare(tokens[:1])], 1, continuation=tokens[1:], top=top)]
    steps = filter(None, [*scored.steps, scored.stop_step])
    return [first, *(Logprob.of(step, vocabulary) for step in steps)]


@dataclass
class _Listener:
    """Listens to one sample, and passes on its pieces."""

    prompter: Prompter
    options: Options
    index: int
    counts: Counts
    emit: Emit

    def _request(self, prompt: Prompt, most: int, sampling: Sampling) -> Request:
        """A reply to one prompt of several is the same as to that prompt alone."""
        sample = self.index % self.options.n
        return Request(
            [prompt],
            most,
            range(sample, sample + 1),
            str(self.prompter.settings.seed),
            sampling,
            top=self.options.top or 0,
            logit_bias={**self.options.logit_bias, **dict.fromkeys(self.options.avoided, -inf)},
        )

    def _logprobs(self, step: Step) -> list[Logprob]:
        return [] if self.options.top is None else [Logprob.of(step, self.prompter.vocabulary)]


class Chat(_Listener):
    """Words, or JSON. With tools, calls may follow the words or take the place of either."""

    def write(self, prompt: Prompt, most_characters: int | None = None) -> Task[float | None]:
        """How sure the model was to call, or None if it did not. Words end after `most_characters`."""
        offer, schema = self.options.offer, self.options.schema
        self._writer = Writer(self.index, self.options, self.emit)
        self._most = self.prompter.settings.max_tokens or _CHAT_TOKENS
        self._most_characters = most_characters
        self._chosen = self._thought = 0
        self._caller = Caller(self.prompter, offer) if offer else None
        self._json_is_held = bool(schema and schema.may_mend)
        request = self._words(prompt)
        [[words]] = yield [self._caller.watching(request) if self._caller else request]
        if self._caller and self._caller.opens_call(words):
            whole = yield from self._caller.write(words, self._most - self._chosen, self._writer.call)
            self.counts.completion += self._caller.written
            self._writer.end(cut_off=not whole)
            return self._caller.sureness(words)
        if schema:
            self._end_json(schema, words)
        return None

    def _words(self, prompt: Prompt) -> Request:
        """A model may think though it was not asked to, so a thought is always allowed."""
        prompter, schema = self.prompter, self.options.schema
        # JSON repeats its marks, so only the caller's own penalties apply to it.
        sampling = prompter.chain_sampling if schema else prompter.sampling
        return replace(
            self._request(prompt, self._most, sampling),
            thought_tokens=prompter.settings.think_tokens,
            thought_sampling=prompter.sampling,
            constraint=Grammar(schema.grammar, prompter.vocabulary) if schema else None,
            stop_on_loop=True,
            check=self._goes_on,
            scored=self.options.top is not None or self.options.rates_fields,
            on_text=None if self._json_is_held else self._write,
            on_thought=self._think,
            on_step=lambda step: self._writer.score(self._logprobs(step)),
            on_retract=self._writer.on_retract,
            on_done=self._end_words,
        )

    def _goes_on(self, answer: str) -> bool:
        """The engine's own limit leaves out the thought, and callers expect theirs to cover it."""
        self._chosen += not self._writer.stopped
        too_long = self._most_characters is not None and len(answer) > self._most_characters
        return self._writer.goes_on(answer) and self._chosen < self._most and not too_long

    def _write(self, text: str) -> None:
        is_last = self._chosen >= self._most
        self._writer.write(self._caller.without_begun_tag(text) if self._caller and is_last else text)

    def _think(self, text: str) -> None:
        self._thought = self._chosen
        self._writer.think(text)

    def _end_words(self, words: Completion) -> None:
        """A reply of words alone ends at once, and does not wait for the others."""
        self.counts.completion += self._chosen
        self.counts.reasoning += self._thought
        if not self.options.schema and not (self._caller and self._caller.opens_call(words)):
            self._writer.end(cut_off=words.finish != "stop")

    def _end_json(self, schema: Schema, words: Completion) -> None:
        whole = words.finish == "stop"
        value = schema.parse(words.text) if whole else None
        if self._json_is_held:
            self._writer.write(as_json(value) if whole else words.text)
        verdict = Verdict()
        if whole and self.options.rates_fields:
            [draft] = drafts_of([words], schema, self.prompter.vocabulary)
            own = {place: FieldScore(confidence=min(1, sure)) for place, sure in draft.sureness.items()}
            verdict.fields = {name_of(place): one for place, one in bounded_by_parts(own).items() if place}
            verdict.confidence = min((one.confidence for one in verdict.fields.values()), default=None)
        self._writer.end(cut_off=not whole, verdict=verdict)


class _Text(_Listener):
    """The engine trims an answer, and here white space matters, so the text is made from the tokens."""

    def request(self, prompt: Prompt) -> Request:
        """The penalties that a model's makers advise are for chat, and would harm code and harnesses."""
        self._cutter = Cutter(self.options.stop)
        most = self.prompter.settings.max_tokens or _TEXT_TOKENS
        return replace(
            self._request(prompt, most, self.prompter.chain_sampling),
            stop_on_loop=most >= NO_LIMIT,
            check=lambda answer: not self._cutter.stopped,
            on_step=self._write,
            on_done=self._end,
        )

    def _write(self, step: Step) -> None:
        vocabulary = self.prompter.vocabulary
        if self._cutter.stopped:
            return
        self.counts.completion += 1
        # A control token is not shown, unless it is a stop string, as in an editor's code completion.
        hidden = vocabulary.is_control(step.token) and vocabulary.text(step.token) not in self.options.stop
        text = self._cutter.add(b"" if hidden else vocabulary.piece(step.token))
        self.emit(Piece(self.index, text, logprobs=self._logprobs(step)))

    def _end(self, completion: Completion) -> None:
        # Harnesses drop the last entry of an echo as the generated one, so an ending needs an entry too.
        ending = completion.stop_step if self.options.echo and not self._cutter.stopped else None
        stopped = self._cutter.stopped or completion.finish == "stop"
        logprobs = self._logprobs(ending) if ending else []
        self.emit(Piece(self.index, self._cutter.rest(), "", logprobs, "stop" if stopped else "length"))


class RawTokeniser:
    """For callers that write a whole prompt, so that a special token's spelling is that token."""

    def __init__(self, engine: Engine) -> None:
        self._template = engine.template
        self._vocabulary = engine.vocabulary

    def encode(self, text: str, bos: bool = True) -> Tokens:
        """`bos` puts the model's opening token first, if it uses one."""
        vocabulary = self._vocabulary
        first, *rest = self._spellings.split(text)
        tokens = list(self._template.completion("", first).tokens[vocabulary.adds_bos :]) if first else []
        for spelling, after in zip(rest[::2], rest[1::2], strict=True):
            tokens += [self._special[spelling], *self._template.encode(after)]
        opens = bos and vocabulary.adds_bos and tokens[:1] != [vocabulary.bos]
        return (vocabulary.bos, *tokens) if opens else tuple(tokens)

    def decode(self, tokens: Tokens) -> str:
        return b"".join(map(self._vocabulary.piece, self.checked(tokens, "tokens"))).decode(errors="replace")

    def checked(self, tokens: Tokens, field: str) -> Tokens:
        if tokens and not 0 <= min(tokens) <= max(tokens) < self._vocabulary.size:
            raise invalid(field, f"this model's tokens are numbered from 0 to {self._vocabulary.size - 1}")
        return tokens

    @cached_property
    def _special(self) -> dict[str, int]:
        tokens = filter(self._vocabulary.is_special, range(self._vocabulary.size))
        return {text: token for token in tokens if (text := self._vocabulary.text(token))}

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        longest_first = sorted(self._special, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
